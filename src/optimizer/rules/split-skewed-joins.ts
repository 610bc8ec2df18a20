import type { Plan } from "../../plan/plan.ts";
import type { Cluster } from "../cluster/exchanges.ts";
import type { Rule } from "../rule.ts";
import { type SkewSettings, unhintedSkew } from "../skew/hot-values.ts";
import { splitJoin } from "../skew/split.ts";

/**
 * A shuffle sends all the rows of one key to one worker, for which the others then wait. So the rows of the hot keys
 * are joined apart, wherever they lie, to a copy of their few partners. A hint demands it; otherwise the costs decide.
 */
export const splitSkewedJoins = (settings: SkewSettings, cluster?: Cluster): Rule => ({
  name: "split-skewed-joins",
  rewrite(plan, _, judge): Plan {
    if (plan.kind !== "join") return plan;
    if (plan.hint?.kind === "skew") {
      const split = splitJoin(plan, plan.hint, cluster);
      return typeof split === "string" ? { ...plan, hint: { kind: "unsplit", reason: split } } : split;
    }
    // The embedded engine's threads share one hash table and take rows as they come, so there a split gains nothing.
    const mayPay = cluster !== undefined || judge.pays(1, 1);
    const hot = mayPay && unhintedSkew(plan, settings);
    const split = hot && splitJoin(plan, hot, cluster);
    return split && typeof split !== "string" ? judge.choose(plan, [split]) : plan;
  },
});
