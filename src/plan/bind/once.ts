// NULLIF, BETWEEN, CASE with a subject and others repeat an argument, so nesting them would double a plan at each level.
import { memoized, sumOf } from "../../base/collections.ts";
import { argsOf, type Column, callWith, type Expr, mapArgs } from "../expr.ts";
import { EACH_VALUE } from "../functions/arrays.ts";
import { type Lambda, parameterAt } from "../functions/lambda.ts";
import { keyOf } from "../identity.ts";
import type { Plan } from "../plan.ts";
import { exprsOf, inputsOf } from "../traverse.ts";
import type { BindContext } from "./scope.ts";

/** Up to this size an argument is simply repeated, which leaves it in plain sight of the rules. */
const LARGEST_REPEATED = 60;

const sizeOfTree = memoized(
  (expr: Expr): number => 1 + sumOf(argsOf(expr), sizeOf) + (expr.kind === "subquery" ? sizeOfPlan(expr.plan) : 0),
);
const sizeOfPlan = memoized(
  (plan: Plan): number => 1 + sumOf(exprsOf(plan), sizeOf) + sumOf(inputsOf(plan), sizeOfPlan),
);

function sizeOf(expr: Expr): number {
  return expr.kind === "column" || expr.kind === "literal" ? 1 : sizeOfTree(expr);
}

/** Calls are equal only if their primitive is one object, so a statement's equal lambdas are kept by their body. */
const lambdasOf = memoized((_: BindContext) => new Map<string, Lambda>());

/** `result`, which was made from `args`, in a form that holds each large one of them only once. */
export function withoutRepeats(result: Expr, args: readonly Expr[], context: BindContext): Expr {
  const repeated = repeatedIn(result, new Set(args.filter((arg) => sizeOf(arg) > LARGEST_REPEATED)));
  if (repeated.size === 0) return result;
  const passed = new Map<Expr, Column>();
  const close = (expr: Expr): Expr => {
    const isPassed = repeated.has(expr) || expr.kind === "subquery" || (expr.kind === "column" && expr !== EACH_VALUE);
    if (!isPassed) return mapArgs(expr, close);
    const parameter = passed.get(expr) ?? parameterAt(passed.size, expr.type);
    passed.set(expr, parameter);
    return parameter;
  };
  const body = close(result);
  const lambdas = lambdasOf(context);
  const lambda = lambdas.get(keyOf(body)) ?? {
    name: "let",
    returns: body.type,
    duckdb: "invoke($L, $*)",
    seesNulls: true,
    fails: "sometimes",
    parameters: [...passed.values()],
    body,
  };
  lambdas.set(keyOf(body), lambda);
  return callWith(lambda, [...passed.keys()]);
}

function repeatedIn(result: Expr, parts: ReadonlySet<Expr>): Set<Expr> {
  const seen = new Set<Expr>();
  const repeated = new Set<Expr>();
  const visit = (expr: Expr): void => {
    if (parts.has(expr)) (seen.has(expr) ? repeated : seen).add(expr);
    else argsOf(expr).forEach(visit);
  };
  if (parts.size > 0) visit(result);
  return repeated;
}
