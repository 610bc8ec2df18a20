import { mapKeeping, updated } from "../../base/collections.ts";
import { argsOf, type Expr, isCallOf, literal, mapArgs } from "../../plan/expr.ts";
import { factsBelow, mayFail } from "../../plan/facts.ts";
import { COUNT } from "../../plan/functions/aggregates.ts";
import { AND, and, conjunctsOf, disjunctsOf, OR, or } from "../../plan/functions/logic.ts";
import { keyOf } from "../../plan/identity.ts";
import type { Plan } from "../../plan/plan.ts";
import { type FactsOf, neverNull, rangeOf, verdictOf } from "../../plan/ranges.ts";
import { mapExprs } from "../../plan/traverse.ts";
import { BOOLEAN } from "../../plan/types.ts";
import type { Rule } from "../rule.ts";

const simplified = new WeakSet<Plan>();

/** What the stored ranges settle is a constant: a test that every row passes, or the day of rows that lie in one day. */
export const simplify: Rule = {
  name: "simplify",
  rewrite(plan): Plan {
    if (simplified.has(plan) || plan.kind === "values") return plan;
    // Ranges could settle the very equation that the join is to be split on.
    if (plan.kind === "join" && plan.hint?.kind === "skew") return plan;
    const facts = factsBelow(plan);
    let result = mapExprs(plan, (expr) => simplifyExpr(expr, facts));
    if (result.kind === "aggregate") {
      const calls = mapKeeping(result.calls, (call) => {
        const countsEveryRow =
          call.fn === COUNT && !call.distinct && call.args.some((arg) => arg.kind !== "call" && neverNull(arg, facts));
        return countsEveryRow ? { ...call, args: [] } : call;
      });
      result = updated(result, { calls });
    }
    simplified.add(result);
    return result;
  },
};

function simplifyExpr(expr: Expr, facts: FactsOf): Expr {
  const rebuilt = mapArgs(expr, (arg) => simplifyExpr(arg, facts));
  if (rebuilt.kind !== "call") return rebuilt;
  if (isCallOf(rebuilt, AND) || isCallOf(rebuilt, OR)) {
    const hasConstant = rebuilt.args.some((arg) => arg.kind === "literal" && arg.value !== null);
    if (hasConstant) return (rebuilt.fn === AND ? and : or)(rebuilt.args);
    return rebuilt.fn === OR ? factored(rebuilt, facts) : rebuilt;
  }
  const { type } = rebuilt;
  const verdict = type.kind === "boolean" ? verdictOf(rebuilt, facts) : undefined;
  const range = rebuilt.fn.grain && type.kind !== "decimal" ? rangeOf(rebuilt, facts) : undefined;
  const constant =
    verdict !== undefined
      ? literal(verdict, BOOLEAN)
      : range && range.min === range.max
        ? literal(BigInt(range.min), type)
        : undefined;
  return constant && neverNull(rebuilt, facts) && !mayFail(rebuilt, facts) ? constant : rebuilt;
}

/** `(a AND b) OR (a AND c)` is `a AND (b OR c)`, which lays bare a join key that every branch repeats. */
function factored(disjunction: Expr, facts: FactsOf): Expr {
  if (!argsOf(disjunction).some((arg) => isCallOf(arg, AND))) return disjunction;
  const branches = disjunctsOf(disjunction).map(conjunctsOf);
  const common = (branches[0] ?? []).filter(
    (term) => branches.every((terms) => terms.some((other) => keyOf(other) === keyOf(term))) && !mayFail(term, facts),
  );
  if (common.length === 0) return disjunction;
  const taken = new Set(common.map(keyOf));
  return and([...common, or(branches.map((terms) => and(terms.filter((term) => !taken.has(keyOf(term))))))]);
}
