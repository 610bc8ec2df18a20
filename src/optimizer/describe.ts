// A plan as lines of text, for EXPLAIN.
import { type Expr, isLiteral, type Literal } from "../plan/expr.ts";
import type { AggregateCall, Binding, Definition, Plan, SortKey } from "../plan/plan.ts";
import { calendarTime, MICROS } from "../plan/time.ts";
import { childrenOf } from "../plan/traverse.ts";
import { isTime, typeName } from "../plan/types.ts";
import { rowsOf } from "./estimates/rows.ts";

const MOST_LISTED = 12;

function list<Item>(items: readonly Item[], describe: (item: Item) => string): string {
  const more = items.length > MOST_LISTED ? `, and ${items.length - MOST_LISTED} more` : "";
  return items.slice(0, MOST_LISTED).map(describe).join(", ") + more;
}

function describeLiteral({ value, type }: Literal): string {
  if (value === null) return "NULL";
  if (isTime(type)) return `'${calendarTime(BigInt(value) * (type.kind === "date" ? MICROS.DAY : 1n)).toISO()}'`;
  return type.kind === "varchar" ? `'${String(value).slice(0, 60)}'` : String(value);
}

function describeExpr(expr: Expr): string {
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

function describeNode(plan: Plan): string {
  switch (plan.kind) {
    case "scan":
      return `Scan ${plan.relation.name}: ${list(plan.columns, ({ column }) => column.name)}`;
    case "read":
    case "values":
    case "shared":
      return plan.kind.replace(/./, (first) => first.toUpperCase());
    case "filter":
      return `Filter ${describeExpr(plan.predicate)}`;
    case "project":
      return `Project ${list(plan.items, describeBinding)}`;
    case "join":
      return `Join, ${plan.type}, on ${describeExpr(plan.condition)}`;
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
      return plan.operator.toUpperCase();
    case "unnest":
      return `Unnest ${describeExpr(plan.array)}`;
  }
}

/** A node a line, with its estimated rows, and its inputs and subqueries indented below it. */
export function describePlan(root: Plan): string[] {
  const lines: string[] = [];
  const definitions: Definition[] = [];
  function visit(plan: Plan, indent: string): void {
    const isNew = plan.kind === "shared" && !definitions.includes(plan.definition);
    if (isNew) definitions.push(plan.definition);
    const number = plan.kind === "shared" ? ` result ${definitions.indexOf(plan.definition) + 1}` : "";
    lines.push(`${indent}${describeNode(plan)}${number}  (~${Math.round(rowsOf(plan)).toLocaleString("en-US")} rows)`);
    for (const child of isNew ? [plan.definition.plan] : childrenOf(plan)) visit(child, `${indent}  `);
  }
  visit(root, "");
  return lines;
}
