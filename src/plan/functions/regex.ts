// The functions of regular expressions.
import { invalidInput } from "../../base/errors.ts";
import { type Call, call, type Expr, integer, nullOf, type Primitive, text } from "../expr.ts";
import { BOOLEAN, VARCHAR } from "../types.ts";
import { type FunctionEntry, numberOf, primitive, textOf } from "./entry.ts";
import { javaPattern, mayBeEmpty, regexOf, withoutLookAround } from "./patterns.ts";
import { sparkText } from "./spark.ts";

function checkGroup(group: number, groups: number): void {
  if (group < 0 || group > groups) throw invalidInput(`The regular expression has no group ${group}`);
}

/** A pattern of which one match is wanted, and how many groups were put in front of its own. */
function forOneMatch(regex: Expr): ReturnType<typeof regexOf> & { added: number } {
  const plain = withoutLookAround(textOf(regex) ?? "");
  return plain === undefined ? { ...regexOf(regex), added: 0 } : { ...regexOf(text(plain)), added: 1 };
}

export function extractGroup(extract: Primitive, value: Expr, regex: Expr, group: Expr): Expr {
  const { pattern, groups, added } = forOneMatch(regex);
  const wanted = numberOf(group);
  checkGroup(wanted ?? 0, groups - added);
  return call(extract, value, pattern, wanted === undefined ? group : integer(wanted + added));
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

/** A Spark form for a call whose second argument is a pattern. */
export function withJavaPattern(form: (pattern: string, made: Call) => string | undefined): Primitive["spark"] {
  return (made) => {
    const pattern = javaPattern(made.args[1]);
    return pattern && form(pattern, made);
  };
}

export const MATCHES: Primitive = primitive("regexp_like", BOOLEAN, "regexp_matches($*)", {
  spark: withJavaPattern((pattern) => `($0 RLIKE ${sparkText(pattern)})`),
  cost: 50,
});

const isNeverEmpty = ({ args }: Call): boolean => !mayBeEmpty(textOf(args[1]) ?? "", numberOf(args[2]) ?? 0);

// `regexp_extract` gives '' also for no match, and for a group that took no part in one.
const EXTRACT = primitive(
  "regexp_extract",
  VARCHAR,
  (made) =>
    isNeverEmpty(made)
      ? "invoke(lambda part: nullif(part, ''), regexp_extract($0, $1, $2::INTEGER))"
      : "regexp_extract_all($0, $1, $2::INTEGER)[1]",
  {
    spark: withJavaPattern((pattern, made) => {
      const group = numberOf(made.args[2]);
      const part = `nullif(regexp_extract($0, ${sparkText(pattern)}, ${group}), '')`;
      // A back-reference to a group that took no part fails.
      const tookPart = group === 0 ? pattern : `\\A(?>(?s:.*?)${pattern})\\${group}`;
      return isNeverEmpty(made) ? part : `COALESCE(${part}, if($0 RLIKE ${sparkText(tookPart)}, '', NULL))`;
    }),
    cost: 100,
  },
);

export const REPLACE: Primitive = primitive("regexp_replace", VARCHAR, "regexp_replace($0, $1, $2, 'g')", {
  spark: withJavaPattern((pattern, { args }) => {
    const replacement = textOf(args[2]);
    if (replacement === undefined || !/^([^\\]|\\[\d\\])*$/.test(replacement)) return undefined;
    // A digit after a group's number is escaped, or Java would take it for more of that number.
    const java = replacement.replace(/\\(\d)|\\\\|[$\d]/g, (piece, group?: string) =>
      group ? `$${group}` : `\\${piece.at(-1)}`,
    );
    // RE2 takes no empty match where the last match ended, nor one in the middle of a surrogate pair.
    const guarded = mayBeEmpty(textOf(args[1]) ?? "", 0) ? `(?![\\uDC00-\\uDFFF])${pattern}(?:(?!\\G)|\\A)` : pattern;
    return `regexp_replace($0, ${sparkText(guarded)}, ${sparkText(java)})`;
  }),
  cost: 100,
});

export const regexFunctions: readonly FunctionEntry[] = [
  {
    names: "REGEXP_LIKE",
    params: ["value: text", "pattern: const text"],
    doc: "Whether the pattern matches anywhere in `value`.",
    bind: (_, value, pattern) => call(MATCHES, value, forOneMatch(pattern).pattern),
  },
  {
    names: "REGEXP_EXTRACT",
    params: ["value: text", "pattern: const text", "group?: const integer"],
    doc: "The first match, or one of its groups. NULL without a match. It may start with a look-behind of fixed length, and end with a look-ahead.",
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
