// Lowering: each scan of a relation becomes reads of the files and tables that hold its rows.
import { memoized } from "../base/collections.ts";
import { TRUE } from "../plan/expr.ts";
import { type Definition, filter, type Plan } from "../plan/plan.ts";
import { mapChildren } from "../plan/traverse.ts";

export function lower(root: Plan): Plan {
  const lowerDefinition = memoized((definition: Definition): Definition => ({ plan: visit(definition.plan) }));
  function visit(plan: Plan): Plan {
    if (plan.kind === "scan") return plan.relation.read(plan.columns, TRUE);
    if (plan.kind === "shared") return { ...plan, definition: lowerDefinition(plan.definition) };
    if (plan.kind === "filter" && plan.input.kind === "scan") {
      const rows = plan.input.relation.read(plan.input.columns, plan.predicate);
      return mapChildren(filter(rows, plan.predicate), (child) => (child === rows ? child : visit(child)));
    }
    return mapChildren(plan, visit);
  }
  return visit(root);
}
