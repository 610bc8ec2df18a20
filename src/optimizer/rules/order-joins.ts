import { minBy, partition } from "../../base/collections.ts";
import { columnsOf } from "../../plan/columns.ts";
import { type Expr, hasSubquery } from "../../plan/expr.ts";
import { factsBelow, mayFail } from "../../plan/facts.ts";
import { and, conjunctsOf } from "../../plan/functions/logic.ts";
import { joinKeys } from "../../plan/keys.ts";
import { filter, type Join, join, type Plan } from "../../plan/plan.ts";
import { outputSet } from "../../plan/traverse.ts";
import { rowsOf } from "../estimates/rows.ts";
import type { Rule } from "../rule.ts";

/** Beyond this, tables join in the order written, as far as conditions connect them. */
const MOST_COMPARED = 10;

const ordered = new WeakSet<Plan>();

/**
 * Inner joins are put in a plausible order, smallest result first, so that the other rules cost a plan like the one
 * that will run, and not the cross products of a FROM list. The engine still has the last word on the order.
 */
export const orderJoins: Rule = {
  name: "order-joins",
  rewrite(plan): Plan {
    if (!isMovable(plan) || ordered.has(plan)) return plan;
    const inputs: Plan[] = [];
    const terms: Expr[] = [];
    const gather = (node: Plan): void => {
      if (!isMovable(node)) inputs.push(node);
      else {
        gather(node.left);
        gather(node.right);
        terms.push(...conjunctsOf(node.condition));
      }
    };
    gather(plan);
    return inputs.length > 2 ? joinGreedily(inputs, terms) : plan;
  },
};

function isMovable(plan: Plan): plan is Join & { readonly type: "inner" } {
  return (
    plan.kind === "join" &&
    plan.type === "inner" &&
    !plan.hint &&
    !hasSubquery(plan.condition) &&
    !mayFail(plan.condition, factsBelow(plan))
  );
}

function joinGreedily(inputs: readonly Plan[], conditions: readonly Expr[]): Plan {
  let parts = inputs;
  let terms = conditions;
  const pair = (a: Plan, b: Plan): Join => {
    const isCovered = (term: Expr): boolean =>
      [...columnsOf(term)].every((column) => outputSet(a).has(column) || outputSet(b).has(column));
    return join("inner", a, b, and(terms.filter(isCovered)));
  };
  const isKeyed = (candidate: Join): boolean => joinKeys(candidate).length > 0;
  const pairsWith = (part: Plan, others: readonly Plan[]): Join[] =>
    others.map((other) => pair(part, other)).filter(isKeyed);
  const compares = inputs.length <= MOST_COMPARED;
  let candidates = compares ? parts.flatMap((part, place) => pairsWith(part, parts.slice(place + 1))) : [];

  while (parts.length > 1) {
    const [first, second] = parts as [Plan, Plan];
    const next = compares ? minBy(candidates, rowsOf) : undefined;
    const best = next ?? pair(first, parts.slice(1).find((other) => isKeyed(pair(first, other))) ?? second);
    const used = new Set(conjunctsOf(best.condition));
    const [gone, others] = partition(parts, (part) => part === best.left || part === best.right);
    ordered.add(best);
    terms = terms.filter((term) => !used.has(term));
    parts = [best, ...others];
    if (compares)
      candidates = [
        ...candidates.filter(({ left, right }) => !gone.includes(left) && !gone.includes(right)),
        ...pairsWith(best, others),
      ];
  }
  return filter(parts[0] as Plan, and(terms));
}
