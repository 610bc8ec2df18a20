import { call } from "../../plan/expr.ts";
import { primitive, typeOfFirst } from "../../plan/functions/entry.ts";
import { computed, kept, type Plan, project } from "../../plan/plan.ts";
import { outputOf } from "../../plan/traverse.ts";
import { hashingCost, indexingCost } from "../estimates/cost.ts";
import type { Rule } from "../rule.ts";

/** The same integer, of which the engine no longer knows the range. */
const UNBOUNDED = primitive("unbounded", typeOfFirst, "xor($0, 0::$T)");

/** Given keys of a known range the engine sets up a slot for each, which is a loss when few rows come to fill them. */
export const hashSparseKeys: Rule = {
  name: "hash-sparse-keys",
  rewrite(plan, _, judge): Plan {
    if (plan.kind !== "aggregate") return plan;
    const key = plan.keys.find(({ column }) => column.type.kind === "bigint" || column.type.kind === "code");
    const indexing = key ? indexingCost(plan) : Infinity;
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
    const hidden = computed(key.column.name, call(UNBOUNDED, key.expr));
    const grouped = { ...plan, keys: plan.keys.map((each) => (each === key ? hidden : each)) };
    return project(
      grouped,
      outputOf(plan).map((column) => (column === key.column ? { column, expr: hidden.column } : kept(column))),
    );
  },
};
