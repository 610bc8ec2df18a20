import type { Plan } from "../../plan/plan.ts";
import { costOfExpr } from "../estimates/cost.ts";
import { splitAggregate } from "../partial-aggregate.ts";
import type { Rule } from "../rule.ts";

/** Nanoseconds a row below which a key is not worth a second grouping. */
const CHEAP = 2;

/** Grouping by plain columns first lets a costly key be computed, or each grouping set be fed, once for each group. */
export const aggregateBeforeWork: Rule = {
  name: "aggregate-before-work",
  rewrite(plan, _, judge): Plan {
    if (plan.kind !== "aggregate" || plan.input.kind === "aggregate") return plan;
    if (!plan.sets && !plan.keys.some(({ expr }) => costOfExpr(expr) > CHEAP)) return plan;
    const split = splitAggregate(plan, { plan: plan.input, above: [], isPadded: false });
    const top = split?.kind === "project" ? split.input : split;
    // If every key went below as it was, the two groupings would be the same one.
    const savesWork = top?.kind === "aggregate" && (top.sets || top.keys.some(({ expr }) => costOfExpr(expr) > CHEAP));
    return split && savesWork ? judge.choose(plan, [split]) : plan;
  },
};
