import type { Join, Plan } from "../../plan/plan.ts";
import { costOf } from "../estimates/cost.ts";
import type { Judge, Rule } from "../rule.ts";
import { detectedSkew, type SkewSettings } from "../skew/hot-values.ts";
import { splitJoin } from "../skew/split.ts";

/** The embedded engine's threads share one hash table and take rows as they come, so to a key they are one worker. */
const WORKERS = 1;

/**
 * A shuffle sends all the rows of one key to one worker, for which the others then wait. So the rows of the hot keys
 * are joined apart, wherever they lie, to a copy of their few partners. A hint demands it; otherwise the costs decide.
 */
export const splitSkewedJoins = (settings: SkewSettings): Rule => ({
  name: "split-skewed-joins",
  rewrite(plan, _, judge): Plan {
    if (plan.kind !== "join") return plan;
    if (plan.hint?.kind === "skew") {
      const split = splitJoin(plan, plan.hint);
      return typeof split === "string" ? { ...plan, hint: { kind: "unsplit", reason: split } } : split;
    }
    const found = !plan.hint && settings.enabled && settings.detects && detectedSkew(plan, settings);
    if (!found || !splittingPays(plan, found.share, judge)) return plan;
    const split = splitJoin(plan, found.hot);
    return typeof split === "string" ? plan : split;
  },
});

/** Whole, a join lasts as long as the worker with the hot rows. Split, it is even, but reads each input again. */
function splittingPays(join: Join, hotShare: number, judge: Judge): boolean {
  const reading = costOf(join.left) + costOf(join.right);
  const joining = costOf(join) - reading;
  const whole = reading / WORKERS + joining * (hotShare + (1 - hotShare) / WORKERS);
  return judge.pays(whole, (2 * reading + joining) / WORKERS);
}
