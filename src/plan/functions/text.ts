import { invalidInput, present } from "../../base/errors.ts";
import { type Call, call, type Expr, integer, text } from "../expr.ts";
import { filter, scanAll } from "../plan.ts";
import { BIGINT, BOOLEAN, VARCHAR } from "../types.ts";
import { type FunctionEntry, numberOf, oneLine, primitive, scalar, textOf } from "./entry.ts";
import { coalesce, equal } from "./logic.ts";

/** The engine refuses a position or a length beyond this. */
export const LONGEST: number = 2 ** 31 - 1;

function substring({ args: [, start, length] }: Call): string {
  const isPlain = (arg: Expr | undefined): boolean => (numberOf(arg) ?? 0) >= 1 && (numberOf(arg) ?? 0) <= LONGEST;
  // A part that starts inside the text and has room for a character is never empty. `nullif` would compute it twice.
  if (isPlain(start) && (!length || isPlain(length))) return "invoke(lambda part: nullif(part, ''), substring($*))";
  if (!length) return "CASE WHEN $1 <= length($0) THEN substring($0, greatest($1, 1)) END";
  return oneLine(`CASE WHEN $1 <= length($0) AND $2 IS NOT NULL
    THEN substring($0, greatest($1, 1), if($2 BETWEEN 0 AND ${LONGEST}, $2, ${LONGEST})) END`);
}

const searchFrom = `least(greatest($2, 1), ${LONGEST})`;
export const POSITION_FROM: string = oneLine(`CASE WHEN $0 IS NOT NULL AND $1 IS NOT NULL AND $2 IS NOT NULL
  THEN COALESCE(NULLIF(strpos(substring($1, ${searchFrom}), $0), 0) + ${searchFrom} - 1, 0) END`);

/** Text, radix, and the pattern of a number in it. The running total is capped just above what a BIGINT holds. */
const PARSE_RADIX = primitive(
  "parse_long",
  BIGINT,
  oneLine(`CASE WHEN regexp_full_match($0, $2) THEN TRY_CAST(if(prefix($0, '-'), -1, 1) * list_reduce(
    list_transform(string_split(lower(ltrim($0, '+-')), ''), lambda digit: (strpos('0123456789abcdefghijklmnopqrstuvwxyz', digit) - 1)::HUGEINT),
    lambda total, digit: least(total * $1 + digit, 18446744073709551616)) AS BIGINT) END`),
  { cost: 300 },
);
const PARSE_DECIMAL = primitive(
  "parse_long",
  BIGINT,
  "CASE WHEN regexp_full_match($0, '[+-]?[0-9]+') THEN TRY_CAST($0 AS BIGINT) END",
  { cost: 40 },
);
const WITHOUT_0X = primitive("without_0x", VARCHAR, "regexp_replace($0, '^0[xX]', '')", { cost: 40 });

function parseLong(value: Expr, radix: number): Expr {
  if (radix < 2 || radix > 36) throw invalidInput(`PARSE_LONG takes a radix from 2 to 36, not ${radix}`);
  if (radix === 10) return call(PARSE_DECIMAL, value);
  const digits = Array.from({ length: radix }, (_, digit) => digit.toString(radix)).join("");
  return call(
    PARSE_RADIX,
    radix === 16 ? call(WITHOUT_0X, value) : value,
    integer(radix),
    text(`(?i)[+-]?[${digits}]+`),
  );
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

/** A length below `shortest` gives NULL. */
export function padding(names: "LPAD" | "RPAD", shortest: 0 | 1): FunctionEntry {
  const tooShort = shortest === 0 ? "that is negative" : "`length` is below 1";
  return scalar({
    names,
    params: ["value: text", "length: integer", "fill?: text"],
    returns: VARCHAR,
    duckdb({ args }) {
      const fill = args.length > 2 ? "$2" : "' '";
      return `CASE WHEN $1 >= ${shortest} THEN if(${fill} = '', left($0, $1), ${names}($0, $1::INTEGER, ${fill})) END`;
    },
    fails: "sometimes",
    cost: 15,
    doc: `Pads on the ${names === "LPAD" ? "left" : "right"} to \`length\`, or cuts to it. NULL if ${tooShort}.`,
  });
}

function textEnd(names: "LEFT" | "RIGHT"): FunctionEntry {
  return scalar({
    names,
    params: ["value: text", "length: integer"],
    returns: VARCHAR,
    duckdb: `CASE WHEN $1 >= 0 THEN ${names}($0, least($1, ${LONGEST})) END`,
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
    duckdb: substring,
    cost: 12,
    doc: "The part from `start`, which counts from 1. NULL if that is past the end.",
  }),
  textEnd("LEFT"),
  textEnd("RIGHT"),
  trimming("BTRIM", "trim", "both ends. Also written `TRIM([BOTH | LEADING | TRAILING] characters FROM value)`"),
  trimming("LTRIM", "ltrim", "the start"),
  trimming("RTRIM", "rtrim", "the end"),
  padding("LPAD", 1),
  padding("RPAD", 1),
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
    duckdb: ({ args }) => (args.length > 2 ? POSITION_FROM : "strpos($1, $0)"),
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
  {
    names: "PARSE_LONG",
    params: ["value: text", "radix?: const integer"],
    doc: "Reads an integer, in radix 10 unless given. NULL if the text is not one.",
    bind: (_, value, radix?: Expr) => parseLong(value, numberOf(radix) ?? 10),
  },
  scalar({
    names: "DECODE_BASE64_UTF8",
    params: ["value: text"],
    returns: VARCHAR,
    duckdb: oneLine(`CASE WHEN regexp_full_match($0, '([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}(==)?|[A-Za-z0-9+/]{3}=?)?')
      THEN decode(from_base64($0 || repeat('=', -strlen($0) & 3)), 'replace') END`),
    cost: 100,
    doc: "Decodes Base64. NULL if the text is not that.",
  }),
  {
    names: "LOOKUP",
    params: ["key: text", "name: const text", "missing?: text"],
    doc: "The key's value in a lookup. A NULL or absent key gives `missing`, else NULL.",
    bind(context, key, name, missing?: Expr) {
      const scan = scanAll(context.lookup(textOf(name) ?? ""));
      const [keys, values] = [present(scan.columns[0]).column, present(scan.columns[1]).column];
      const plan = filter(scan, equal(keys, key));
      const found: Expr = { kind: "subquery", form: "scalar", args: [], plan, results: [values], type: VARCHAR };
      return missing ? coalesce(found, missing) : found;
    },
  },
];
