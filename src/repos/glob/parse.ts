// A glob's text as a tree.
import { invalidInput } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";

export type Sequence = readonly Part[];
type Repeat = "@" | "?" | "*" | "+" | "!";

export type Part =
  | { readonly kind: "literal"; readonly character: string }
  | { readonly kind: "one" | "run"; readonly accepts: (codePoint: number) => boolean }
  | { readonly kind: "choice"; readonly options: readonly Sequence[] }
  | { readonly kind: "group"; readonly options: readonly Sequence[]; readonly repeat: Repeat; readonly number: number };

export const withinName = (codePoint: number): boolean => codePoint !== 0x2f;

/** Pairs of characters, each the two ends of a range. */
const namedClasses = new Map(
  Object.entries({
    alnum: "09AZaz",
    alpha: "AZaz",
    ascii: "\0\x7f",
    blank: "\t\t  ",
    cntrl: "\0\x1f\x7f\x7f",
    digit: "09",
    graph: "!~",
    lower: "az",
    print: " ~",
    punct: "!/:@[`{~",
    space: "\t\r  ",
    upper: "AZ",
    word: "09AZaz__",
    xdigit: "09AFaf",
  }),
);

export function parseGlob(text: string): { parts: Sequence; groups: number } {
  if (text.length > limits.globCharacters)
    throw invalidInput(`A glob is longer than the limit of ${limits.globCharacters} characters`);
  const characters = [...text];
  let at = 0;
  let groups = 0;

  function fail(position: number, fault: string): never {
    throw invalidInput(`The glob '${text}' is not valid at character ${position + 1}: ${fault}`);
  }

  function take(expected: string): boolean {
    const isThere = characters[at] === expected;
    if (isThere) at += 1;
    return isThere;
  }

  function literal(): string {
    take("\\");
    return characters[at++] ?? fail(at - 2, "nothing follows '\\'");
  }

  function sequence(enders: string): Part[] {
    const parts: Part[] = [];
    while (at < characters.length && !enders.includes(characters[at] as string)) {
      const next = part();
      if (!(isSlash(next) && isSlash(parts.at(-1)))) parts.push(next);
    }
    return parts;
  }

  function options(separator: string, closer: string): Sequence[] {
    const opener = at - 1;
    const found = [sequence(separator + closer)];
    while (take(separator)) found.push(sequence(separator + closer));
    return take(closer) ? found : fail(opener, `'${characters[opener]}' is never closed`);
  }

  function group(repeat: Repeat): Part {
    return { kind: "group", repeat, number: ++groups, options: options("|", ")") };
  }

  function characterClass(): Part {
    const opener = at - 1;
    const isNegated = take("!") || take("^");
    let ends: string[] = [];
    while (!take("]")) {
      if (at >= characters.length) fail(opener, "'[' is never closed");
      const [named, name = ""] = /^\[:(\w*):\]/.exec(characters.slice(at).join("")) ?? [];
      if (named) {
        ends = [...ends, ...(namedClasses.get(name) ?? fail(at, `there is no class ${named}`))];
        at += named.length;
        continue;
      }
      const low = literal();
      const high = (characters[at + 1] ?? "]") !== "]" && take("-") ? literal() : low;
      if (codeOf(high) < codeOf(low)) fail(at - 1, `the range ${low}-${high} runs backwards`);
      ends.push(low, high);
    }
    if (ends.length === 0) fail(opener, "the class is empty");
    const bounds = ends.map(codeOf);
    const isListed = (codePoint: number): boolean =>
      bounds.some((low, place) => place % 2 === 0 && low <= codePoint && codePoint <= (bounds[place + 1] as number));
    return { kind: "one", accepts: (codePoint) => isListed(codePoint) !== isNegated };
  }

  function part(): Part {
    const character = characters[at] as string;
    if (characters[at + 1] === "(" && "@?*+!^".includes(character)) {
      if (character === "^") fail(at, "'^(' is not a pattern; '!(' leaves names out");
      at += 2;
      return group(character as Repeat);
    }
    if (take("(")) return group("@");
    if (take("{")) return { kind: "choice", options: options(",", "}") };
    if (take("[")) return characterClass();
    if (take("?")) return { kind: "one", accepts: withinName };
    if (take("*")) return { kind: "run", accepts: characters[at + 1] !== "(" && take("*") ? () => true : withinName };
    if (character === ")") fail(at, "')' closes nothing; write '\\)' for the character itself");
    return { kind: "literal", character: literal() };
  }

  const parts = sequence("");
  if (!isSlash(parts[0])) parts.unshift({ kind: "literal", character: "/" });
  if (parts.length > 1 && isSlash(parts.at(-1))) parts.pop();
  return { parts, groups };
}

export const codeOf = (character: string): number => character.codePointAt(0) as number;
const isSlash = (part: Part | undefined): boolean => part?.kind === "literal" && part.character === "/";
