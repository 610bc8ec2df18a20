import { call, callWith, type Expr, type Primitive } from "../../expr.ts";
import { arrayOf, BIGINT, BOOLEAN, isNumeric, VARCHAR } from "../../types.ts";
import { JOIN_ELEMENTS } from "../aggregate-functions.ts";
import { ARRAY_AGG, STRING_AGG } from "../aggregates.ts";
import { convert } from "../cast.ts";
import {
  type CallContext,
  type FunctionEntry,
  onBoth,
  oneLine,
  type Parameter,
  portable,
  primitive,
  scalar,
  textOf,
  typeOfFirst,
} from "../entry.ts";
import { CONCAT, like } from "../operators.ts";
import { regexOf } from "../patterns.ts";
import { extractGroup, MATCHES, REPLACE, withJavaPattern } from "../regex.ts";
import { sparkText } from "../spark.ts";
import { LONGEST, POSITION_FROM, padding, REVERSE } from "../text.ts";
import { mysqlCast } from "./cast.ts";

const clamped = (place: string): string => `least(greatest(${place}, 0), ${LONGEST})::INTEGER`;
/** `least` and `greatest` skip a NULL. */
const ifGiven = (place: string, result: string): string => `CASE WHEN ${place} IS NOT NULL THEN ${result} END`;

const asInteger = (place: string): string => `int(least(greatest(${place}, -${LONGEST}), ${LONGEST}))`;
/** Spark splits at a regular expression. */
const sparkParts = `split($0, regexp_replace($1, ${sparkText("[^\\w]")}, ${sparkText("\\\\$0")}))`;

/** The length of a slice of the parts, with separators between. The engine joins only with a constant. */
const joinedLength = (slice: string): string =>
  `list_sum(list_transform(string_split($0, $1)[${slice}], lambda part: length(part) + length($1)))::BIGINT - length($1)`;

function toText(names: string, params: Parameter[], duckdb: string, doc: string, spark = duckdb): FunctionEntry {
  return scalar({ names, params, returns: VARCHAR, duckdb, spark, cost: 20, doc });
}

function toInteger(names: string, params: Parameter[], duckdb: string, doc: string, spark = duckdb): FunctionEntry {
  return scalar({
    names,
    params,
    returns: BIGINT,
    duckdb: `CAST(${duckdb} AS BIGINT)`,
    spark: `bigint(${spark})`,
    cost: 5,
    doc,
  });
}

function affix(names: string, duckdb: string): FunctionEntry {
  const doc = `Whether \`part\` is a ${duckdb} of \`value\`.`;
  return scalar({
    names,
    params: ["value: text", "part: text"],
    returns: BOOLEAN,
    duckdb: `${duckdb}($*)`,
    spark: `${names.replace("_", "")}($*)`,
    cost: 5,
    doc,
  });
}

const REVERSED_ARRAY = primitive("reverse", typeOfFirst, "list_reverse($0)", { spark: "reverse($0)", cost: 20 });
const HEX = portable("hex", VARCHAR, "hex($0)", { cost: 20 });
const MATCHES_ANY_PATTERN: Primitive = { ...MATCHES, name: "regexp", fails: "sometimes" };
const EXTRACT = primitive("regexp_extract", VARCHAR, "regexp_extract($0, $1, $2::INTEGER)", {
  spark: withJavaPattern((pattern) => `regexp_extract($0, ${sparkText(pattern)}, int($2))`),
  cost: 100,
});
const REPLACE_BY_ANY_TEXT: Primitive = { ...REPLACE, fails: "sometimes" };

function groupConcat(context: CallContext, separator: Expr, first: Expr, ...more: Expr[]): Expr {
  // With DISTINCT the engine sorts only by what it gathers, so numbers become text afterwards.
  if (context.distinct && more.length === 0 && ["bigint", "largeint", "decimal", "date"].includes(first.type.kind)) {
    return call(JOIN_ELEMENTS, convert(context.aggregate(ARRAY_AGG, first), arrayOf(VARCHAR)), separator);
  }
  const written = mysqlCast(first, VARCHAR);
  return context.aggregate(STRING_AGG, more.length > 0 ? callWith(CONCAT, [written, ...more]) : written, separator);
}

