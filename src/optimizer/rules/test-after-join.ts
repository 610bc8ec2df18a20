import { hasSubquery, isCallOf } from "../../plan/expr.ts";
import { and, conjunctsOf, EQUAL } from "../../plan/functions/logic.ts";
import { isUniqueOn, joinKeys } from "../../plan/keys.ts";
import { fence, filter, type Plan } from "../../plan/plan.ts";
import type { Rule } from "../rule.ts";

/** The engine joins by direct index only on one bare key. If a key is unique, the rest of ON can be tested afterwards. */
export const testAfterJoin: Rule = {
  name: "test-after-join",
  rewrite(plan, _, judge): Plan {
    if (plan.kind !== "join" || plan.type !== "inner" || plan.hint?.kind === "skew" || hasSubquery(plan.condition))
      return plan;
    const terms = conjunctsOf(plan.condition);
    if (terms.length < 2) return plan;
    const candidates = joinKeys(plan)
      .filter(
        ({ conjunct, own, other }) =>
          isCallOf(conjunct, EQUAL) && (isUniqueOn(plan.left, [own]) || isUniqueOn(plan.right, [other])),
      )
      .map(({ conjunct }) =>
        filter(fence({ ...plan, condition: conjunct }), and(terms.filter((term) => term !== conjunct))),
      );
    return judge.choose(plan, candidates);
  },
};
