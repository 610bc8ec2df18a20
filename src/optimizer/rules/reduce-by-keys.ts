import { definitionsOf, outerColumns, provides, substitute } from "../../plan/columns.ts";
import { type Column, type Expr, isCallOf } from "../../plan/expr.ts";
import { isSafeOn, planMayFail } from "../../plan/facts.ts";
import { EQUAL, equal } from "../../plan/functions/logic.ts";
import { instantiate } from "../../plan/identity.ts";
import { isUniqueOn, joinKeys } from "../../plan/keys.ts";
import { aggregate, type Join, join, kept, type Plan } from "../../plan/plan.ts";
import { nodesOf } from "../../plan/traverse.ts";
import type { Rule } from "../rule.ts";
import { placesIn } from "../spine.ts";

/** The join inputs that this rule made. */
const reduced = new WeakSet<Plan>();

/** Groups that will find no partner need not be computed: the other side's keys filter the rows before they are grouped. */
export const reduceByKeys: Rule = {
  name: "reduce-by-keys",
  rewrite(plan, _, judge): Plan {
    if (plan.kind !== "join" || plan.type === "full" || reduced.has(plan.left) || reduced.has(plan.right)) return plan;
    const candidates: Join[] = [];
    for (const { own, other } of joinKeys(plan).filter(({ conjunct }) => isCallOf(conjunct, EQUAL))) {
      for (const right of reductions(plan.right, other, plan.left, own)) candidates.push({ ...plan, right });
      if (plan.type !== "inner" && plan.type !== "semi") continue;
      for (const left of reductions(plan.left, own, plan.right, other)) candidates.push({ ...plan, left });
    }
    return judge.choose(plan, candidates);
  },
};

/** Each plan below `partner` that yields `partnerKey` has all of its values, and may be much cheaper to compute again. */
function reductions(grouped: Plan, key: Expr, partner: Plan, partnerKey: Expr): Plan[] {
  const rebuild = groupingUnder(grouped, key);
  if (!rebuild || partnerKey.kind !== "column") return [];
  const sources = placesIn(partner).filter(
    ({ plan }) => provides(plan, partnerKey) && plan.kind !== "scan" && isRepeatable(plan),
  );
  return sources.map(({ plan }) => {
    const copy = instantiate(plan);
    const wanted = copy.renamed(partnerKey);
    const keys = isUniqueOn(copy.plan, [wanted]) ? copy.plan : aggregate(copy.plan, [kept(wanted)]);
    const result = rebuild(keys, wanted);
    reduced.add(result).add(keys);
    return result;
  });
}

/** If `key` is a grouping key below filters and projections: how to keep only the rows whose key is among some. */
function groupingUnder(plan: Plan, key: Expr): ((keys: Plan, wanted: Column) => Plan) | undefined {
  if (plan.kind === "filter" || plan.kind === "project") {
    const below = groupingUnder(plan.input, plan.kind === "project" ? substitute(key, definitionsOf(plan.items)) : key);
    return below && ((keys, wanted) => ({ ...plan, input: below(keys, wanted) }));
  }
  if (plan.kind !== "aggregate" || plan.sets) return undefined;
  const expr = plan.keys.find(({ column }) => column === key)?.expr;
  if (!expr || !isSafeOn(plan.input, expr)) return undefined;
  return (keys, wanted) => ({ ...plan, input: join("inner", plan.input, keys, equal(expr, wanted)) });
}

/** A second run must give the same rows, which a LIMIT or a sum of doubles need not. */
function isRepeatable(plan: Plan): boolean {
  const isPlain = ({ kind }: Plan): boolean =>
    kind === "scan" || kind === "filter" || kind === "project" || kind === "join";
  return outerColumns(plan).size === 0 && [...nodesOf(plan)].every(isPlain) && !planMayFail(plan);
}
