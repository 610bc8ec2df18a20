import { callWith, type Expr, integer, nullOf } from "../../plan/expr.ts";
import { COUNT } from "../../plan/functions/aggregates.ts";
import { WIDEN } from "../../plan/functions/cast.ts";
import { and, isNotNull, when } from "../../plan/functions/logic.ts";
import { isUniqueOn } from "../../plan/keys.ts";
import { type AggregateCall, type Plan, project } from "../../plan/plan.ts";
import { subqueriesOf } from "../../plan/traverse.ts";
import { sameType } from "../../plan/types.ts";
import type { Rule } from "../rule.ts";

/** Where the keys are already unique, every group is one row, and each call is a plain function of that row. */
export const dropIdleAggregate: Rule = {
  name: "drop-idle-aggregate",
  rewrite(plan): Plan {
    if (plan.kind !== "aggregate" || plan.sets || plan.keys.length === 0 || !plan.calls.every(({ fn }) => fn.merge))
      return plan;
    if (
      !isUniqueOn(
        plan.input,
        plan.keys.map(({ expr }) => expr),
      )
    )
      return plan;
    // DuckDB 2.0 gets some subqueries wrong inside the CASE that a call becomes.
    if (subqueriesOf(plan).length > 0) return plan;
    return project(plan.input, [
      ...plan.keys,
      ...plan.calls.map((call) => ({ column: call.column, expr: ofOneRow(call) })),
    ]);
  },
};

function ofOneRow({ fn, args, filter, column: { type } }: AggregateCall): Expr {
  if (fn === COUNT) return when(and([filter, ...args.map(isNotNull)]), integer(1), integer(0));
  const value = args[0] as Expr;
  return when(filter, sameType(value.type, type) ? value : callWith(WIDEN, [value], type), nullOf(type));
}
