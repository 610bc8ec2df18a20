import { invalidInput } from "../../base/errors.ts";
import { call, type Expr, integer, text } from "../expr.ts";
import { filter, type ScanColumn, scanAll } from "../plan.ts";
import { BIGINT, BOOLEAN, VARCHAR } from "../types.ts";
import { type FunctionEntry, primitive, scalar, textOf } from "./entry.ts";
import { coalesce, equal } from "./logic.ts";

const REGEXP_EXTRACT = primitive(
  "regexp_extract",
  VARCHAR,
  "CASE WHEN regexp_matches($0, $1) THEN regexp_extract($0, $1, $2::INTEGER) END",
  { cost: 100 },
);
const REGEXP_REPLACE = primitive("regexp_replace", VARCHAR, "regexp_replace($0, $1, $2, 'g')", { cost: 100 });

/** Java writes a group as `$1` and escapes with a backslash; the engine writes a group as `\1`. */
function engineReplacement(java: string): string {
  return java.replace(/\\(.)|\$(\d)?/gs, (_, escaped?: string, group?: string) => {
    if (escaped !== undefined) return escaped === "\\" ? "\\\\" : escaped;
    if (group === undefined) throw invalidInput("In a replacement, $ must be followed by a group's number, or escaped");
    return `\\${group}`;
  });
}

function trimming(names: string, duckdb: string, where: string): FunctionEntry {
  return scalar({
    names,
    params: ["value: text", "characters?: text"],
    returns: VARCHAR,
    duckdb: ({ args }) => `${duckdb}($0, ${args.length > 1 ? "$1" : "' '"})`,
    cost: 10,
    doc: `Removes spaces, or the given characters, from ${where}.`,
  });
}

function padding(names: "LPAD" | "RPAD"): FunctionEntry {
  return scalar({
    names,
    params: ["value: text", "length: integer", "fill?: text"],
    returns: VARCHAR,
    duckdb: ({ args }) =>
      args.length > 2
        ? `if($2 = '', left($0, greatest($1, 0)), ${names}($0, $1::INTEGER, $2))`
        : `${names}($0, $1::INTEGER, ' ')`,
    fails: "sometimes",
    cost: 15,
    doc: `Pads on the ${names === "LPAD" ? "left" : "right"} to \`length\`, or cuts to it.`,
  });
}

function textEnd(names: "LEFT" | "RIGHT"): FunctionEntry {
  return scalar({
    names,
    params: ["value: text", "length: integer"],
    returns: VARCHAR,
    duckdb: `CASE WHEN $1 >= 0 THEN ${names}($0, least($1, 2147483647)) END`,
    cost: 10,
    doc: `The ${names === "LEFT" ? "first" : "last"} \`length\` characters.`,
  });
}

function mapping(name: string, doc: string): FunctionEntry {
  return scalar({
    names: name.toUpperCase(),
    params: ["value: text"],
    returns: VARCHAR,
    duckdb: `${name}($0)`,
    cost: 15,
    doc,
  });
}

const octet = String.raw`(25[0-5]|2[0-4]\d|1?\d?\d)`;

