import { matchesAtMostOne } from "../../plan/keys.ts";
import type { Plan } from "../../plan/plan.ts";
import { outputOf } from "../../plan/traverse.ts";
import type { Rule } from "../rule.ts";

/** A left join keeps every left row. If nobody reads its right side, and it repeats no row that counts, it does nothing. */
export const dropIdleJoin: Rule = {
  name: "drop-idle-join",
  rewrite(plan, { columns, countsDuplicates }): Plan {
    if (plan.kind !== "join" || plan.type !== "left" || plan.hint) return plan;
    if (outputOf(plan.right).some((column) => columns.has(column))) return plan;
    return !countsDuplicates || matchesAtMostOne(plan.right, plan.condition) ? plan.left : plan;
  },
};
