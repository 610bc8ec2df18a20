// GROUP BY: its keys and grouping sets, and restating the rest of the query in terms of them.
import { partition, updated } from "../../base/collections.ts";
import { invalidInput, type Span } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import type * as syntax from "../../sql/syntax.ts";
import { columnsOf, outerColumns, substitute, touches } from "../columns.ts";
import { type Column, call, type Expr, integer, mapArgs, newColumn } from "../expr.ts";
import { GROUPING } from "../functions/aggregates.ts";
import { VALUES_AS_KEYS } from "../functions/arrays.ts";
import { convert } from "../functions/cast.ts";
import { keyOf } from "../identity.ts";
import { type AggregateCall, aggregate, type Binding, computed, kept, type Plan, project } from "../plan.ts";
import { mapExprs, mapInputs, outputOf, outputSet } from "../traverse.ts";
import { VARCHAR } from "../types.ts";
import { bindExpression, type Site } from "./expression.ts";
import type { Scope } from "./scope.ts";
import { aliasFinder, itemAtOrdinal, passOrCompute, type SelectItem } from "./select.ts";

export interface Grouping {
  readonly plan: Plan;
  readonly keys: readonly Column[];
  /** Restates an expression over the input's rows as one over the groups, or says which column is not grouped. */
  regroup(expr: Expr, at: Span, clause?: "HAVING"): Expr;
}

interface Gathered {
  readonly scope: Scope;
  readonly aggregates: readonly AggregateCall[];
  readonly windows: readonly AggregateCall[];
}

export function bindGrouping(
  rows: Plan,
  node: syntax.Select,
  items: readonly SelectItem[],
  gathered: Gathered,
): Grouping {
  const places = new Map<string, number>();
  const keyExprs: Expr[] = [];
  const results = new Set([...gathered.aggregates, ...gathered.windows].map(({ column }) => column));
  const placeOf = (key: syntax.Expression): number => {
    const expr = itemAtOrdinal(key, items) ?? bindKey(key, items, gathered.scope);
    if ([...columnsOf(expr)].some((column) => results.has(column))) {
      throw invalidInput("An aggregate or a window function cannot stand in GROUP BY", key.at);
    }
    const place = places.get(keyOf(expr)) ?? keyExprs.push(expr) - 1;
    places.set(keyOf(expr), place);
    return place;
  };
  const factors = (node.groupBy ?? []).map((element) => expand(element, placeOf, node.at));
  const sets = product(factors, node.at);
  const { input, keys } = planKeys(rows, keyExprs, sets.length > 1);
  const keyFor = (expr: Expr): Column | undefined => keys[places.get(keyOf(expr)) ?? -1]?.column;

  const replacements = new Map<Column, Expr>();
  const calls = gathered.aggregates.flatMap((made): AggregateCall[] => {
    if (made.fn !== GROUPING) return [made];
    const args = made.args.flatMap((arg) => keyFor(arg) ?? []);
    if (args.length < made.args.length) throw invalidInput("GROUPING takes only keys of GROUP BY", node.at);
    if (sets.length === 1) replacements.set(made.column, integer(0));
    return sets.length > 1 ? [{ ...made, args }] : [];
  });
  const plan = { ...aggregate(input, keys, calls), ...(sets.length > 1 && { sets }) };

  // A constant inside a larger expression stays one, even if some grouping set has it as a key.
  const restate = (expr: Expr): Expr => {
    const key = expr.kind === "literal" ? undefined : keyFor(expr);
    if (key) return convert(key, expr.type);
    const rebuilt = mapArgs(expr, restate);
    return rebuilt.kind === "subquery" ? updated(rebuilt, { plan: restateIn(rebuilt.plan) }) : rebuilt;
  };
  const restateIn = (inner: Plan): Plan => {
    const restateOuter = (expr: Expr): Expr => (touches(rows, expr) ? restate(expr) : expr);
    return outerColumns(inner).size > 0 ? mapExprs(mapInputs(inner, restateIn), restateOuter) : inner;
  };
  const regroup: Grouping["regroup"] = (expr, at, clause) => {
    const restated = substitute(keyFor(expr) ?? restate(expr), replacements);
    for (const column of columnsOf(restated)) {
      if (clause && gathered.windows.some((window) => window.column === column)) {
        throw invalidInput(`A window function cannot stand in ${clause}`, at);
      }
      if (!outputSet(rows).has(column) || outputSet(plan).has(column)) continue;
      const name = gathered.scope.fields.find((field) => field.expr === column)?.name ?? column.name;
      throw invalidInput(`Column '${name}' is neither in GROUP BY nor inside an aggregate`, at);
    }
    return restated;
  };
  return { plan, keys: keys.map(({ column }) => column), regroup };
}

/** Druid refuses a select alias here. It is taken where no column has that name, which changes no valid query. */
function bindKey(key: syntax.Expression, items: readonly SelectItem[], scope: Scope): Expr {
  const findAlias = aliasFinder(items, scope);
  // A name that two tables share is not in doubt if the select list has only one of them.
  const alias: Site["alias"] = (name) => (scope.matches(name.parts).length === 1 ? undefined : findAlias(name));
  return bindExpression(key, { scope, clause: "GROUP BY", alias });
}

/** A multi-value key makes a group for each of its values. */
export function singleValued(rows: Plan, exprs: readonly Expr[]): { input: Plan; singles: Expr[] } {
  let input = rows;
  const singles = exprs.map((expr) => {
    if (expr.type.kind !== "multi") return expr;
    const column = newColumn("value", VARCHAR);
    input = { kind: "unnest", input, array: call(VALUES_AS_KEYS, expr), column };
    return column;
  });
  return { input, singles };
}

function planKeys(rows: Plan, exprs: readonly Expr[], hasSets: boolean): { input: Plan; keys: Binding[] } {
  const { input, singles } = singleValued(rows, exprs);
  const nameOf = (expr: Expr): string => (expr.kind === "column" ? expr.name : "key");
  if (!hasSets) return { input, keys: singles.map((expr) => passOrCompute(input, nameOf(expr), expr)) };
  const items = singles.map((expr) => computed(nameOf(expr), expr));
  return {
    input: project(input, [...outputOf(input).map(kept), ...items]),
    keys: items.map(({ column }) => kept(column)),
  };
}

type Sets = number[][];

function expand(element: syntax.GroupingElement, placeOf: (key: syntax.Expression) => number, at: Span): Sets {
  if (element.kind === "keys") return [element.keys.map(placeOf)];
  const parts = element.elements.map((part) => expand(part, placeOf, at));
  if (element.kind === "sets") return parts.flat();
  if (element.kind === "cube") {
    const withOrWithout = parts.map((part) => [part.flat(), []]);
    return product(withOrWithout, at);
  }
  checkSetCount(parts.length + 1, at);
  return [...parts.map((_, dropped) => parts.slice(0, parts.length - dropped).flat(2)), []];
}

function product(factors: readonly Sets[], at: Span): Sets {
  // Plain keys are in every set, and are gathered first so that a long list of them is not copied for each.
  const [plain, choices] = partition(factors, (factor) => factor.length === 1);
  let sets: Sets = [[...new Set(plain.flat(2))]];
  for (const factor of choices) {
    checkSetCount(sets.length * factor.length, at);
    sets = sets.flatMap((set) => factor.map((more) => [...new Set([...set, ...more])]));
  }
  return sets;
}

function checkSetCount(count: number, at: Span): void {
  if (count > limits.groupingSets)
    throw invalidInput(`GROUP BY makes more than ${limits.groupingSets} grouping sets`, at);
}
