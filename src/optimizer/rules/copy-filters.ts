import { updated } from "../../base/collections.ts";
import { substitute } from "../../plan/columns.ts";
import { type Column, type Expr, isCallOf } from "../../plan/expr.ts";
import { and, conjunctsOf, EQUAL, IN, mirrored } from "../../plan/functions/logic.ts";
import { sameExpr } from "../../plan/identity.ts";
import { joinKeys } from "../../plan/keys.ts";
import { filter, type Plan } from "../../plan/plan.ts";
import { inputsOf, outputSet } from "../../plan/traverse.ts";
import { sameType } from "../../plan/types.ts";
import type { Rule } from "../rule.ts";

/**
 * A test of a join key against constants holds for its partner too, so groups that would fail it need not be made.
 * Where nothing is grouped, the engine finds that out by itself.
 */
export const copyFilters: Rule = {
  name: "copy-filters",
  rewrite(plan): Plan {
    if (plan.kind !== "join" || plan.type === "full" || plan.hint) return plan;
    let { left, right } = plan;
    for (const { conjunct, own, other } of joinKeys(plan)) {
      if (!isCallOf(conjunct, EQUAL) || own.kind !== "column" || other.kind !== "column") continue;
      right = narrowed(right, other, left, own);
      if (plan.type === "inner" || plan.type === "semi") left = narrowed(left, own, right, other);
    }
    return updated(plan, { left, right });
  },
};

function narrowed(rows: Plan, key: Column, partner: Plan, partnerKey: Column): Plan {
  const path = pathOf(rows, key);
  if (!sameType(key.type, partnerKey.type) || !path.some(({ plan }) => plan.kind === "aggregate")) return rows;
  const known = testsAlong(path, key);
  const implied = testsAlong(pathOf(partner, partnerKey), key);
  return filter(rows, and(implied.filter((test) => !known.some((other) => sameExpr(other, test)))));
}

interface Step {
  readonly plan: Plan;
  readonly column: Column;
}

/** The nodes through which a column's values have come unchanged, from the top down. A padded NULL joins nothing. */
function pathOf(plan: Plan, column: Column): Step[] {
  const bindings = plan.kind === "project" ? plan.items : plan.kind === "aggregate" ? plan.keys : undefined;
  const source = bindings ? bindings.find((each) => each.column === column)?.expr : column;
  const inputs = plan.kind === "set" ? [] : inputsOf(plan);
  const input = source?.kind === "column" ? inputs.find((each) => outputSet(each).has(source)) : undefined;
  return input && source?.kind === "column" ? [{ plan, column }, ...pathOf(input, source)] : [];
}

/** The comparisons with constants that the values have passed, as tests of `subject`. */
function testsAlong(path: readonly Step[], subject: Column): Expr[] {
  return path.flatMap(({ plan, column }) => {
    const isConstantTest = (term: Expr): boolean =>
      term.kind === "call" &&
      (term.fn === IN || mirrored.has(term.fn)) &&
      term.args.includes(column) &&
      term.args.every((arg) => arg === column || arg.kind === "literal");
    const tests = plan.kind === "filter" ? conjunctsOf(plan.predicate).filter(isConstantTest) : [];
    return tests.map((test) => substitute(test, new Map([[column, subject]])));
  });
}
