// Syntax to typed expressions.
import { invalidInput, located } from "../../base/errors.ts";
import type * as syntax from "../../sql/syntax.ts";
import { call, type Expr, integer, type Primitive } from "../expr.ts";
import { NEGATE } from "../functions/arithmetic.ts";
import { cast, convert } from "../functions/cast.ts";
import { addInterval } from "../functions/clock.ts";
import { comparable } from "../functions/coerce.ts";
import { textOf } from "../functions/entry.ts";
import { and, EQUAL, mirrored, not, or } from "../functions/logic.ts";
import { type AggregateCall, computed, kept, project, type SortKey, type WindowCall } from "../plan.ts";
import { type Period, periodOfUnit } from "../time.ts";
import { BIGINT, BOOLEAN, DATE, TIMESTAMP, typeName, VARCHAR } from "../types.ts";
import { applyFunction, bindCall } from "./call.ts";
import { bindLiteral, bindType, intervalPeriod } from "./literals.ts";
import { bindQuery } from "./query.ts";
import type { BoundQuery, Scope } from "./scope.ts";

/** Where an expression stands. Aggregate and window calls are gathered here, if they are allowed, by their keys. */
export interface Site {
  readonly scope: Scope;
  /** For messages, such as "WHERE". */
  readonly clause: string;
  readonly aggregates?: Map<string, AggregateCall>;
  readonly windows?: Map<string, WindowCall>;
  readonly namedWindows?: ReadonlyMap<string, syntax.WindowSpec>;
  /** The select list's aliases, which come before the scope's names. */
  readonly alias?: (name: syntax.Name) => Expr | undefined;
}

export function bindExpression(node: syntax.Expression, site: Site): Expr {
  return located(node.at, () => bindNode(node, site));
}

export function bindCondition(node: syntax.Expression, site: Site): Expr {
  const condition = bindExpression(node, site);
  if (["boolean", "null", "bigint"].includes(condition.type.kind)) return convert(condition, BOOLEAN);
  throw invalidInput(`${site.clause} needs a condition, but this is ${typeName(condition.type)}`, node.at);
}

/** NULL is the lowest value unless the query says otherwise. */
export function sortKey(expr: Expr, { descending, nulls }: syntax.OrderItem): SortKey {
  return { expr, descending, nullsFirst: nulls ? nulls === "first" : !descending };
}

function bindNode(node: syntax.Expression, site: Site): Expr {
  const { zone, parameters } = site.scope.context;
  switch (node.kind) {
    case "literal":
      return bindLiteral(node, zone);
    case "name":
      return site.alias?.(node) ?? site.scope.resolve(node);
    case "parameter": {
      const value = parameters[node.index];
      if (!value) throw invalidInput(`No value was given for parameter ${node.index + 1}`);
      return value;
    }
    case "cast": {
      const [value, type] = [bindExpression(node.value, site), bindType(node.type)];
      // To SQL, multi-value text already is VARCHAR.
      return value.type.kind === "multi" && type === VARCHAR ? value : cast(value, type, zone);
    }
    case "call":
      return bindTimeArithmetic(node, site) ?? bindRowComparison(node, site) ?? bindCall(node, site);
    case "exists":
      return {
        kind: "subquery",
        form: "exists",
        args: [],
        plan: bindQuery(node.query, site.scope).plan,
        results: [],
        type: BOOLEAN,
      };
    case "scalar": {
      const { plan, columns } = subqueryOfWidth(node.query, 1, site);
      const results = columns.map(({ column }) => column);
      return { kind: "subquery", form: "scalar", args: [], plan, results, type: (results[0] as Expr).type };
    }
    case "any":
      return bindAny(node, site);
    case "interval":
      throw invalidInput("An INTERVAL can only be added to a time, or subtracted from one");
    case "row":
      throw invalidInput("A row of values can only be compared with = or <>, or stand before IN");
  }
}

function subqueryOfWidth(query: syntax.Query, width: number, site: Site): BoundQuery {
  const bound = bindQuery(query, site.scope);
  if (bound.columns.length === width) return bound;
  throw invalidInput(`This subquery must have ${width} column${width > 1 ? "s" : ""}, not ${bound.columns.length}`);
}