export const textFunctions: readonly FunctionEntry[] = [
  scalar({
    names: "LENGTH, CHAR_LENGTH, CHARACTER_LENGTH, STRLEN",
    params: ["value: text"],
    returns: BIGINT,
    duckdb: String.raw`if(strlen($0) = length($0), strlen($0), length(regexp_replace($0, '[\x{10000}-\x{10FFFF}]', '..', 'g')))`,
    cost: 5,
    doc: "Length in UTF-16 code units, so an emoji counts as 2.",
  }),
  mapping("lower", "In lower case."),
  mapping("upper", "In upper case."),
  mapping("reverse", "Reversed."),
  scalar({
    names: "SUBSTRING, SUBSTR",
    params: ["value: text", "start: integer", "length?: integer"],
    returns: VARCHAR,
    duckdb: ({ args }) =>
      args.length > 2
        ? "CASE WHEN $1 <= length($0) AND $2 IS NOT NULL THEN substring($0, greatest($1, 1), if($2 BETWEEN 0 AND 2147483647, $2, 2147483647)) END"
        : "CASE WHEN $1 <= length($0) THEN substring($0, greatest($1, 1)) END",
    cost: 12,
    doc: "The part from `start`, which counts from 1. NULL if that is past the end.",
  }),
  textEnd("LEFT"),
  textEnd("RIGHT"),
  trimming("BTRIM", "trim", "both ends. Also written `TRIM([BOTH | LEADING | TRAILING] characters FROM value)`"),
  trimming("LTRIM", "ltrim", "the start"),
  trimming("RTRIM", "rtrim", "the end"),
  padding("LPAD"),
  padding("RPAD"),
  scalar({
    names: "REPEAT",
    params: ["value: text", "times: integer"],
    returns: VARCHAR,
    duckdb: "CASE WHEN $1 > 0 THEN repeat($0, $1) END",
    fails: "sometimes",
    cost: 15,
    doc: "The text `times` times over. NULL if `times` is below 1.",
  }),
  scalar({
    names: "REPLACE",
    params: ["value: text", "old: text", "new: text"],
    returns: VARCHAR,
    duckdb: "replace($*)",
    cost: 20,
    doc: "Replaces every `old` by `new`.",
  }),
  scalar({
    names: "STRPOS",
    params: ["haystack: text", "needle: text"],
    returns: BIGINT,
    duckdb: "strpos($*)",
    cost: 8,
    doc: "Where `needle` first stands, from 1; 0 if nowhere.",
  }),
  scalar({
    names: "POSITION",
    params: ["needle: text", "haystack: text", "from?: integer"],
    returns: BIGINT,
    duckdb: ({ args }) =>
      args.length > 2
        ? "COALESCE(NULLIF(strpos(substring($1, greatest($2, 1)), $0), 0) + greatest($2, 1) - 1, 0 * strpos($1, $0) * $2)"
        : "strpos($1, $0)",
    cost: 8,
    doc: "As STRPOS. Written `POSITION(needle IN haystack [FROM from])`.",
  }),
  scalar({
    names: "CONTAINS_STRING",
    params: ["haystack: text", "needle: text"],
    returns: BOOLEAN,
    duckdb: "contains($*)",
    cost: 8,
    doc: "Whether `needle` is part of `haystack`.",
  }),
  scalar({
    names: "ICONTAINS_STRING",
    params: ["haystack: text", "needle: text"],
    returns: BOOLEAN,
    duckdb: "contains(lower($0), lower($1))",
    cost: 20,
    doc: "As CONTAINS_STRING, ignoring case.",
  }),
  scalar({
    names: "REGEXP_LIKE",
    params: ["value: text", "pattern: const text"],
    returns: BOOLEAN,
    duckdb: "regexp_matches($*)",
    cost: 50,
    doc: "Whether the pattern matches anywhere in `value`.",
  }),
  {
    names: "REGEXP_EXTRACT",
    params: ["value: text", "pattern: const text", "group?: const integer"],
    doc: "The first match, or one of its groups. NULL without a match.",
    bind: (_, value, pattern, group = integer(0)) => call(REGEXP_EXTRACT, value, pattern, group),
  },
  {
    names: "REGEXP_REPLACE",
    params: ["value: text", "pattern: const text", "replacement: const text"],
    doc: "Replaces every match. `$1` in the replacement is the first group.",
    bind(_, value, pattern, replacement) {
      const java = textOf(replacement);
      return call(REGEXP_REPLACE, value, pattern, java === undefined ? replacement : text(engineReplacement(java)));
    },
  },
  scalar({
    names: "PARSE_LONG",
    params: ["value: text", "radix?: const integer"],
    returns: BIGINT,
    duckdb({ args }) {
      const radix = textOf(args[1]) ?? "10";
      if (radix === "10") return String.raw`CASE WHEN regexp_full_match($0, '-?\d+') THEN TRY_CAST($0 AS BIGINT) END`;
      if (radix === "16") return "TRY_CAST(regexp_replace($0, '^(0[xX])?', '0x') AS BIGINT)";
      if (radix === "2") return "TRY_CAST('0b' || $0 AS BIGINT)";
      throw invalidInput(`PARSE_LONG takes the radix 2, 10 or 16, not ${radix}`);
    },
    cost: 40,
    doc: "Reads an integer in radix 10, 16 or 2. NULL if the text is not one.",
  }),
  scalar({
    names: "IPV4_PARSE",
    params: ["address: text"],
    returns: BIGINT,
    duckdb: String.raw`CASE WHEN regexp_full_match($0, '(${octet}\.){3}${octet}') THEN list_reduce(string_split($0, '.')::BIGINT[], lambda total, part: total * 256 + part) END`,
    cost: 150,
    doc: "An IPv4 address as a number. NULL if the text is not one.",
  }),
  {
    names: "LOOKUP",
    params: ["key: text", "name: const text", "missing?: text"],
    doc: "The key's value in a lookup. A NULL or absent key gives `missing`, else NULL.",
    bind(context, key, name, missing?: Expr) {
      const scan = scanAll(context.lookup(textOf(name) ?? ""));
      const [keys, values] = scan.columns as [ScanColumn, ScanColumn];
      const plan = filter(scan, equal(keys.column, key));
      const found: Expr = { kind: "subquery", form: "scalar", args: [], plan, results: [values.column], type: VARCHAR };
      return missing ? coalesce(found, missing) : found;
    },
  },
];
