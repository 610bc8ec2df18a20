// Lowering: each scan of a relation becomes reads of the files and tables that hold its rows.
import { type Expr, TRUE } from "../plan/expr.ts";
import type { Plan, Scan } from "../plan/plan.ts";
import { transform } from "../plan/traverse.ts";

const readHere = ({ relation, columns }: Scan, wanted: Expr): Plan => relation.read(columns, wanted);

export function lower(root: Plan, read: typeof readHere = readHere): Plan {
  return transform(root, (plan, descend) => {
    if (plan.kind === "scan") return read(plan, TRUE);
    if (plan.kind !== "filter" || plan.input.kind !== "scan") return descend(plan);
    return descend({ ...plan, input: read(plan.input, plan.predicate) });
  });
}
