// Subqueries that stand in an expression.

import { invalidInput, present } from "../../base/errors.ts";
import type * as syntax from "../../sql/syntax.ts";
import { outerColumns, substitute } from "../columns.ts";
import { type Column, call, type Expr, newColumn, TRUE } from "../expr.ts";
import { ARRAY_AGG } from "../functions/aggregates.ts";
import { EACH_VALUE } from "../functions/arrays.ts";
import { convert } from "../functions/cast.ts";
import { comparable } from "../functions/coerce.ts";
import { primitive } from "../functions/entry.ts";
import { and, EQUAL, mirrored } from "../functions/logic.ts";
import { aggregate, aggregateCall, ascending, computed, kept, type Plan, project, SINGLE_ROW } from "../plan.ts";
import { arrayOf, BIGINT, BOOLEAN, MULTI, VARCHAR } from "../types.ts";
import { applyFunction } from "./call.ts";
import { bindExpression, itemsOf, type Site } from "./expression.ts";
import { bindQuery } from "./query.ts";
import { unequalIfUnread } from "./unread-text.ts";

export function bindExists(query: syntax.Query, { scope }: Site): Expr {
  return { kind: "subquery", form: "exists", args: [], plan: bindQuery(query, scope).plan, results: [], type: BOOLEAN };
}

export function bindScalar(query: syntax.Query, site: Site): Expr {
  const { plan, results } = subqueryOfWidth(query, 1, site);
  return { kind: "subquery", form: "scalar", args: [], plan, results, type: present(results[0]).type };
}

function subqueryOfWidth(query: syntax.Query, width: number, { scope }: Site): { plan: Plan; results: Column[] } {
  const { plan, columns } = bindQuery(query, scope);
  if (columns.length === width) return { plan, results: columns.map(({ column }) => column) };
  throw invalidInput(`This subquery must have ${width} column${width > 1 ? "s" : ""}, not ${columns.length}`, query.at);
}

export function bindAny({ value, operator, query }: syntax.AnyComparison, site: Site): Expr {
  const form = present([...mirrored.keys()].find(({ name }) => name === operator));
  const values = itemsOf(value).map((item) => bindExpression(item, site));
  if (values.length > 1 && form !== EQUAL) throw invalidInput("A row of values can only stand before IN or NOT IN");
  const { plan, results } = subqueryOfWidth(query, values.length, site);
  const pairs = results.map((result, index) => [present(values[index]), result] as const);
  // An engine's own IN takes neither multi-value text nor a correlated row.
  if (pairs.flat().some(({ type }) => type.kind === "multi") || (pairs.length > 1 && outerColumns(plan).size > 0)) {
    return holdsForAnyRow(plan, and(pairs.map((pair) => applyFunction(operator, pair, site))));
  }
  const aligned = pairs.map(([given, column]) => {
    const [arg = given, result = column] = comparable([given, column], site.scope.zone, site.scope.semantics);
    return {
      arg: form === EQUAL ? unequalIfUnread(given, arg, [column], site.scope) : arg,
      binding: result === column ? kept(column) : computed(column.name, result),
    };
  });
  return {
    kind: "subquery",
    form,
    args: aligned.map(({ arg }) => arg),
    plan: project(plan, [...new Map(aligned.map(({ binding }) => [binding.column, binding])).values()]),
    results: aligned.map(({ binding }) => binding.column),
    type: BOOLEAN,
  };
}

/** `TRUE IN (SELECT condition FROM rows)`, which is NULL if no row is true and some are NULL. */
function holdsForAnyRow(rows: Plan, condition: Expr): Expr {
  const match = computed("match", condition);
  return {
    kind: "subquery",
    form: EQUAL,
    args: [TRUE],
    plan: project(rows, [match]),
    results: [match.column],
    type: BOOLEAN,
  };
}

const PLACES = primitive("places", arrayOf(BIGINT), "generate_series(1, greatest(len($0), 1))", {
  spark: "sequence(1L, greatest(size($0), 1L))",
  seesNulls: true,
});
const VALUE_AT = primitive("value_at", VARCHAR, "($0)[$1]", { spark: "get($0, int($1 - 1))" });
const AS_CELL = primitive("as_cell", MULTI, "NULLIF($0, [NULL])", { spark: "nullif($0, array(string(NULL)))" });

/** As `overValues`, for a body with a subquery, which an engine cannot run inside a lambda. */
export function overUnnestedValues(cell: Expr, body: Expr): Expr {
  const values = computed("values", cell);
  const place = newColumn("place", BIGINT);
  const rows: Plan = {
    kind: "unnest",
    input: project(SINGLE_ROW, [values]),
    array: call(PLACES, values.column),
    column: place,
  };
  const each = computed("value", call(VALUE_AT, values.column, place));
  const singles = project(rows, [kept(place), each]);
  const result = substitute(body, new Map([[EACH_VALUE, each.column]]));
  if (result.type.kind === "boolean") return holdsForAnyRow(singles, result);
  const gathered = { ...aggregateCall(ARRAY_AGG, [convert(result, VARCHAR)]), orderBy: [ascending(place)] };
  const { column } = gathered;
  const plan = aggregate(singles, [], [gathered]);
  return call(AS_CELL, { kind: "subquery", form: "scalar", args: [], plan, results: [column], type: column.type });
}
