import type { Column, Expr } from "../plan/expr.ts";
import { type Aggregate, type Binding, computed, kept, type Plan, project } from "../plan/plan.ts";
import { outputOf } from "../plan/traverse.ts";

/** Groups by `standIn`, which makes the same groups as `key`, and gets the key back from it once for each group. */
export function withKeyReplaced(
  plan: Aggregate,
  key: Binding,
  standIn: Expr,
  restore: (standIn: Column) => Expr,
): Plan {
  const replacement = computed(key.column.name, standIn);
  const grouped = { ...plan, keys: plan.keys.map((each) => (each === key ? replacement : each)) };
  return project(
    grouped,
    outputOf(plan).map((column) =>
      column === key.column ? { column, expr: restore(replacement.column) } : kept(column),
    ),
  );
}
