// Expressions as DuckDB's SQL.
import { present } from "../../base/errors.ts";
import { columnsOf } from "../../plan/columns.ts";
import { type Call, type Column, type Expr, isLiteral, type Subquery } from "../../plan/expr.ts";
import { ARRAY, EACH_VALUE } from "../../plan/functions/arrays.ts";
import { isLambda, type Lambda } from "../../plan/functions/lambda.ts";
import { EQUAL, IN } from "../../plan/functions/logic.ts";
import type { AggregateCall, FrameBound, Plan, SortKey, WindowCall } from "../../plan/plan.ts";
import { quoteList, quoteLiteral, quoteType } from "./quote.ts";

/** What printing an expression needs from the printing of the plan around it. */
export interface Surroundings {
  name(column: Column): string;
  query(plan: Plan, columns: readonly Column[]): string;
  /** The engine takes no subquery there. */
  readonly insideLambda?: boolean;
}

const placeholder = /\$(\d+|[*TL])/g;

/** A longer argument is not pasted twice: the engine would compute it twice, and nested calls would double the SQL. */
const LONGEST_REPEATED = 100;

/** The engine plans each item of a list on its own, so from this length constants go as one string. */
const LONG_LIST = 1000;

export function printExpr(expr: Expr, around: Surroundings): string {
  switch (expr.kind) {
    case "column":
      return expr === EACH_VALUE ? "element" : around.name(expr);
    case "literal":
      return quoteLiteral(expr);
    case "call":
      return printLongList(expr, around) ?? printCall(expr, around);
    case "subquery":
      return printSubquery(expr, around);
  }
}

function printCall(call: Call, around: Surroundings): string {
  const { fn } = call;
  const template = typeof fn.duckdb === "string" ? fn.duckdb : fn.duckdb(call);
  const fill = (args: readonly string[]): string =>
    template.replace(placeholder, (_, key: string) => {
      if (key === "T") return quoteType(call.type);
      if (key === "L" && isLambda(fn)) return printLambda(fn, around);
      return key === "*" ? args.join(", ") : present(args[Number(key)]);
    });
  const args = call.args.map((arg) => printExpr(arg, around));
  if (!repeatsLongArgument(template, args)) return fill(args);
  // Constants stay in place, where the engine can prepare for them.
  const isPassed = (index: number): boolean => call.args[index]?.kind !== "literal";
  const passed = [...args.keys()].filter(isPassed);
  if (passed.length === 0) return fill(args);
  const body = fill(args.map((arg, index) => (isPassed(index) ? `once${index}` : arg)));
  return `invoke(lambda ${passed.map((index) => `once${index}`)}: ${body}, ${passed.map((index) => args[index])})`;
}

function repeatsLongArgument(template: string, args: readonly string[]): boolean {
  if (args.every((arg) => arg.length <= LONGEST_REPEATED)) return false;
  const long = Array.from(template.matchAll(placeholder), ([, key]) => Number(key)).filter(
    (index) => (args[index]?.length ?? 0) > LONGEST_REPEATED,
  );
  return new Set(long).size < long.length;
}

function printLambda({ parameters, body }: Lambda, around: Surroundings): string {
  const inside: Surroundings = {
    name: (column) => around.name(column),
    query: (plan, columns) => around.query(plan, columns),
    insideLambda: true,
  };
  return `lambda ${printList(parameters, around)}: ${printExpr(body, inside)}`;
}

function printLongList({ fn, args }: Call, around: Surroundings): string | undefined {
  if (args.length < LONG_LIST) return undefined;
  if (fn === ARRAY) return quoteList(args);
  const value = present(args[0]);
  if (fn !== IN || around.insideLambda || columnsOf(value).has(EACH_VALUE)) return undefined;
  const list = quoteList(args.slice(1));
  return list && `(${printExpr(value, around)} IN (SELECT unnest(${list})))`;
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
