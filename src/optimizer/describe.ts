// A plan as lines of text, for EXPLAIN.
import { type Expr, isLiteral, type Literal } from "../plan/expr.ts";
import type { AggregateCall, Binding, Definition, Join, JoinHint, Plan, SetOperation, SortKey } from "../plan/plan.ts";
import { calendarTime, MICROS } from "../plan/time.ts";
import { childrenOf, inputsOf } from "../plan/traverse.ts";
import { typeName } from "../plan/types.ts";
import { rowsOf } from "./estimates/rows.ts";

const MOST_LISTED = 12;

function list<Item>(items: readonly Item[], describe: (item: Item) => string): string {
  const more = items.length > MOST_LISTED ? `, and ${items.length - MOST_LISTED} more` : "";
  return items.slice(0, MOST_LISTED).map(describe).join(", ") + more;
}

function describeLiteral({ value, type }: Literal): string {
  if (value === null) return "NULL";
  if (type.kind === "date") return `'${calendarTime(BigInt(value) * MICROS.DAY).toISODate()}'`;
  if (type.kind === "timestamp") return `'${calendarTime(BigInt(value)).toISO()}'`;
  return type.kind === "varchar" ? `'${String(value).slice(0, 60)}'` : String(value);
}

export function describeExpr(expr: Expr): string {
  if (expr.kind === "column") return expr.name;
  if (expr.kind === "literal") return describeLiteral(expr);
  if (expr.kind === "subquery") {
    return typeof expr.form === "string"
      ? `${expr.form} subquery`
      : `(${list(expr.args, describeExpr)}) ${expr.form.name} ANY subquery`;
  }
  const { fn, args, type } = expr;
  if (/^(\W+|AND|OR)$/.test(fn.name)) return `(${args.map(describeExpr).join(` ${fn.name} `)})`;
  return `${fn.name}(${list(args, describeExpr)}${fn.name.endsWith("cast") ? ` AS ${typeName(type)}` : ""})`;
}

function describeBinding({ column, expr }: Binding): string {
  const value = describeExpr(expr);
  return value === column.name ? value : `${column.name} = ${value}`;
}

function describeCall({ fn, args, distinct, filter }: AggregateCall): string {
  const where = isLiteral(filter, true) ? "" : ` where ${describeExpr(filter)}`;
  return `${fn.name}(${distinct ? "distinct " : ""}${list(args, describeExpr)}${where})`;
}

function describeOrder(keys: readonly SortKey[]): string {
  return list(keys, ({ expr, descending }) => describeExpr(expr) + (descending ? " desc" : ""));
}

function describeMethod({ hint, exchange }: Join): string {
  if (!exchange) return hint ? `; ${describeHint(hint)}` : "";
  const saysMore = hint?.kind === "half" || hint?.kind === "skew" || hint?.kind === "unsplit";
  const algorithm = exchange.copied ? `broadcast of the ${exchange.copied} side` : "sort-merge";
  return `${saysMore ? `; ${describeHint(hint)}` : ""}; ${algorithm}: ${exchange.why}`;
}

function describeHint(hint: JoinHint): string {
  if (hint.kind === "half") return `the ${hint.rows} rows`;
  if (hint.kind === "skew") return "[skew] is not followed: rewrites are off";
  if (hint.kind === "unsplit") return `[skew] keeps the written order, and splits nothing: ${hint.reason}`;
  return `[${hint.kind}] keeps the written order${hint.kind === "unreorder" ? "" : ", and one process has no rows to move"}`;
}

function describeSplit({ key, values, origin }: NonNullable<SetOperation["split"]>): string {
  const source = origin === "hint" ? "the hint" : "statistics";
  return `UNION of a join split on ${key}; hot values, from ${source}: ${list(values, describeExpr)}`;
}

/** How rows reach an input of a join on a cluster, or of half of a split join, from the join down. */
function exchangesTo(plan: Plan, input: Plan): string[] {
  if (plan.kind !== "join" || !inputsOf(plan).includes(input)) return [];
  if (plan.exchange && !plan.exchange.copied) return ["Exchange SHUFFLE"];
  if (plan.exchange?.copied) return input === plan[plan.exchange.copied] ? ["Exchange BROADCAST"] : [];
  if (plan.hint?.kind !== "half") return [];
  const { rows, copied } = plan.hint;
  const exchange = rows === "cold" ? "SHUFFLE" : input === plan[copied] ? "BROADCAST" : "ROUND_ROBIN";
  return [`Exchange ${exchange}, local`, `SplitCastDataSink, ${rows} rows`];
}

const capitalized = (words: string): string => words.replace(/./, (first) => first.toUpperCase());

export function describeNode(plan: Plan): string {
  switch (plan.kind) {
    case "scan":
      return `Scan ${plan.relation.name}: ${list(plan.columns, ({ column }) => column.name)}`;
    case "read":
    case "values":
    case "shared":
      return capitalized(plan.kind);
    case "filter":
      return `Filter ${describeExpr(plan.predicate)}`;
    case "project":
      return `Project ${list(plan.items, describeBinding)}`;
    case "join":
      return `Join, ${plan.type}, on ${describeExpr(plan.condition)}${describeMethod(plan)}`;
    case "aggregate": {
      const sets = plan.sets ? `, in ${plan.sets.length} sets` : "";
      return `Aggregate ${list(plan.calls, describeCall) || "distinct"}${plan.keys.length > 0 ? ` by ${list(plan.keys, describeBinding)}` : ""}${sets}`;
    }
    case "window":
      return `Window ${list(plan.calls, (call) => `${describeCall(call)} over (${list(call.over.partitionBy, describeExpr)}; ${describeOrder(call.over.orderBy)})`)}`;
    case "sort":
      return `Sort by ${describeOrder(plan.keys)}`;
    case "limit":
      return `Limit ${plan.count ?? "all"}${plan.offset > 0n ? ` after ${plan.offset}` : ""}`;
    case "set":
      return plan.split ? describeSplit(plan.split) : capitalized(plan.operator);
    case "unnest":
      return `Unnest ${describeExpr(plan.array)}`;
  }
}

/** A node a line, with its estimated rows, and its inputs and subqueries indented below it. */
export function describePlan(root: Plan, showsExchanges = false): string[] {
  const lines: string[] = [];
  const definitions: Definition[] = [];
  function visit(plan: Plan, indent: string): void {
    const isNew = plan.kind === "shared" && !definitions.includes(plan.definition);
    if (isNew) definitions.push(plan.definition);
    const number = plan.kind === "shared" ? ` result ${definitions.indexOf(plan.definition) + 1}` : "";
    lines.push(`${indent}${describeNode(plan)}${number}  (~${Math.round(rowsOf(plan)).toLocaleString("en-US")} rows)`);
    for (const child of isNew ? [plan.definition.plan] : childrenOf(plan)) {
      const exchanges = showsExchanges ? exchangesTo(plan, child) : [];
      lines.push(...exchanges.map((line, depth) => indent + "  ".repeat(depth + 1) + line));
      visit(child, indent + "  ".repeat(exchanges.length + 1));
    }
  }
  visit(root, "");
  return lines;
}
