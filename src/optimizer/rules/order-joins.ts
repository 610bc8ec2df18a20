import type { Plan } from "../../plan/plan.ts";
import { graphOf, isMovable } from "../join-graph.ts";
import { isOrderedJoin, joinInOrder } from "../join-order.ts";
import type { Rule } from "../rule.ts";

/**
 * Inner joins are put in a plausible order, so that the other rules cost a plan like the one that will run, and not
 * the cross products of a FROM list. The engine still has the last word on the order.
 */
export const orderJoins: Rule = {
  name: "order-joins",
  rewrite(plan): Plan {
    if (!isMovable(plan) || isOrderedJoin(plan)) return plan;
    const graph = graphOf(plan);
    return graph.inputs.length > 2 ? joinInOrder(graph) : plan;
  },
};
