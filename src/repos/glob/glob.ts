// Pachyderm's globs. They capture as a greedy backtracking regular expression would, but no step is tried twice at
// one position, so no glob takes exponential time.
import { sumOf } from "../../base/collections.ts";
import { codeOf, type Part, parseGlob, type Sequence, withinName } from "./parse.ts";

type Step =
  | { readonly kind: "take"; readonly accepts: (codePoint: number) => boolean; readonly next: Step }
  | Fork
  | { readonly kind: "mark"; readonly slot: number; readonly next: Step }
  | { readonly kind: "unless"; readonly ahead: Step; readonly next: Step }
  | { readonly kind: "end" | "anywhere" };

interface Fork {
  readonly kind: "fork";
  readonly id: number;
  preferred: Step;
  readonly next: Step;
}

export class Glob {
  /** How many groups it captures. */
  readonly groups: number;
  /** Every match starts with this text. */
  private readonly prefix: string;
  /** Every match is this directory or lies below it. */
  readonly directory: string;
  /** No match has more names in its path than this. */
  readonly depth: number;
  private readonly start: Step;
  private readonly isRoot: boolean;
  private forks = 0;

  constructor(readonly text: string) {
    const { parts, groups } = parseGlob(text);
    this.groups = groups;
    this.isRoot = parts.length === 1;
    this.start = this.sequence(parts, { kind: "end" }, false);
    this.prefix = "";
    for (const part of parts) {
      if (part.kind !== "literal") break;
      this.prefix += part.character;
    }
    this.directory = this.prefix.slice(0, this.prefix.lastIndexOf("/")) || "/";
    this.depth = mostSlashes(parts);
  }

  /** The whole path and then each group, if it matches. A path has a leading slash and no trailing one. */
  match(path: string): string[] | undefined {
    if (!path.startsWith(this.prefix) || (path === "/" && !this.isRoot)) return undefined;
    const marks = run(this.start, path, 0, new Map());
    if (!marks) return undefined;
    const captures = [path];
    for (let group = 1; group <= this.groups; group += 1)
      captures.push(path.slice(marks[2 * group] ?? 0, marks[2 * group + 1] ?? 0));
    return captures;
  }

  private sequence(parts: Sequence, next: Step, textFollows: boolean): Step {
    const lastText = parts.findLastIndex(holdsText);
    return parts.reduceRight((rest, part, place) => this.part(part, rest, textFollows || place < lastText), next);
  }

  private part(part: Part, next: Step, textFollows: boolean): Step {
    switch (part.kind) {
      case "literal": {
        const expected = codeOf(part.character);
        return { kind: "take", accepts: (codePoint) => codePoint === expected, next };
      }
      case "one":
        return { kind: "take", accepts: part.accepts, next };
      case "run":
        return this.loop((again) => ({ kind: "take", accepts: part.accepts, next: again }), next);
      case "choice":
        return this.choice(part.options, next, textFollows);
      case "group": {
        const close: Step = { kind: "mark", slot: 2 * part.number + 1, next };
        const once = (then: Step): Step => this.choice(part.options, then, textFollows);
        const bodies = {
          "@": () => once(close),
          "?": () => this.fork(once(close), close),
          "*": () => this.loop(once, close),
          "+": () => this.loop(once, close).preferred,
          // As in Pachyderm: before more text it rejects all that starts with an option, and otherwise an exact one.
          "!": (): Step => ({
            kind: "unless",
            ahead: once({ kind: textFollows ? "anywhere" : "end" }),
            next: this.part({ kind: "run", accepts: withinName }, close, textFollows),
          }),
        };
        return { kind: "mark", slot: 2 * part.number, next: bodies[part.repeat]() };
      }
    }
  }

  private choice(options: readonly Sequence[], next: Step, textFollows: boolean): Step {
    return options
      .map((option) => this.sequence(option, next, textFollows))
      .reduceRight((others, option) => this.fork(option, others));
  }

  private loop(body: (again: Step) => Step, next: Step): Fork {
    const fork = this.fork(next, next);
    fork.preferred = body(fork);
    return fork;
  }

  private fork(preferred: Step, next: Step): Fork {
    return { kind: "fork", id: this.forks++, preferred, next };
  }
}

function mostSlashes(parts: Sequence): number {
  return sumOf(parts, (part) => {
    if (part.kind === "literal") return Number(part.character === "/");
    const once = "options" in part ? Math.max(...part.options.map(mostSlashes)) : Number(part.accepts(codeOf("/")));
    const repeats = part.kind === "run" || (part.kind === "group" && "*+".includes(part.repeat));
    return repeats && once > 0 ? Number.POSITIVE_INFINITY : once;
  });
}

function holdsText(part: Part): boolean {
  return "options" in part ? part.options.some((option) => option.some(holdsText)) : part.kind !== "one";
}

/** Where each group starts and ends in the first match from `from`. `lookedAhead` keeps the answers of `!(…)`. */
function run(start: Step, path: string, from: number, lookedAhead: Map<Step, boolean[]>): number[] | undefined {
  const tried = new Set<number>();
  const untried = [{ step: start, at: from, marks: [] as number[] }];
  for (let thread = untried.pop(); thread; thread = untried.pop()) {
    let { step, at, marks } = thread;
    for (;;) {
      if (step.kind === "take") {
        const codePoint = path.codePointAt(at);
        if (codePoint === undefined || !step.accepts(codePoint)) break;
        at += codePoint > 0xffff ? 2 : 1;
        step = step.next;
      } else if (step.kind === "fork") {
        const state = step.id * (path.length + 1) + at;
        if (tried.has(state)) break;
        tried.add(state);
        untried.push({ step: step.next, at, marks });
        step = step.preferred;
      } else if (step.kind === "mark") {
        marks = marks.slice();
        marks[step.slot] = at;
        step = step.next;
      } else if (step.kind === "unless") {
        const known = lookedAhead.get(step) ?? [];
        lookedAhead.set(step, known);
        known[at] ??= run(step.ahead, path, at, lookedAhead) !== undefined;
        if (known[at]) break;
        step = step.next;
      } else if (step.kind === "anywhere" || at === path.length) return marks;
      else break;
    }
  }
  return undefined;
}
