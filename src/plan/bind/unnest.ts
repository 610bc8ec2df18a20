// UNNEST, which repeats the rows to its left once for each element of an array.
import { invalidInput, located } from "../../base/errors.ts";
import type * as syntax from "../../sql/syntax.ts";
import { argsOf, call, type Expr, isCallOf, isLiteral, newColumn, nullOf } from "../expr.ts";
import { elementType, TO_ARRAY, VALUES_AS_KEYS } from "../functions/arrays.ts";
import { convert } from "../functions/cast.ts";
import { primitive, typeOfFirst } from "../functions/entry.ts";
import { filter, type Plan } from "../plan.ts";
import { arrayOf, MULTI, typeName, VARCHAR } from "../types.ts";
import { bindExpression } from "./expression.ts";
import type { Table } from "./from.ts";
import type { Scope } from "./scope.ts";

export function bindUnnest(node: syntax.Expression, scope: Scope, left: Table): Table {
  const value = bindExpression(node, { scope: scope.inner(left.fields), clause: "UNNEST" });
  const array = located(node.at, () => unnested(value));
  const source = node.kind === "call" && node.name === "GENERATE_SERIES" ? "generate_series" : "unnest";
  const column = newColumn(scope.context.dialect.unnamedColumn(0, source), elementType(array));
  return {
    plan: { kind: "unnest", input: left.plan, array, column },
    fields: [{ name: column.name, table: [source], expr: column }],
  };
}

/** Multi-value text without values gives one row, of NULL, as it makes one group. An array that is NULL gives none. */
function unnested(value: Expr): Expr {
  const [cell = value] = isCallOf(value, TO_ARRAY) ? argsOf(value) : [];
  const { kind } = cell.type;
  if (kind === "multi" || kind === "varchar") return call(VALUES_AS_KEYS, convert(cell, MULTI));
  if (kind === "array") return value;
  if (kind === "null") return nullOf(arrayOf(VARCHAR));
  const advice = kind === "json" ? "; JSON_QUERY_ARRAY makes one" : "";
  throw invalidInput(`UNNEST takes an array, not ${typeName(value.type)}${advice}`);
}

const OR_ONE_NULL = primitive("or_one_null", typeOfFirst, "CASE WHEN len($0) > 0 THEN $0 ELSE [NULL] END", {
  spark: "CASE WHEN size($0) > 0 THEN $0 ELSE CAST(array(NULL) AS $T) END",
  seesNulls: true,
});

export function isUnnest(node: syntax.TableExpression): boolean {
  return node.kind === "unnest" || (node.kind === "aliased" && isUnnest(node.table));
}

/** The rows of a join with UNNEST on its right, given the plan that `bindUnnest` made. */
export function joinUnnested({ type, on, at }: syntax.Join, plan: Plan, condition: Expr): Plan {
  if (type === "inner") return filter(plan, condition);
  if (type === "left" && on && isLiteral(condition, true) && plan.kind === "unnest") {
    return { ...plan, array: call(OR_ONE_NULL, plan.array) };
  }
  throw invalidInput("UNNEST can only follow a comma, an inner join, or a LEFT JOIN with ON TRUE", at);
}
