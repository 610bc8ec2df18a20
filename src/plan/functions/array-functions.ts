// Functions of arrays and of multi-value text. Most come as a pair, ARRAY_x and MV_x.
import { invalidInput } from "../../base/errors.ts";
import {
  argsOf,
  type Call,
  call,
  callWith,
  type Expr,
  FALSE,
  isCallOf,
  isLiteral,
  nullOf,
  type Primitive,
  text,
} from "../expr.ts";
import type { Zone } from "../time.ts";
import { arrayOf, BIGINT, BOOLEAN, DOUBLE, isNumeric, MULTI, type SqlType, typeName, VARCHAR } from "../types.ts";
import { ARRAY, arrayOfValues, elementType, TO_ARRAY, VALUES_AS_KEYS } from "./arrays.ts";
import { cast, convert } from "./cast.ts";
import { commonTypeOf, comparable } from "./coerce.ts";
import {
  checkedShare,
  type FunctionEntry,
  oneLine,
  type Parameter,
  primitive,
  scalar,
  textOf,
  typeOfFirst,
} from "./entry.ts";
import { IN, isNull, or } from "./logic.ts";
import { javaPattern, mayBeEmpty, regexOf } from "./patterns.ts";
import { withJavaPattern } from "./regex.ts";
import { sparkText } from "./spark.ts";

const hasNull = (array: string): string => `list_count(${array}) < len(${array})`;

/** Spark's own tests give NULL where an array holds one. */
const sparkHas = (array: string, value: string): string => `exists(${array}, held -> held <=> ${value})`;
const sparkOrdinal = "nullif(array_position(transform($0, held -> held <=> get($1, 0)), true), 0)";

const TO_MULTI = primitive("array_to_mv", MULTI, "CASE WHEN len($0) > 0 THEN $0 END", {
  spark: "CASE WHEN size($0) > 0 THEN $0 END",
});
const CONTAINS_ALL = primitive(
  "array_contains",
  BOOLEAN,
  `if(list_has_all($0, $1), NOT ${hasNull("$1")} OR ${hasNull("$0")}, list_has_all($0, $1))`,
  { spark: `CASE WHEN $0 IS NOT NULL THEN forall($1, wanted -> ${sparkHas("$0", "wanted")}) END`, cost: 30 },
);
const OVERLAPS = primitive(
  "array_overlap",
  BOOLEAN,
  `if(${hasNull("$0")} AND ${hasNull("$1")}, true, list_has_any($0, $1))`,
  { spark: `CASE WHEN $0 IS NOT NULL THEN exists($1, wanted -> ${sparkHas("$0", "wanted")}) END`, cost: 30 },
);
const CONCAT_ARRAYS = primitive("array_concat", typeOfFirst, "($0 || $1)", { spark: "concat($0, $1)", cost: 30 });
const ORDINAL_OF = primitive("ordinal_of", BIGINT, "list_position($0, ($1)[1])::BIGINT", {
  spark: sparkOrdinal,
  cost: 20,
  seesNulls: true,
});
const OFFSET_OF = primitive("offset_of", BIGINT, `(${ORDINAL_OF.duckdb} - 1)`, {
  spark: `(${sparkOrdinal} - 1)`,
  cost: 20,
  seesNulls: true,
});
const HAS_VALUE = primitive(
  "scalar_in_array",
  BOOLEAN,
  `if($1 IS NULL, nullif(${hasNull("$0")}, false), list_contains($0, $1))`,
  {
    spark: `if($1 IS NULL, nullif(${sparkHas("$0", "NULL")}, false), ${sparkHas("$0", "$1")})`,
    cost: 20,
    seesNulls: true,
  },
);
const SLICE = primitive(
  "array_slice",
  typeOfFirst,
  ({ args }) => {
    const end = args.length > 2 ? "$2" : "len($0)";
    return `CASE WHEN $1 BETWEEN 0 AND len($0) AND $1 <= ${end} THEN ($0)[$1 + 1 : least(${end}, len($0))] END`;
  },
  {
    spark: ({ args }) => {
      const end = args.length > 2 ? "$2" : "size($0)";
      return `CASE WHEN $1 BETWEEN 0 AND size($0) AND $1 <= ${end} THEN slice($0, int($1 + 1), int(least(${end}, size($0)) - $1)) END`;
    },
    cost: 20,
  },
);
const JOIN = primitive(
  "array_to_string",
  VARCHAR,
  oneLine(`CASE WHEN len($0) = 0 THEN '' WHEN len($0) > 1 OR ($0)[1] IS NOT NULL
    THEN list_aggregate(list_transform($0, lambda item: COALESCE(item, 'null')), 'string_agg', $1) END`),
  { spark: "CASE WHEN size($0) <> 1 OR get($0, 0) IS NOT NULL THEN array_join($0, $1, 'null') END", cost: 100 },
);
/** Text, separator, and the separators at its end: Java drops empty parts there. */
const SPLIT = primitive(
  "string_to_array",
  arrayOf(VARCHAR),
  "if($0 <> '' AND regexp_full_match($0, $2), [], regexp_split_to_array(regexp_replace($0, $2, ''), $1))",
  {
    spark: withJavaPattern((pattern, { args }) => {
      const [separator = "", atEnd] = [textOf(args[1]), javaPattern(args[2])];
      if (separator === "") return "if($0 = '', array(''), split($0, ''))";
      if (mayBeEmpty(separator, 0)) return undefined;
      const parts = `split(regexp_replace($0, ${sparkText(`${atEnd}`)}, ''), ${sparkText(pattern)})`;
      return `if($0 RLIKE ${sparkText(`^${atEnd}`)}, CAST(array() AS $T), ${parts})`;
    }),
    cost: 150,
  },
);
const QUANTILE = primitive("array_quantile", DOUBLE, "list_aggregate($0, 'quantile_cont', $1)", { cost: 100 });

