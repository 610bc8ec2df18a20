// Arrays and multi-value text.
import { type Column, call, callWith, type Expr, newColumn, type Primitive } from "../expr.ts";
import type { Zone } from "../time.ts";
import { arrayOf, BIGINT, BOOLEAN, MULTI, NULL, type SqlType, VARCHAR } from "../types.ts";
import { cast, convert } from "./cast.ts";
import { commonTypeOf, unify } from "./coerce.ts";
import { type CallContext, type FunctionEntry, type Parameter, primitive, scalar } from "./entry.ts";

/** Stands for one value of multi-value text in the second argument of `MAP_VALUES` and `ANY_VALUE_MATCHES`. */
export const EACH_VALUE: Column = newColumn("value", VARCHAR);

const valuesOrNull = "COALESCE($0, [NULL])";
const MAP_VALUES = primitive(
  "map_values",
  MULTI,
  `NULLIF(list_transform(${valuesOrNull}, lambda element: $1), [NULL])`,
  {
    seesNulls: true,
    cost: 50,
  },
);
const ANY_VALUE_MATCHES = primitive(
  "any_value_matches",
  BOOLEAN,
  `list_reduce(list_transform(${valuesOrNull}, lambda element: $1), lambda a, b: a OR b)`,
  { seesNulls: true, cost: 50 },
);
/** The values of a multi-value cell as a group's keys: a cell without any is one NULL key. */
export const VALUES_AS_KEYS: Primitive = primitive("values", arrayOf(VARCHAR), valuesOrNull, { seesNulls: true });

/** Applies an expression of `EACH_VALUE` to a multi-value cell. A condition holds if it does for any value. */
export function overValues(cell: Expr, body: Expr): Expr {
  if (body.type.kind === "boolean") return call(ANY_VALUE_MATCHES, cell, body);
  return call(MAP_VALUES, cell, convert(body, VARCHAR));
}

export function elementType(array: Expr): SqlType {
  return array.type.kind === "array" ? array.type.element : VARCHAR;
}

const ARRAY = primitive("array", NULL, "CAST([$*] AS $T)", { seesNulls: true });
const TO_MULTI = primitive("array_to_mv", MULTI, "CASE WHEN len($0) > 0 THEN CAST($0 AS $T) END");
export const TO_ARRAY: Primitive = primitive("mv_to_array", arrayOf(VARCHAR), "$0");
const CONTAINS_ALL = primitive(
  "array_contains",
  BOOLEAN,
  "(list_has_all($0, $1) AND (list_count($1) = len($1) OR list_count($0) < len($0)))",
  { cost: 30 },
);
const OVERLAPS = primitive(
  "array_overlap",
  BOOLEAN,
  "(list_has_any($0, $1) OR (list_count($1) < len($1) AND list_count($0) < len($0)))",
  { cost: 30 },
);
const CONCAT_ARRAYS = primitive("array_concat", (first) => first.type, "($0 || $1)", { cost: 30 });

export function arrayOfValues(items: readonly Expr[], zone: Zone): Expr {
  const unified = unify(items, zone);
  const element = unified[0]?.type ?? NULL;
  return callWith(ARRAY, unified, arrayOf(element.kind === "null" ? VARCHAR : element));
}

/** Two arrays of one element type. A single value counts as an array of it. */
function alignArrays(context: CallContext, ...values: Expr[]): Expr[] {
  const arrays = values.map((value) => (value.type.kind === "multi" ? call(TO_ARRAY, value) : value));
  const element = commonTypeOf(arrays.map(({ type }) => (type.kind === "array" ? type.element : type)));
  return arrays.map((value) =>
    value.type.kind === "array"
      ? cast(value, arrayOf(element), context.zone)
      : callWith(ARRAY, [cast(value, element, context.zone)], arrayOf(element)),
  );
}

