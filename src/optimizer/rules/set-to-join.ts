import { type Column, call, type Expr } from "../../plan/expr.ts";
import { factsAt } from "../../plan/facts.ts";
import { and, EQUAL, SAME } from "../../plan/functions/logic.ts";
import { aggregate, type Branch, join, type Plan } from "../../plan/plan.ts";
import { neverNull } from "../../plan/ranges.ts";
import type { Rule } from "../rule.ts";

/** EXCEPT is an anti join, and INTERSECT a semi join, of the distinct rows on the left, with NULL equal to NULL. */
export const setToJoin: Rule = {
  name: "set-to-join",
  rewrite(plan): Plan {
    if (plan.kind !== "set" || (plan.operator !== "except" && plan.operator !== "intersect")) return plan;
    const [first, ...others] = plan.branches as [Branch, ...Branch[]];
    let rows: Plan = aggregate(
      first.input,
      plan.columns.map((column, place) => ({ column, expr: first.columns[place] as Column })),
    );
    for (const { input, columns } of others) {
      const terms = plan.columns.map((column, place): Expr => {
        const other = columns[place] as Column;
        return call(neverNull(column, factsAt(rows)) || neverNull(other, factsAt(input)) ? EQUAL : SAME, column, other);
      });
      rows = join(plan.operator === "except" ? "anti" : "semi", rows, input, and(terms));
    }
    return rows;
  },
};