export function toMulti(array: Expr, zone: Zone): Expr {
  return call(TO_MULTI, cast(array, arrayOf(VARCHAR), zone));
}

/** Two arrays of one element type. A single value counts as an array of it. */
function alignArrays(values: readonly Expr[], zone: Zone): Expr[] {
  const arrays = values.map((value) => (value.type.kind === "multi" ? call(TO_ARRAY, value) : value));
  const elementOf = ({ type }: Expr): SqlType => (type.kind === "array" ? type.element : type);
  const element = commonTypeOf(arrays.map(elementOf));
  return arrays.map((value) =>
    value.type.kind === "array"
      ? cast(value, arrayOf(element), zone)
      : callWith(ARRAY, [cast(value, element, zone)], arrayOf(element)),
  );
}

type Binder = (zone: Zone, ...args: Expr[]) => Expr;

const aligned =
  (fn: Primitive): Binder =>
  (zone, ...args) =>
    callWith(fn, alignArrays(args, zone));

/** ARRAY_x, which gives an array, and MV_x, which gives the same as multi-value text. */
function makingArray(name: string, params: readonly Parameter[], doc: string, bind: Binder): FunctionEntry[] {
  const [ofArray, ofMulti] = ["ARRAY", "MV"].map((form) => name.replace("*", form)) as [string, string];
  return [
    { names: ofArray, params, doc, bind: ({ zone }, ...args) => bind(zone, ...args) },
    {
      names: ofMulti,
      params,
      doc: `As ${ofArray}, giving multi-value text.`,
      bind: ({ zone }, ...args) => toMulti(bind(zone, ...args), zone),
    },
  ];
}

