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
import {
  CONCAT_ARRAYS,
  CONTAINS_ALL,
  HAS_CONSTANT,
  HAS_VALUE,
  JOIN,
  LEAVES_OVERLAP_OPEN,
  OFFSET_OF,
  ORDINAL_OF,
  OVERLAPS,
  QUANTILE,
  SLICE,
  SPLIT,
  sparkHas,
  TO_MULTI,
} from "./array-primitives.ts";
import { ARRAY, arrayOfValues, elementType, TO_ARRAY, VALUES_AS_KEYS } from "./arrays.ts";
import { cast, convert } from "./cast.ts";
import { commonTypeOf, comparable } from "./coerce.ts";
import { checkedShare, type FunctionEntry, type Parameter, primitive, scalar, textOf } from "./entry.ts";
import { and, IN, isNull, or } from "./logic.ts";
import { javaPattern, regexOf } from "./patterns.ts";
import { sparkText } from "./spark.ts";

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

/** Up to this many constants are looked for one by one, which is ten times as quick as comparing arrays. */
const FEW_CONSTANTS = 8;

function holds(fn: Primitive, connect: typeof and, array: Expr, other: Expr): Expr {
  const items = isCallOf(other, ARRAY) ? argsOf(other) : [];
  const areFew = items.length > 0 && items.length <= FEW_CONSTANTS;
  return areFew && items.every((item) => item.kind === "literal" && item.value !== null)
    ? connect(items.map((item) => call(HAS_CONSTANT, array, item)))
    : call(fn, array, other);
}

type Test = (array: Expr, other: Expr) => Expr;

const containsAll: Test = (array, other) => holds(CONTAINS_ALL, and, array, other);
const overlaps: Test = (array, other) => holds(OVERLAPS, or, array, other);
const cellOverlaps: Test = (values, other) =>
  or([overlaps(values, other), and([call(LEAVES_OVERLAP_OPEN, values, other), nullOf(BOOLEAN)])]);

function testing(names: string, doc: string, test: Test): FunctionEntry {
  return {
    names,
    params: ["array: array", "other: any"],
    doc,
    bind({ zone }, given, other) {
      const array = names.startsWith("MV") ? call(VALUES_AS_KEYS, cast(given, arrayOf(VARCHAR), zone)) : given;
      return test(...(alignArrays([array, other], zone) as [Expr, Expr]));
    },
  };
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
  const kept = (cell: string, test: string): string =>
    `invoke(lambda kept: CASE WHEN len(kept) > 0 THEN kept END, list_filter(${cell}, lambda item: ${keeps.replace("test", () => test)}))`;
  // The engine takes no subquery inside a lambda.
  const duckdb = ({ args }: Call): string =>
    textOf(args[1]) !== undefined
      ? kept("$0", "$1")
      : `invoke(lambda cell, test: CASE WHEN test IS NOT NULL THEN ${kept("cell", "test")} END, $0, $1)`;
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
  testing("ARRAY_CONTAINS", "Whether it has the value, or every element of another array.", containsAll),
  testing("MV_CONTAINS", "As ARRAY_CONTAINS. A cell without values counts as one NULL.", containsAll),
  testing("ARRAY_OVERLAP", "Whether they share an element.", overlaps),
  testing(
    "MV_OVERLAP",
    "As ARRAY_OVERLAP, but NULL in place of false for a cell that has a NULL or no values.",
    cellOverlaps,
  ),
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