function itemsOf(node: syntax.Expression): readonly syntax.Expression[] {
  return node.kind === "row" ? node.items : [node];
}

function bindAny(node: Extract<syntax.Expression, { kind: "any" }>, site: Site): Expr {
  const form = [...mirrored.keys()].find(({ name }) => name === node.operator) as Primitive;
  const values = itemsOf(node.value).map((item) => bindExpression(item, site));
  if (values.length > 1 && form !== EQUAL) throw invalidInput("A row of values can only stand before IN or NOT IN");
  const { plan, columns } = subqueryOfWidth(node.query, values.length, site);
  const pairs = columns.map(({ column }, index) => {
    const [value, result] = comparable([values[index] as Expr, column], site.scope.context.zone) as [Expr, Expr];
    if (value.type.kind === "multi")
      throw invalidInput("Multi-value text cannot be compared with a subquery; UNNEST it first");
    return { value, result: result === column ? kept(column) : computed(column.name, result) };
  });
  return {
    kind: "subquery",
    form,
    args: pairs.map(({ value }) => value),
    plan: project(plan, [...new Map(pairs.map(({ result }) => [result.column, result])).values()]),
    results: pairs.map(({ result }) => result.column),
    type: BOOLEAN,
  };
}

/** `(a, b) = (1, 2)`, and the same with `<>` or IN. */
function bindRowComparison({ name, args: [row, ...others] }: syntax.Call, site: Site): Expr | undefined {
  if (row?.kind !== "row" || !["=", "<>", "IN"].includes(name)) return undefined;
  const values = row.items.map((item) => bindExpression(item, site));
  const matches = others.map((other) => {
    const items = itemsOf(other).map((item) => bindExpression(item, site));
    if (items.length !== values.length) throw invalidInput(`Expected a row of ${values.length} values`, other.at);
    return and(items.map((item, index) => applyFunction("=", [values[index] as Expr, item], site)));
  });
  return name === "<>" ? not(or(matches)) : or(matches);
}

/** An interval is no value of its own: it is some count of a period, and only moves a time. */
export function bindInterval(node: syntax.Expression, site: Site): { period: Period; count: Expr } | undefined {
  const countOf = (amount: syntax.Expression): Expr => convert(bindExpression(amount, site), BIGINT);
  if (node.kind === "interval") {
    const written = textOf(bindExpression(node.amount, site));
    if (written !== undefined) return { period: intervalPeriod(written, node), count: integer(1) };
    return { period: periodOfUnit(node.unit), count: countOf(node.amount) };
  }
  if (node.kind !== "call" || (node.name !== "UNARY -" && node.name !== "*")) return undefined;
  const [first, second] = node.args as [syntax.Expression, syntax.Expression?];
  const [scaled, factor] = second?.kind === "interval" ? [second, first] : [first, second];
  const interval = bindInterval(scaled, site);
  if (!interval) return undefined;
  const count = factor
    ? applyFunction("*", [interval.count, bindExpression(factor, site)], site)
    : call(NEGATE, interval.count);
  if (count.type.kind !== "bigint") throw invalidInput("An INTERVAL can only be multiplied by an integer", node.at);
  return { period: interval.period, count };
}

function bindTimeArithmetic({ name, args }: syntax.Call, site: Site): Expr | undefined {
  if (name !== "+" && name !== "-") return undefined;
  const [left, right] = args as [syntax.Expression, syntax.Expression];
  const after = bindInterval(right, site);
  const interval = after ?? (name === "+" ? bindInterval(left, site) : undefined);
  if (!interval) return undefined;
  const { zone } = site.scope.context;
  const time = bindExpression(after ? left : right, site);
  const count = name === "-" ? call(NEGATE, interval.count) : interval.count;
  const moved = addInterval(cast(time, TIMESTAMP, zone), interval.period, count, zone);
  // A date moved by whole days stays one, where every day is as long as the interval's.
  const staysDate =
    time.type.kind === "date" &&
    zone.isUniversal &&
    interval.period.micros % 86_400_000_000n === 0n &&
    interval.count.kind === "literal";
  return staysDate ? cast(moved, DATE, zone) : moved;
}