/** ARRAY_x, and MV_x, for which a cell without values holds one NULL. */
function testing(name: string, fn: Primitive, doc: string): FunctionEntry[] {
  return [
    {
      names: `ARRAY_${name}`,
      params: ["array: array", "other: any"],
      doc,
      bind: ({ zone }, ...args) => aligned(fn)(zone, ...args),
    },
    {
      names: `MV_${name}`,
      params: ["value: array", "other: any"],
      doc: `As ARRAY_${name}. A cell without values counts as one NULL.`,
      bind: ({ zone }, value, other) =>
        aligned(fn)(zone, call(VALUES_AS_KEYS, cast(value, arrayOf(VARCHAR), zone)), other),
    },
  ];
}

function searching(name: string, fn: Primitive, first: number): FunctionEntry {
  return {
    names: `ARRAY_${name}_OF, MV_${name}_OF`,
    params: ["array: array", "wanted: value"],
    doc: `Where \`wanted\` first stands, from ${first}. NULL if nowhere.`,
    bind({ zone }, array, wanted) {
      if (wanted.type.kind === "array")
        throw invalidInput(`Expected a single value but found ${typeName(wanted.type)}`);
      return aligned(fn)(zone, array, wanted);
    },
  };
}

function filtering(
  name: string,
  param: Parameter,
  keeps: string,
  sparkKeeps: (pattern?: string) => string | undefined,
  doc: string,
  prepare = (test: Expr): Expr => test,
): FunctionEntry {
  const duckdb = `invoke(lambda cell, test: CASE WHEN test IS NOT NULL THEN NULLIF(list_filter(cell, lambda item: ${keeps}), []) END, $0, $1)`;
  const spark = ({ args }: Call): string | undefined => {
    const test = sparkKeeps(javaPattern(args[1]));
    return test && `CASE WHEN $1 IS NOT NULL THEN nullif(filter($0, item -> ${test}), array()) END`;
  };
  const fn = primitive(`filter_${name.toLowerCase()}`, MULTI, duckdb, { spark, cost: 50 });
  return {
    names: `MV_FILTER_${name}`,
    params: ["value: multi", param],
    doc,
    bind: (_, value, test) => call(fn, value, prepare(test)),
  };
}

function scalarInArray(value: Expr, array: Expr, zone: Zone): Expr {
  // A constant array is an IN list, which the rules and the engine know better.
  if (isCallOf(array, ARRAY) && argsOf(array).every((item) => item.kind === "literal")) {
    const items = argsOf(array).filter((item) => !isLiteral(item, null));
    const found = items.length > 0 ? callWith(IN, comparable([value, ...items], zone)) : FALSE;
    return items.length < argsOf(array).length ? or([isNull(value), found]) : found;
  }
  const [wanted = value] = comparable([value, nullOf(elementType(array))], zone);
  return call(HAS_VALUE, cast(array, arrayOf(wanted.type), zone), wanted);
}

function split(value: Expr, separator: Expr): Expr {
  const { pattern } = regexOf(separator);
  return call(SPLIT, value, pattern, text(`(?:${textOf(pattern)})+$`));
}

const asTexts = (list: Expr): Expr => convert(list, arrayOf(VARCHAR));

