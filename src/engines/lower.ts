// Lowering: each scan of a relation becomes reads of the files and tables that hold its rows.
import { TRUE } from "../plan/expr.ts";
import type { Plan } from "../plan/plan.ts";
import { transform } from "../plan/traverse.ts";

export function lower(root: Plan): Plan {
  return transform(root, (plan, descend) => {
    if (plan.kind === "scan") return plan.relation.read(plan.columns, TRUE);
    if (plan.kind !== "filter" || plan.input.kind !== "scan") return descend(plan);
    return descend({ ...plan, input: plan.input.relation.read(plan.input.columns, plan.predicate) });
  });
}
