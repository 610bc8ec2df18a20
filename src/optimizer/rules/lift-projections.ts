import { definitionsOf, substituteIn } from "../../plan/columns.ts";
import type { Expr } from "../../plan/expr.ts";
import { factsAt, isNullWith, mayFail } from "../../plan/facts.ts";
import { type Join, type Plan, type Project, project } from "../../plan/plan.ts";
import { exprsOf, outputOf, outputSet } from "../../plan/traverse.ts";
import { canInline } from "../inlining.ts";
import type { Rule } from "../rule.ts";

/** Subqueries in FROM leave projections between joins. Merged upward, they let rules see one tree of joins. */
export const liftProjections: Rule = {
  name: "lift-projections",
  rewrite(plan): Plan {
    if (plan.kind === "join") return liftAboveJoin(plan, "left") ?? liftAboveJoin(plan, "right") ?? plan;
    if (plan.kind !== "project" && plan.kind !== "aggregate") return plan;
    const { input } = plan;
    if (input.kind !== "project" || (plan.kind === "aggregate" && plan.sets)) return plan;
    const definitions = definitionsOf(input.items);
    return canInline(exprsOf(plan), definitions) ? substituteIn({ ...plan, input: input.input }, definitions) : plan;
  },
};

function liftAboveJoin(plan: Join, side: "left" | "right"): Plan | undefined {
  const lifted = plan[side];
  if (lifted.kind !== "project" || !isWorthLifting(lifted)) return undefined;
  const definitions = definitionsOf(lifted.items);
  if (!canInline(outputOf(lifted), definitions)) return undefined;
  // Above an outer join, a constant or a COALESCE would fill in what the join had padded with NULL, or fail on it.
  const isPadded = plan.type === "full" || (plan.type === "left" && side === "right");
  const joined = substituteIn({ ...plan, [side]: lifted.input }, definitions);
  const suitsPadding = (expr: Expr): boolean =>
    isNullWith(expr, outputSet(lifted.input)) && !mayFail(expr, factsAt(joined));
  if (isPadded && !lifted.items.every(({ expr }) => suitsPadding(expr))) return undefined;
  return project(
    joined,
    outputOf(plan).map((column) => ({ column, expr: definitions.get(column) ?? column })),
  );
}

/** A computation on the rows of one table hides nothing, and is best left where it is. */
function isWorthLifting({ input, items }: Project): boolean {
  const rows = input.kind === "filter" ? input.input : input;
  return rows.kind === "join" || items.every(({ expr }) => expr.kind === "column");
}
