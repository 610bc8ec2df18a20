// SELECT: rows are filtered, grouped, windowed, projected, made distinct and sorted, in that order.
import { groupBy } from "../../base/collections.ts";
import { invalidInput, present, type Span } from "../../base/errors.ts";
import type * as syntax from "../../sql/syntax.ts";
import { type Column, type Expr, TRUE } from "../expr.ts";
import { distinctExprs, keyOf } from "../identity.ts";
import {
  type AggregateCall,
  aggregate,
  type Binding,
  computed,
  filter,
  kept,
  type Plan,
  project,
  type WindowCall,
} from "../plan.ts";
import { mapExprs, outputSet } from "../traverse.ts";
import { bindCondition, bindExpression, type Site, sortKey } from "./expression.ts";
import { bindFrom, NO_TABLE, type Table } from "./from.ts";
import { inGroupOrder } from "./group-order.ts";
import { bindGrouping, type Grouping, singleValued } from "./grouping.ts";
import type { BoundQuery, Scope } from "./scope.ts";

/** An item of the select list, with any `*` expanded. */
export interface SelectItem {
  readonly name: string;
  readonly expr: Expr;
  readonly at: Span;
}

export function bindSelect(node: syntax.Select, orderBy: readonly syntax.OrderItem[], outer: Scope): BoundQuery {
  const { select = node, orderBy: order = orderBy } = outer.context.standIns?.get(node) ?? {};
  return selectFrom(select.from ? bindFrom(select.from, outer) : NO_TABLE, select, order, outer);
}

export function selectFrom(
  table: Table,
  node: syntax.Select,
  orderBy: readonly syntax.OrderItem[],
  outer: Scope,
): BoundQuery {
  const scope = outer.inner(table.fields);
  const rows = filter(table.plan, node.where ? bindCondition(node.where, { scope, clause: "WHERE" }) : TRUE);

  const aggregates = new Map<string, AggregateCall>();
  const windows = new Map<string, WindowCall>();
  const site: Site = { scope, clause: "SELECT", aggregates, windows, namedWindows: node.windows };
  const items = bindItems(node.items, site);
  const withAliases: Site = { ...site, alias: aliasFinder(items, scope) };
  const having = node.having
    ? bindCondition(node.having, { ...withAliases, clause: "HAVING", windows: undefined })
    : TRUE;
  const sortValues = orderBy.map(({ value }) => itemAtOrdinal(value, items) ?? bindExpression(value, withAliases));

  const havingGroups = node.having && !(scope.semantics.havingFilters && windows.size === 0);
  const isGrouped = node.groupBy || havingGroups || aggregates.size > 0;
  const {
    plan: groups,
    keys,
    regroup,
  }: Grouping = isGrouped
    ? bindGrouping(rows, node, items, { scope, aggregates: [...aggregates.values()], windows: [...windows.values()] })
    : { plan: rows, keys: [], regroup: (expr) => expr };
  let plan = filter(groups, regroup(having, node.having?.at ?? node.at, "HAVING"));
  if (windows.size > 0) {
    const calls = [...windows.values()].map((call) => (scope.semantics.ordersGroups ? inGroupOrder(call, keys) : call));
    plan = mapExprs({ kind: "window", input: plan, calls }, (expr) => regroup(expr, node.at));
  }

  const selected = items.map((item) => ({ ...item, expr: regroup(item.expr, item.at) }));
  const sorted = orderBy.map((item, index) => ({ item, expr: regroup(present(sortValues[index]), item.value.at) }));
  return finish(plan, selected, sorted, node.distinct, scope);
}

function finish(
  rows: Plan,
  items: readonly SelectItem[],
  sorted: readonly { item: syntax.OrderItem; expr: Expr }[],
  distinct: boolean,
  { semantics }: Scope,
): BoundQuery {
  const grouped = distinct && semantics.distinctSplits ? distinctExprs(items.map(({ expr }) => expr)) : [];
  const { input, singles } = singleValued(rows, grouped);
  const singleOf = new Map(grouped.map((expr, place) => [keyOf(expr), singles[place]]));
  const bindings = new Map<string, Binding>();
  const columnFor = (name: string, expr: Expr): Column => {
    const binding = bindings.get(keyOf(expr)) ?? passOrCompute(input, name, singleOf.get(keyOf(expr)) ?? expr);
    bindings.set(keyOf(expr), binding);
    return binding.column;
  };
  const columns = items.map(({ name, expr }) => ({ name, column: columnFor(name, expr) }));
  const visible = [...bindings.values()].map(({ column }) => kept(column));
  const keys = sorted.map(({ item, expr }) => {
    if (distinct && !bindings.has(keyOf(expr))) {
      throw invalidInput("With SELECT DISTINCT, ORDER BY can only use what is selected", item.value.at);
    }
    return sortKey(columnFor("sort key", expr), item);
  });
  let plan: Plan = project(input, [...bindings.values()]);
  if (distinct) plan = aggregate(plan, visible);
  if (keys.length > 0) plan = { kind: "sort", input: plan, keys };
  return { plan: bindings.size > visible.length ? project(plan, visible) : plan, columns };
}

/** A column of an enclosing query is not ours to pass on, so it is computed like any other value. */
export function passOrCompute(input: Plan, name: string, expr: Expr): Binding {
  return expr.kind === "column" && outputSet(input).has(expr) ? kept(expr) : computed(name, expr);
}

function bindItems(nodes: readonly syntax.SelectItem[], site: Site): SelectItem[] {
  const items: SelectItem[] = [];
  const taken = new Set<string>();
  const { dialect } = site.scope.context;
  const add = (name: string, expr: Expr, at: Span): void => {
    items.push({ name, expr, at });
    taken.add(name);
  };
  for (const node of nodes) {
    if (node.kind === "value") {
      const ownName = node.value.kind === "name" ? nameOf(node.value, site.scope) : undefined;
      add(
        node.alias ?? ownName ?? dialect.unnamedColumn(items.length, node.written),
        bindExpression(node.value, site),
        node.at,
      );
      continue;
    }
    for (const field of site.scope.star(node.table, node.at)) {
      let { name } = field;
      for (let attempt = 0; dialect.repeatedColumn && taken.has(name); attempt++)
        name = dialect.repeatedColumn(field.name, attempt);
      add(name, field.expr, node.at);
    }
  }
  return items;
}

/** A name as it was written, less its table. */
function nameOf({ parts }: syntax.Name, scope: Scope): string | undefined {
  const [field] = scope.matches(parts);
  return field?.name.includes(".") ? field.name : parts.at(-1);
}

export function aliasFinder(items: readonly SelectItem[], scope: Scope): NonNullable<Site["alias"]> {
  const { columnKey } = scope.context.dialect;
  const byName = groupBy(items, (item) => columnKey(item.name));
  return ({ parts: [name = "", ...more], at }) => {
    const [expr, rival] =
      more.length > 0 ? [] : distinctExprs((byName.get(columnKey(name)) ?? []).map((item) => item.expr));
    if (rival) throw invalidInput(`'${name}' is ambiguous: the select list has it twice`, at);
    return expr;
  };
}

/** In GROUP BY and ORDER BY, a whole number stands for that item of the select list. */
export function itemAtOrdinal(node: syntax.Expression, items: readonly SelectItem[]): Expr | undefined {
  if (node.kind !== "literal" || node.form !== "number" || !/^\d+$/.test(node.text)) return undefined;
  const item = items[Number(node.text) - 1];
  if (!item) throw invalidInput(`There is no item ${node.text} in a select list of ${items.length}`, node.at);
  return item.expr;
}
