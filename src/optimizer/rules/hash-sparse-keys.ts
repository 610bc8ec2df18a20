import { call } from "../../plan/expr.ts";
import { primitive, typeOfFirst } from "../../plan/functions/entry.ts";
import type { Plan } from "../../plan/plan.ts";
import { hashingCost, indexingCost } from "../estimates/cost.ts";
import { withKeyReplaced } from "../replace-key.ts";
import type { Rule } from "../rule.ts";

/** The same integer, of which the engine no longer knows the range. */
const UNBOUNDED = primitive("unbounded", typeOfFirst, "xor($0, 0::$T)", { spark: "$0" });

/** Given keys of a known range the engine sets up a slot for each, which is a loss when few rows come to fill them. */
export const hashSparseKeys: Rule = {
  name: "hash-sparse-keys",
  rewrite(plan, _, judge): Plan {
    if (plan.kind !== "aggregate") return plan;
    const key = plan.keys.find(({ column }) => column.type.kind === "bigint" || column.type.kind === "code");
    // The engine makes distinct rows first, if every call wants them, and then groups those like any others.
    const isTwoSteps = plan.calls.every(({ distinct }) => distinct);
    const last = isTwoSteps ? { ...plan, calls: plan.calls.map((each) => ({ ...each, distinct: false })) } : plan;
    const indexing = key ? indexingCost(last) : Infinity;
    if (
      !key ||
      indexing === Infinity ||
      !judge.pays(
        indexing,
        hashingCost(
          plan.input,
          plan.keys.map(({ expr }) => expr),
        ),
      )
    )
      return plan;
    return withKeyReplaced(plan, key, call(UNBOUNDED, key.expr), (same) => same);
  },
};