function onTwoArrays(name: string, fn: Primitive, params: readonly Parameter[], doc: string): FunctionEntry[] {
  const bind = (context: CallContext, a: Expr, b: Expr): Expr => callWith(fn, alignArrays(context, a, b));
  if (fn.returns === BOOLEAN) return [{ names: `ARRAY_${name}, MV_${name}`, params, doc, bind }];
  return [
    { names: `ARRAY_${name}`, params, doc, bind },
    {
      names: `MV_${name}`,
      params,
      doc: `As ARRAY_${name}, giving multi-value text.`,
      bind: (context, a, b) => call(TO_MULTI, bind(context, a, b)),
    },
  ];
}

function filtering(names: string, keeps: string, doc: string): FunctionEntry {
  const duckdb = `NULLIF(list_filter($0, lambda item: ${keeps}list_contains($1::VARCHAR[], item)), [])`;
  return scalar({ names, params: ["value: multi", "list: array"], returns: MULTI, duckdb, cost: 50, doc });
}

export const arrayFunctions: readonly FunctionEntry[] = [
  {
    names: "ARRAY",
    params: ["...items: value"],
    doc: "An array, written `ARRAY[1, 2]`.",
    bind: ({ zone }, ...items) => arrayOfValues(items, zone),
  },
  scalar({
    names: "ARRAY_LENGTH, MV_LENGTH",
    params: ["array: array"],
    returns: BIGINT,
    duckdb: "len($0)",
    doc: "The number of elements.",
  }),
  scalar({
    names: "ARRAY_OFFSET, MV_OFFSET",
    params: ["array: array", "offset: integer"],
    returns: elementType,
    duckdb: "CASE WHEN $1 BETWEEN 0 AND 2147483647 THEN ($0)[$1 + 1] END",
    doc: "The element at `offset`, from 0. NULL if there is none.",
  }),
  scalar({
    names: "ARRAY_ORDINAL, MV_ORDINAL",
    params: ["array: array", "ordinal: integer"],
    returns: elementType,
    duckdb: "CASE WHEN $1 > 0 THEN ($0)[$1] END",
    doc: "The element at `ordinal`, from 1. NULL if there is none.",
  }),
  ...onTwoArrays(
    "CONTAINS",
    CONTAINS_ALL,
    ["array: array", "wanted: any"],
    "Whether it has the value, or every element of another array.",
  ),
  ...onTwoArrays("OVERLAP", OVERLAPS, ["a: array", "b: any"], "Whether they share an element."),
  ...onTwoArrays("CONCAT", CONCAT_ARRAYS, ["a: array", "b: array"], "One array after the other."),
  ...onTwoArrays("APPEND", CONCAT_ARRAYS, ["array: array", "value: any"], "The array with a value after it."),
  ...onTwoArrays("PREPEND", CONCAT_ARRAYS, ["value: any", "array: array"], "The array with a value before it."),
  scalar({
    names: "ARRAY_TO_STRING, MV_TO_STRING",
    params: ["array: array", "separator: const text"],
    returns: VARCHAR,
    duckdb: "array_to_string(list_transform($0, lambda item: COALESCE(item::VARCHAR, 'null')), $1)",
    cost: 100,
    doc: "The elements as text, with `separator` between them.",
  }),
  ...(["ARRAY", "MV"] as const).map((form) =>
    scalar({
      names: `STRING_TO_${form}`,
      params: ["value: text", "separator: const text"],
      returns: form === "MV" ? MULTI : arrayOf(VARCHAR),
      duckdb: "regexp_split_to_array($0, $1)",
      cost: 100,
      doc: `Splits text into ${form === "MV" ? "multi-value text" : "an array"} at a regular expression.`,
    }),
  ),
  {
    names: "ARRAY_TO_MV",
    params: ["array: array"],
    doc: "An array as multi-value text.",
    bind: (_, array) => call(TO_MULTI, array),
  },
  {
    names: "MV_TO_ARRAY",
    params: ["value: multi"],
    doc: "Multi-value text as an array.",
    bind: (_, value) => call(TO_ARRAY, value),
  },
  filtering("MV_FILTER_ONLY", "", "Keeps the values that are in the list."),
  filtering("MV_FILTER_NONE", "NOT ", "Keeps the values that are not in the list."),
];
