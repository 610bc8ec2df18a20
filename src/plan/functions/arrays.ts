// The primitives of arrays and multi-value text that the binder and other functions build on.

import { type Column, call, callWith, type Expr, newColumn, type Primitive } from "../expr.ts";
import type { Zone } from "../time.ts";
import { arrayOf, BOOLEAN, MULTI, NULL, type SqlType, VARCHAR } from "../types.ts";
import { convert } from "./cast.ts";
import { unify } from "./coerce.ts";
import { oneLine, primitive } from "./entry.ts";
import { EQUAL, operandsOf } from "./logic.ts";

/** Stands for one value of multi-value text in the second argument of `MAP_VALUES` and `ANY_VALUE_MATCHES`. */
export const EACH_VALUE: Column = newColumn("value", VARCHAR);

const valuesOrNull = "COALESCE($0, [NULL])";
const sparkValuesOrNull = "COALESCE($0, array(string(NULL)))";
const MAP_VALUES = primitive(
  "map_values",
  MULTI,
  `NULLIF(list_transform(${valuesOrNull}, lambda element: $1), [NULL])`,
  {
    spark: `nullif(transform(${sparkValuesOrNull}, element -> $1), array(string(NULL)))`,
    seesNulls: true,
    binds: EACH_VALUE,
    cost: 50,
  },
);
/** As IN: NULL where no element is the item, but one is NULL. */
const hasItem = (array: string, item: string): string =>
  oneLine(`invoke(lambda held: CASE WHEN list_contains(held, ${item}) THEN true
    WHEN held IS NOT NULL AND list_position(held, NULL) IS NULL THEN false END, ${array})`);
/** A cell, a condition, and the constant if that condition only asks for one, which the engine finds faster. */
const ANY_VALUE_MATCHES = primitive(
  "any_value_matches",
  BOOLEAN,
  ({ args }) =>
    args.length > 2 ? hasItem("$0", "$2") : hasItem(`list_transform(${valuesOrNull}, lambda element: $1)`, "true"),
  { spark: `exists(${sparkValuesOrNull}, element -> $1)`, seesNulls: true, binds: EACH_VALUE, cost: 50 },
);
/** The values of a multi-value cell as a group's keys: a cell without any is one NULL key. */
export const VALUES_AS_KEYS: Primitive = primitive("values", arrayOf(VARCHAR), valuesOrNull, {
  spark: sparkValuesOrNull,
  seesNulls: true,
});

/** Applies an expression of `EACH_VALUE` to a multi-value cell. A condition holds if it does for any value. */
export function overValues(cell: Expr, body: Expr): Expr {
  if (body.type.kind !== "boolean") return call(MAP_VALUES, cell, convert(body, VARCHAR));
  const [value, wanted] = operandsOf(body, EQUAL) ?? [];
  return call(ANY_VALUE_MATCHES, cell, body, ...(value === EACH_VALUE && wanted?.kind === "literal" ? [wanted] : []));
}

export function elementType(array: Expr): SqlType {
  return array.type.kind === "array" ? array.type.element : VARCHAR;
}

export const ARRAY: Primitive = primitive("array", NULL, "CAST([$*] AS $T)", {
  spark: "CAST(array($*) AS $T)",
  seesNulls: true,
});
export const TO_ARRAY: Primitive = primitive("mv_to_array", arrayOf(VARCHAR), "$0", { spark: "$0" });
/** `=` between two multi-value cells. */
export const SHARE_A_VALUE: Primitive = primitive("share_a_value", BOOLEAN, "list_has_any($0, $1)", {
  spark: "arrays_overlap(array_compact($0), array_compact($1))",
  cost: 30,
});

export function arrayOfValues(items: readonly Expr[], zone: Zone): Expr {
  const unified = unify(items, zone);
  const element = unified[0]?.type ?? NULL;
  const typed = element.kind === "null" ? unified.map((item) => convert(item, VARCHAR)) : unified;
  return callWith(ARRAY, typed, arrayOf(typed[0]?.type ?? VARCHAR));
}
