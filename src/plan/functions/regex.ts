// Java's regular expressions in the notation of RE2, which the engine uses. It matches in linear time, and so lacks some forms.
import { invalidInput, unsupported } from "../../base/errors.ts";
import { call, type Expr, integer, nullOf, type Primitive, text } from "../expr.ts";
import { BOOLEAN, VARCHAR } from "../types.ts";
import { type FunctionEntry, numberOf, primitive, textOf } from "./entry.ts";

const tokens = /\\Q.*?(?:\\E|$)|\\u[\da-fA-F]{4}|\\[pP]\{\w+\}|\\.?|\((?:\?(?:<?[=!]|>|P?<)?)?|[*+?}]\+|\[\^?\]?|./gs;

const lacking: readonly (readonly [RegExp, string])[] = [
  [/^\(\?<?[=!]$/, "look-ahead or look-behind"],
  [/^\\[1-9k]$/, "a back-reference"],
  [/^(\(\?>|[*+?}]\+)$/, "an atomic group or a possessive quantifier"],
];

const posixClass = /^\\p\{(Alpha|Alnum|ASCII|Blank|Cntrl|Digit|Graph|Lower|Print|Punct|Space|Upper|XDigit)\}$/;

function translated(token: string, inClass: boolean): string {
  const name = posixClass.exec(token)?.[1]?.toLowerCase();
  if (name) return inClass ? `[:${name}:]` : `[[:${name}:]]`;
  return /^\\u./.test(token) ? `\\x{${token.slice(2)}}` : token;
}

/** A `const text` argument as the engine's pattern, and how many groups it has. */
export function regexOf(constant: Expr): { pattern: Expr; groups: number } {
  const java = textOf(constant);
  if (java === undefined) return { pattern: constant, groups: Number.POSITIVE_INFINITY };
  let [pattern, groups, open, inClass] = ["", 0, 0, false];
  for (const [token] of java.matchAll(tokens)) {
    if (token === "\\") throw invalidInput(`The regular expression '${java}' ends in a backslash`);
    pattern += translated(token, inClass);
    if (inClass) {
      inClass = token !== "]";
      continue;
    }
    const form = lacking.find(([shape]) => shape.test(token))?.[1];
    if (form) throw unsupported(`The regular expression '${java}' uses ${form}, which is not supported`);
    inClass = token.startsWith("[");
    if (token === "(" || /^\(\?P?<$/.test(token)) groups += 1;
    if (token.startsWith("(")) open += 1;
    if (token === ")" && --open < 0) break;
  }
  if (open !== 0 || inClass) throw invalidInput(`The brackets of the regular expression '${java}' do not pair up`);
  return { pattern: text(pattern), groups };
}

function checkGroup(group: number, groups: number): void {
  if (group < 0 || group > groups) throw invalidInput(`The regular expression has no group ${group}`);
}

export function extractGroup(extract: Primitive, value: Expr, regex: Expr, group: Expr): Expr {
  const { pattern, groups } = regexOf(regex);
  checkGroup(numberOf(group) ?? 0, groups);
  return call(extract, value, pattern, group);
}

/** Java writes a group as `$1` and escapes with a backslash; the engine writes a group as `\1`. */
function replacementOf(java: string, groups: number): string {
  return java.replace(/\\(.?)|\$(\d)?/gs, (_, escaped?: string, group?: string) => {
    if (escaped !== undefined) return escaped === "\\" ? "\\\\" : escaped;
    if (group === undefined) throw invalidInput("In a replacement, $ must be followed by a group's number, or escaped");
    checkGroup(Number(group), groups);
    return `\\${group}`;
  });
}

const MATCHES = primitive("regexp_like", BOOLEAN, "regexp_matches($*)", { cost: 50 });
// `regexp_extract` would give '' both for no match and for a group that took no part in one.
const EXTRACT = primitive("regexp_extract", VARCHAR, "regexp_extract_all($0, $1, $2::INTEGER)[1]", { cost: 100 });
const REPLACE = primitive("regexp_replace", VARCHAR, "regexp_replace($0, $1, $2, 'g')", { cost: 100 });

export const regexFunctions: readonly FunctionEntry[] = [
  {
    names: "REGEXP_LIKE",
    params: ["value: text", "pattern: const text"],
    doc: "Whether the pattern matches anywhere in `value`.",
    bind: (_, value, pattern) => call(MATCHES, value, regexOf(pattern).pattern),
  },
  {
    names: "REGEXP_EXTRACT",
    params: ["value: text", "pattern: const text", "group?: const integer"],
    doc: "The first match, or one of its groups. NULL without a match.",
    bind: (_, value, regex, group = integer(0)) => extractGroup(EXTRACT, value, regex, group),
  },
  {
    names: "REGEXP_REPLACE",
    params: ["value: text", "pattern: const text", "replacement: const text"],
    doc: "Replaces every match. `$1` in the replacement is the first group.",
    bind(_, value, regex, replacement) {
      const { pattern, groups } = regexOf(regex);
      const java = textOf(replacement);
      return java === undefined ? nullOf(VARCHAR) : call(REPLACE, value, pattern, text(replacementOf(java, groups)));
    },
  },
];