export const mysqlText: readonly FunctionEntry[] = [
  toInteger("LENGTH, OCTET_LENGTH", ["value: text"], "strlen($0)", "Length in bytes.", "octet_length($0)"),
  toInteger("CHAR_LENGTH, CHARACTER_LENGTH", ["value: text"], "length($0)", "Length in characters."),
  toInteger(
    "ASCII",
    ["value: text"],
    "('0x0' || left(hex($0), 2))",
    "The first byte, or 0.",
    "conv('0' || left(hex($0), 2), 16, 10)",
  ),
  toInteger("INSTR", ["haystack: text", "needle: text"], "instr($*)", "Where `needle` first stands, from 1; else 0."),
  scalar({
    names: "LOCATE",
    params: ["needle: text", "haystack: text", "from?: integer"],
    returns: BIGINT,
    ...onBoth(({ args }) => (args.length > 2 ? `((${POSITION_FROM}) * ($2 > 0)::BIGINT)` : "instr($1, $0)::BIGINT")),
    cost: 8,
    doc: "As INSTR, looking from the place `from`; 0 if that is below 1.",
  }),
  {
    names: "REVERSE",
    params: ["value: value"],
    doc: "The characters of text, or the elements of an array, from last to first.",
    bind: (_, value) =>
      value.type.kind === "array" ? call(REVERSED_ARRAY, value) : call(REVERSE, mysqlCast(value, VARCHAR)),
  },
  toInteger("STRCMP", ["a: text", "b: text"], "($0 > $1)::INTEGER - ($0 < $1)::INTEGER", "-1, 0 or 1."),
  toInteger(
    "FIND_IN_SET",
    ["item: text", "list: text"],
    ifGiven("$0 || $1", "COALESCE(list_position(string_split($1, ','), $0), 0)"),
    "The place of `item` in a list with commas, from 1; else 0.",
    "find_in_set($0, $1)",
  ),
  scalar({
    names: "SUBSTRING, SUBSTR, MID",
    params: ["value: text", "start: integer", "length?: integer"],
    returns: VARCHAR,
    ...onBoth(({ args }) => {
      const rest =
        "if($1 = 0 OR $1 NOT BETWEEN -length($0) AND length($0), left($0, 0), substring($0, TRY_CAST($1 AS INTEGER)))";
      return args.length > 2 ? ifGiven("$2", `left(${rest}, ${clamped("$2")})`) : rest;
    }),
    cost: 15,
    doc: "The part from `start`, which counts from 1, or from the end if negative. Empty if that is outside the text.",
  }),
  toText(
    "LEFT, STRLEFT",
    ["value: text", "length: integer"],
    ifGiven("$1", `left($0, ${clamped("$1")})`),
    "The first characters.",
  ),
  toText(
    "RIGHT, STRRIGHT",
    ["value: text", "length: integer"],
    ifGiven("$1", `right($0, ${clamped("$1")})`),
    "The last characters.",
  ),
  toText(
    "SUBSTRING_INDEX",
    ["value: text", "separator: text", "count: integer"],
    oneLine(`CASE WHEN $0 || $1 IS NOT NULL AND $2 IS NOT NULL THEN CASE WHEN $2 = 0 OR $1 = '' THEN ''
      WHEN $2 > 0 THEN left($0, ${joinedLength(`:least($2, ${LONGEST})`)})
      ELSE right($0, ${joinedLength(`greatest($2, -${LONGEST}):`)}) END END`),
    "What stands before the `count`th separator, or after it if `count` is negative and so counts from the end.",
    ifGiven("$2", `substring_index($0, $1, ${asInteger("$2")})`),
  ),
  toText(
    "SPLIT_PART",
    ["value: text", "separator: text", "place: integer"],
    ifGiven("$0 || $1 || $2", `COALESCE(string_split($0, $1)[least(greatest($2, -${LONGEST}), ${LONGEST})], '')`),
    "The part at `place`, which counts from 1, or from the end if negative. Empty if there is none.",
    ifGiven("$0 || $1 || $2", `if($2 = 0, '', COALESCE(try_element_at(${sparkParts}, ${asInteger("$2")}), ''))`),
  ),
  toText("MD5", ["value: text"], "md5($0)", "The MD5 digest, in hexadecimal."),
  scalar({
    names: "SPLIT",
    params: ["value: text", "separator: text"],
    returns: arrayOf(VARCHAR),
    duckdb: ifGiven("$1", "string_split($*)"),
    spark: sparkParts,
    cost: 40,
    doc: "The parts between separators.",
  }),
  scalar({
    names: "CONCAT_WS",
    params: ["separator: text", "first: text", "...more: text"],
    returns: VARCHAR,
    ...onBoth("concat_ws($*)"),
    seesNulls: true,
    cost: 15,
    doc: "Joins the values that are not NULL, with `separator` between them.",
  }),
  scalar({
    names: "REPEAT",
    params: ["value: text", "times: integer"],
    returns: VARCHAR,
    duckdb: "repeat($*)",
    spark: "repeat($0, int(if($1 < 0, 0, $1)))",
    fails: "sometimes",
    cost: 15,
    doc: "The text `times` times over.",
  }),
  scalar({
    names: "SPACE",
    params: ["count: integer"],
    returns: VARCHAR,
    duckdb: "repeat(' ', $0)",
    spark: "space(int(if($0 < 0, 0, $0)))",
    fails: "sometimes",
    cost: 15,
    doc: "So many spaces.",
  }),
  padding("LPAD", 0),
  padding("RPAD", 0),
  toText(
    "TO_BASE64",
    ["value: text"],
    "to_base64(encode($0))",
    "Its UTF-8 bytes in Base64.",
    String.raw`replace(base64(encode($0, 'UTF-8')), '\r\n', '')`,
  ),
  {
    names: "HEX",
    params: ["value: value"],
    doc: "An integer in hexadecimal, or the UTF-8 bytes of text.",
    bind: (_, value) =>
      call(HEX, mysqlCast(value, isNumeric(value.type) || value.type.kind === "boolean" ? BIGINT : VARCHAR)),
  },
  affix("STARTS_WITH", "prefix"),
  affix("ENDS_WITH", "suffix"),
  {
    names: "LIKE",
    params: ["value: text", "pattern: text", "escape?: const text"],
    doc: "As in Druid's dialect, but a backslash escapes unless ESCAPE names another character.",
    bind(_, value, pattern, given?: Expr) {
      const isPlain = textOf(pattern)?.includes("\\") === false;
      return like(value, pattern, textOf(given) ?? (isPlain ? undefined : "\\"));
    },
  },
  {
    names: "REGEXP",
    params: ["value: text", "pattern: text"],
    doc: "Whether the pattern matches anywhere. Written `value REGEXP pattern`, or with RLIKE.",
    bind: (_, value, pattern) => call(MATCHES_ANY_PATTERN, value, regexOf(pattern).pattern),
  },
  {
    names: "REGEXP_EXTRACT",
    params: ["value: text", "pattern: const text", "group: const integer"],
    doc: "A group of the first match. Empty without one.",
    bind: (_, value, regex, group) => extractGroup(EXTRACT, value, regex, group),
  },
  {
    names: "REGEXP_REPLACE",
    params: ["value: text", "pattern: const text", "replacement: text"],
    doc: "Replaces every match. `\\1` in the replacement is the first group.",
    bind: (_, value, regex, replacement) => call(REPLACE_BY_ANY_TEXT, value, regexOf(regex).pattern, replacement),
  },
  {
    names: "GROUP_CONCAT",
    kind: "aggregate",
    params: ["separator: const text", "first: value", "...more: text"],
    doc: "Joins each row's values, and the rows. Written `GROUP_CONCAT(a, b [ORDER BY …] [SEPARATOR ','])`.",
    bind: groupConcat,
  },
];