export const arrayFunctions: readonly FunctionEntry[] = [
  {
    names: "ARRAY",
    params: ["...items: value"],
    doc: "An array, written `ARRAY[1, 2]`.",
    bindList: ({ zone }, items) => arrayOfValues(items, zone),
  },
  scalar({
    names: "ARRAY_LENGTH, MV_LENGTH",
    params: ["array: array"],
    returns: BIGINT,
    duckdb: "len($0)",
    spark: "bigint(size($0))",
    doc: "The number of elements.",
  }),
  scalar({
    names: "ARRAY_OFFSET, MV_OFFSET",
    params: ["array: array", "offset: integer"],
    returns: elementType,
    duckdb: "CASE WHEN $1 BETWEEN 0 AND 2147483647 THEN ($0)[$1 + 1] END",
    spark: "get($0, try_cast($1 AS INT))",
    doc: "The element at `offset`, from 0. NULL if there is none.",
  }),
  scalar({
    names: "ARRAY_ORDINAL, MV_ORDINAL",
    params: ["array: array", "ordinal: integer"],
    returns: elementType,
    duckdb: "CASE WHEN $1 > 0 THEN ($0)[$1] END",
    spark: "get($0, try_cast(try_subtract($1, 1) AS INT))",
    doc: "The element at `ordinal`, from 1. NULL if there is none.",
  }),
  searching("OFFSET", OFFSET_OF, 0),
  searching("ORDINAL", ORDINAL_OF, 1),
  ...testing("CONTAINS", CONTAINS_ALL, "Whether it has the value, or every element of another array."),
  ...testing("OVERLAP", OVERLAPS, "Whether they share an element."),
  {
    names: "SCALAR_IN_ARRAY",
    params: ["value: value", "array: array"],
    doc: "As IN, except that a NULL in the array matches a NULL value and changes nothing else.",
    bind: ({ zone }, value, array) => scalarInArray(value, array, zone),
  },
  ...makingArray("*_CONCAT", ["a: array", "b: array"], "One array after the other.", aligned(CONCAT_ARRAYS)),
  ...makingArray(
    "*_APPEND",
    ["array: array", "value: any"],
    "The array with a value after it.",
    aligned(CONCAT_ARRAYS),
  ),
  ...makingArray(
    "*_PREPEND",
    ["value: any", "array: array"],
    "The array with a value before it.",
    aligned(CONCAT_ARRAYS),
  ),
  ...makingArray(
    "*_SLICE",
    ["array: array", "start: integer", "end?: integer"],
    "The elements from `start`, counted from 0, up to but not including `end`. NULL if `start` is out of range.",
    (_, ...args) => callWith(SLICE, args),
  ),
  ...makingArray(
    "STRING_TO_*",
    ["value: text", "separator: const text"],
    "Splits text at a regular expression, dropping empty parts at the end.",
    (_, value, separator) => split(value, separator),
  ),
  {
    names: "ARRAY_TO_STRING, MV_TO_STRING",
    params: ["array: array", "separator: const text"],
    doc: "The elements as text, with `separator` between them.",
    bind: ({ zone }, array, separator) => call(JOIN, cast(array, arrayOf(VARCHAR), zone), separator),
  },
  {
    names: "ARRAY_QUANTILE",
    params: ["array: array", "share: const double"],
    doc: "The quantile of an array's numbers, interpolated between the two nearest.",
    bind(_, array, share) {
      if (!isNumeric(elementType(array)))
        throw invalidInput(`Expected an array of numbers but found ${typeName(array.type)}`);
      return call(QUANTILE, convert(array, arrayOf(DOUBLE)), checkedShare(share));
    },
  },
  {
    names: "ARRAY_TO_MV",
    params: ["array: array"],
    doc: "An array as multi-value text.",
    bind: ({ zone }, array) => toMulti(array, zone),
  },
  {
    names: "MV_TO_ARRAY",
    params: ["value: multi"],
    doc: "Multi-value text as an array.",
    bind: (_, value) => call(TO_ARRAY, value),
  },
  filtering(
    "ONLY",
    "list: array",
    "list_position(test, item) IS NOT NULL",
    () => sparkHas("$1", "item"),
    "Keeps the values that are in the list.",
    asTexts,
  ),
  filtering(
    "NONE",
    "list: array",
    "list_position(test, item) IS NULL",
    () => `NOT ${sparkHas("$1", "item")}`,
    "Keeps the values that are not in the list.",
    asTexts,
  ),
  filtering(
    "PREFIX",
    "prefix: text",
    "prefix(item, test)",
    () => "startswith(item, $1)",
    "Keeps the values that start with `prefix`.",
  ),
  filtering(
    "REGEX",
    "pattern: const text",
    "regexp_full_match(item, $1)",
    (pattern) => pattern && `item RLIKE ${sparkText(`^${pattern}\\z`)}`,
    "Keeps the values that the pattern matches whole.",
    (test) => regexOf(test).pattern,
  ),
];
