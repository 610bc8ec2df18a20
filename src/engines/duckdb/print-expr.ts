// Expressions as DuckDB's SQL.
import { type Call, type Column, type Expr, hasSubquery, isLiteral, type Subquery } from "../../plan/expr.ts";
import { EACH_VALUE } from "../../plan/functions/arrays.ts";
import { EQUAL } from "../../plan/functions/logic.ts";
import type { AggregateCall, FrameBound, Plan, SortKey, WindowCall } from "../../plan/plan.ts";
import { quoteLiteral, quoteType } from "./quote.ts";

/** What printing an expression needs from the printing of the plan around it. */
export interface Surroundings {
  name(column: Column): string;
  query(plan: Plan, columns: readonly Column[]): string;
}

const placeholder = /\$(\d+|\*|T)/g;

/** A longer argument is not pasted twice, or nested calls would double the SQL at each level. */
const LONGEST_REPEATED = 1500;

export function printExpr(expr: Expr, around: Surroundings): string {
  switch (expr.kind) {
    case "column":
      return expr === EACH_VALUE ? "element" : around.name(expr);
    case "literal":
      return quoteLiteral(expr);
    case "call":
      return printCall(expr, around);
    case "subquery":
      return printSubquery(expr, around);
  }
}

function printCall(call: Call, around: Surroundings): string {
  const template = typeof call.fn.duckdb === "string" ? call.fn.duckdb : call.fn.duckdb(call);
  const args = call.args.map((arg) => printExpr(arg, around));
  const fill = (): string =>
    template.replace(placeholder, (_, key: string) => {
      if (key === "T") return quoteType(call.type);
      return key === "*" ? args.join(", ") : (args[Number(key)] as string);
    });
  const long = args.findIndex((arg, index) => arg.length > LONGEST_REPEATED && template.split(`$${index}`).length > 2);
  if (long < 0 || hasSubquery(call)) return fill();
  const [value, name] = [args[long], `once${args[long]?.length}`];
  args[long] = name;
  return `list_transform([${value}], lambda ${name}: ${fill()})[1]`;
}

function printSubquery({ form, args, plan, results }: Subquery, around: Surroundings): string {
  const query = around.query(plan, results);
  if (form === "scalar") return `(${query})`;
  if (form === "exists") return `(EXISTS (${query}))`;
  return `((${printList(args, around)}) ${form === EQUAL ? "IN" : `${form.name} ANY`} (${query}))`;
}

export function printList(exprs: readonly Expr[], around: Surroundings): string {
  return exprs.map((expr) => printExpr(expr, around)).join(", ");
}

/** ` ORDER BY …`, or nothing. The engine refuses a bare constant as a key. */
export function printOrderBy(keys: readonly SortKey[], around: Surroundings): string {
  const printed = keys.map(({ expr, descending, nullsFirst }) => {
    const value = expr.kind === "literal" ? `COALESCE(${printExpr(expr, around)})` : printExpr(expr, around);
    return `${value}${descending ? " DESC" : ""} NULLS ${nullsFirst ? "FIRST" : "LAST"}`;
  });
  return keys.length > 0 ? ` ORDER BY ${printed.join(", ")}` : "";
}

export function printAggregateCall(
  { fn, args, distinct, filter, orderBy }: AggregateCall,
  around: Surroundings,
): string {
  const head = `${fn.duckdb}(${distinct ? "DISTINCT " : ""}${printList(args, around)}${printOrderBy(orderBy, around)})`;
  return isLiteral(filter, true) ? head : `${head} FILTER (WHERE ${printExpr(filter, around)})`;
}

export function printWindowCall(call: WindowCall, around: Surroundings): string {
  const { partitionBy, orderBy, frame } = call.over;
  const bound = (end: FrameBound): string =>
    `${"offset" in end ? `${printExpr(end.offset, around)} ` : ""}${end.kind.toUpperCase()}`;
  const clauses = [
    partitionBy.length > 0 ? `PARTITION BY ${printList(partitionBy, around)}` : "",
    printOrderBy(orderBy, around),
    frame ? ` ${frame.unit.toUpperCase()} BETWEEN ${bound(frame.start)} AND ${bound(frame.end)}` : "",
    frame?.excludesTies ? " EXCLUDE GROUP" : "",
  ];
  return `${printAggregateCall(call, around)} OVER (${clauses.join("").trim()})`;
}
