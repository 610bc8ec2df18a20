import { substituteIn } from "../../plan/columns.ts";
import { type Column, newColumn } from "../../plan/expr.ts";
import { type Aggregate, type Branch, type Plan, type SetOperation, unionAll } from "../../plan/plan.ts";
import { outputOf, subqueriesOf } from "../../plan/traverse.ts";
import { isMergeable, mergeOf, merging } from "../partial-aggregate.ts";
import type { Rule } from "../rule.ts";

const fresh = ({ name, type }: Column): Column => newColumn(name, type);

/** Each branch of a UNION ALL is grouped by itself, on its own codes and before its own joins, and the groups merge. */
export const aggregateEachBranch: Rule = {
  name: "aggregate-each-branch",
  rewrite(plan, _, judge): Plan {
    if (plan.kind !== "aggregate" || plan.sets || !plan.calls.every(isMergeable) || subqueriesOf(plan).length > 0)
      return plan;
    const { input } = plan;
    if (
      input.kind !== "set" ||
      input.operator !== "union all" ||
      plan.keys.length === 0 ||
      grouped.has(input.columns[0] as Column)
    )
      return plan;
    const columns = outputOf(plan).map(fresh);
    for (const column of columns) grouped.add(column);
    const partials = unionAll(
      columns,
      input.branches.map((branch) => groupBranch(plan, input, branch)),
    );
    const keys = plan.keys.map(({ column }, place) => ({ column, expr: columns[place] as Column }));
    const merges = plan.calls.map((call, place) => mergeOf(call, columns[keys.length + place] as Column));
    return judge.choose(plan, [merging(plan, partials, keys, merges)]);
  },
};

/** The columns of unions that this rule made. */
const grouped = new WeakSet<Column>();

function groupBranch(plan: Aggregate, union: SetOperation, { input, columns }: Branch): Branch {
  const own = substituteIn(plan, new Map(union.columns.map((column, place) => [column, columns[place] as Column])));
  const renewed = <Item extends { column: Column }>(item: Item): Item => ({ ...item, column: fresh(item.column) });
  const partial: Aggregate = { ...own, input, keys: own.keys.map(renewed), calls: own.calls.map(renewed) };
  return { input: partial, columns: outputOf(partial) };
}
