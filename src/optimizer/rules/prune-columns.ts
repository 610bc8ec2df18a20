import { updated } from "../../base/collections.ts";
import type { Column } from "../../plan/expr.ts";
import type { Plan, SetOperation, Values } from "../../plan/plan.ts";
import type { Rule } from "../rule.ts";

/** What nobody reads is not computed. Estimates and the other rules then see only what matters. */
export const pruneColumns: Rule = {
  name: "prune-columns",
  rewrite(plan, { columns: needed }): Plan {
    const only = <Item extends { column: Column }>(items: readonly Item[]): readonly Item[] =>
      items.every(({ column }) => needed.has(column)) ? items : items.filter(({ column }) => needed.has(column));
    switch (plan.kind) {
      case "scan":
        return updated(plan, { columns: only(plan.columns) });
      case "shared":
        return updated(plan, { columns: only(plan.columns) });
      case "project": {
        const items = only(plan.items);
        return items.every(({ column, expr }) => column === expr) ? plan.input : updated(plan, { items });
      }
      case "aggregate":
        return updated(plan, { calls: only(plan.calls) });
      case "window": {
        const calls = only(plan.calls);
        return calls.length === 0 ? plan.input : updated(plan, { calls });
      }
      case "values":
      case "set":
        return prunePlaces(plan, needed);
      default:
        return plan;
    }
  },
};

function prunePlaces(plan: Values | SetOperation, needed: ReadonlySet<Column>): Plan {
  // EXCEPT and INTERSECT compare every column, whether or not it is read afterwards.
  if (plan.columns.every((column) => needed.has(column)) || (plan.kind === "set" && plan.operator !== "union all"))
    return plan;
  const only = <Item>(items: readonly Item[]): Item[] =>
    items.filter((_, place) => needed.has(plan.columns[place] as Column));
  const columns = only(plan.columns);
  if (plan.kind === "values") return { ...plan, columns, rows: plan.rows.map(only) };
  return { ...plan, columns, branches: plan.branches.map((branch) => ({ ...branch, columns: only(branch.columns) })) };
}
