// Java's regular expressions in the notation of RE2, which the embedded engine uses, and back again for Spark.
// RE2 matches in linear time, and so lacks some forms.
import { invalidInput, unsupported } from "../../base/errors.ts";
import { type Expr, text } from "../expr.ts";
import { textOf } from "./entry.ts";

const tokens =
  /\\Q.*?(?:\\E|$)|\\u[\da-fA-F]{4}|\\x[\da-fA-F]{2}|\\[pPx]\{\w+\}|\\[pP]\w|\\.?|\(\?[a-zA-Z-]*[:)]|\(\?P?<\w+>|\((?:\?(?:<?[=!]|>)?)?|(?:[*+?]|\{\d+,?\d*\})[+?]?|\[:\^?[a-z]+:\]|\[\^?\]?|&&|./gsu;

interface Token {
  readonly written: string;
  /** It stands after a `[`, up to and including the `]`. */
  readonly inClass: boolean;
}

function tokensOf(pattern: string): Token[] {
  let isOpen = false;
  return Array.from(pattern.matchAll(tokens), ([written]) => {
    const inClass = isOpen;
    isOpen = inClass ? written !== "]" : /^\[(?!:)/.test(written);
    return { written, inClass };
  });
}

const opensGroup = (token: string): boolean => token.startsWith("(") && !token.endsWith(")");
const captures = (token: string): boolean => /^\((\?P?<\w+>)?$/.test(token);

const lacking: readonly (readonly [RegExp, string])[] = [
  [/^\(\?<?[=!]$/, "look-ahead or look-behind"],
  [/^\\[1-9k]$/, "a back-reference"],
  [/^(\(\?>|([*+?]|\{.*\})\+)$/, "an atomic group or a possessive quantifier"],
];

const posixNames = "Alpha Alnum ASCII Blank Cntrl Digit Graph Lower Print Punct Space Upper XDigit".split(" ");

function inRe2({ written, inClass }: Token): string {
  const [, letter, name = ""] = /^\\([pP])\{(\w+)\}$/.exec(written) ?? [];
  if (posixNames.includes(name)) {
    const posix = `[:${letter === "P" ? "^" : ""}${name.toLowerCase()}:]`;
    return inClass ? posix : `[${posix}]`;
  }
  if (letter) return `\\${letter}{${name.replace(/^Is/, "")}}`;
  return /^\\u./.test(written) ? `\\x{${written.slice(2)}}` : written;
}

/** A `const text` argument as the engine's pattern, and how many groups it has. */
export function regexOf(constant: Expr): { pattern: Expr; groups: number } {
  const java = textOf(constant);
  if (java === undefined) return { pattern: constant, groups: Number.POSITIVE_INFINITY };
  const all = tokensOf(java);
  let [groups, open, brackets] = [0, 0, 0];
  for (const { written, inClass } of all) {
    if (written === "\\") throw invalidInput(`The regular expression '${java}' ends in a backslash`);
    const combines = inClass && written === "&&" ? "an intersection of classes" : undefined;
    const form = inClass ? combines : lacking.find(([shape]) => shape.test(written))?.[1];
    if (form) throw unsupported(`The regular expression '${java}' uses ${form}, which is not supported`);
    brackets = Number(inClass ? written !== "]" : /^\[(?!:)/.test(written));
    if (inClass) continue;
    if (captures(written)) groups += 1;
    if (opensGroup(written)) open += 1;
    if (written === ")" && --open < 0) break;
  }
  if (open !== 0 || brackets > 0) throw invalidInput(`The brackets of the regular expression '${java}' do not pair up`);
  return { pattern: text(all.map(inRe2).join("")), groups };
}

/**
 * For finding one match: a look-behind of fixed length at the start, and a look-ahead at the end, as plain parts of the
 * pattern. What stands between them becomes group 1. Undefined if it has neither, or they are not so placed.
 */
export function withoutLookAround(java: string): string | undefined {
  // The pattern's outermost items, each a list of tokens.
  const items: Token[][] = [];
  let depth = 0;
  for (const token of tokensOf(java)) {
    if (depth === 0 && !token.inClass) items.push([]);
    items.at(-1)?.push(token);
    if (!token.inClass) depth += Number(opensGroup(token.written)) - Number(token.written === ")");
  }
  const varies = ({ written, inClass }: Token): boolean => !inClass && /^([(*+?|]|\{\d+,)/.test(written);
  const behind = items[0]?.[0]?.written === "(?<=" && !items[0].slice(1).some(varies) ? items.shift() : undefined;
  const ahead = items.at(-1)?.[0]?.written === "(?=" ? items.pop() : undefined;
  // An alternative or a flag reaches beyond the part in between.
  const reachesOut = items.some(([first]) => /^(\||\(\?.*\))$/.test(first?.written ?? ""));
  if (!(behind ?? ahead) || reachesOut) return undefined;
  const joined = (part: readonly Token[]): string => part.map(({ written }) => written).join("");
  const plain = (look: Token[] | undefined): string => (look ? `(?:${joined(look.slice(1))}` : "");
  return `${plain(behind)}(${joined(items.flat())})${plain(ahead)}`;
}

/** Whether a group of the engine's pattern may match empty text. Group 0 is the whole. */
export function mayBeEmpty(pattern: string, group: number): boolean {
  // For each open group: an earlier alternative may be empty; so may this one before its last item; and that item.
  const begin = (number: number): { number: number; earlier: boolean; before: boolean; last: boolean } => ({
    number,
    earlier: false,
    before: true,
    last: true,
  });
  const outer: ReturnType<typeof begin>[] = [];
  let [current, groups] = [begin(0), 0];
  const isEmpty = (): boolean => current.earlier || (current.before && current.last);
  const add = (last: boolean): void => {
    current = { ...current, before: current.before && current.last, last };
  };
  for (const { written, inClass } of tokensOf(pattern)) {
    if (inClass) continue;
    if (opensGroup(written)) {
      outer.push(current);
      current = begin(captures(written) ? ++groups : -1);
    } else if (written === ")") {
      const empty = isEmpty();
      if (current.number === group) return empty;
      current = outer.pop() ?? current;
      add(empty);
    } else if (written === "|") current = { ...begin(current.number), earlier: isEmpty() };
    else if (/^([*?]|\{0)/.test(written)) current.last = true;
    else if (!/^(\+|\{\d)/.test(written)) add(/^([$^]|\\[AzbBQ]|\(\?)/.test(written));
  }
  return isEmpty();
}

/** Whether the pattern is one plain character, with or without a backslash before it. */
export function isOneCharacter(pattern: string): boolean {
  return /^([^$()*+.?[\\^|]|\\[^\w])$/u.test(pattern);
}

/** Where Java would read a token otherwise than RE2. */
const javaTokens: Readonly<Record<string, string>> = {
  "\\s": String.raw`[\t\n\f\r ]`,
  "\\S": String.raw`[^\t\n\f\r ]`,
  "\\b": String.raw`(?:(?<=\w)(?!\w)|(?<!\w)(?=\w))`,
};

function inJava({ written, inClass }: Token): string | undefined {
  const [, negated, posix] = /^\[:(\^?)(\w+):\]$/.exec(written) ?? [];
  if (posix && inClass) {
    const name = posixNames.find((each) => each.toLowerCase() === posix);
    return name && `\\${negated ? "P" : "p"}{${name}}`;
  }
  if (Object.hasOwn(javaTokens, written)) return javaTokens[written];
  if (/^\\[^\W_]/.test(written)) return /^\\([dDwWtnrfAzQx]|[pP](\w|\{\w\w?\})$)/.test(written) ? written : undefined;
  if (inClass) return written.startsWith("[") ? undefined : written;
  if (captures(written)) return "(";
  if (written.startsWith("(?")) return /^\(\?[is-]*[:)]$/.test(written) ? written : undefined;
  return written === "$" ? "\\z" : written.replace(/^\{$/, "\\{");
}

/** The engine's constant pattern as one that Java matches in the same way, if there is one. */
export function javaPattern(constant: Expr | undefined): string | undefined {
  const pattern = textOf(constant);
  // A pattern that starts by repeating nothing is no pattern to either engine.
  if (pattern === undefined || /^[*+?]/.test(pattern)) return undefined;
  const parts = tokensOf(pattern).map(inJava);
  // The flags: only \n ends a line, and case is ignored beyond ASCII too.
  return parts.includes(undefined) ? undefined : `(?du:${parts.join("")})`;
}
