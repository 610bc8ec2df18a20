// A plan's steps, or the engine's operators, in one shape, and gathered into runs that one card can show.
import type { Operator } from "../../../src/engines/duckdb/operators.ts";
import type { Step } from "../../../src/optimizer/steps.ts";

export interface Line {
  readonly title: string;
  readonly detail: string;
  readonly estimatedRows?: number;
  readonly rows?: number;
  readonly ms?: number;
  readonly half?: Step["half"];
  /** Places among the lines. */
  readonly inputs: readonly number[];
}

export function linesOfSteps(steps: readonly Step[]): Line[] {
  return steps.map(({ kind, text, ...step }) => {
    const [, title = "", detail = ""] = (kind === "scan" ? /^(.*?): (.*)$/s : /^(\w+),? ?(.*)$/s).exec(text) ?? [];
    return kind === "split" ? { ...step, title: "Skew split", detail: text } : { ...step, title, detail };
  });
}

export function linesOfOperators(operators: readonly Operator[]): Line[] {
  const queue = [...operators];
  const lines: Line[] = [];
  for (const { name, detail = "", inputs, ...counts } of queue) {
    const title = name.replace(/^./, (first) => first.toUpperCase());
    lines.push({ ...counts, title, detail, inputs: inputs.map((input) => queue.push(input) - 1) });
  }
  return lines;
}

/** Each run holds the places of lines that feed only one another, in the order in which rows pass them. */
export function runsOf(lines: readonly Line[]): number[][] {
  const readers = new Map<number, number>();
  for (const input of lines.flatMap(({ inputs }) => inputs)) readers.set(input, (readers.get(input) ?? 0) + 1);
  const before = (place: number): number | undefined => {
    const { inputs = [], half } = lines[place] ?? {};
    const [only] = inputs.length === 1 ? inputs : [];
    return only !== undefined && readers.get(only) === 1 && lines[only]?.half === half ? only : undefined;
  };
  const inner = new Set(lines.map((_, place) => before(place)));
  return [...lines.keys()]
    .filter((place) => !inner.has(place))
    .map((last) => {
      const run = [];
      for (let place: number | undefined = last; place !== undefined; place = before(place)) run.unshift(place);
      return run;
    });
}
