import { definitionsOf, provides, substituteIn } from "../../plan/columns.ts";
import { hasSubquery } from "../../plan/expr.ts";
import { matchesAtMostOne } from "../../plan/keys.ts";
import type { Plan, Sort } from "../../plan/plan.ts";
import { exprsOf } from "../../plan/traverse.ts";
import type { Rule } from "../rule.ts";

/** A left join on a unique key neither adds nor drops rows, so the top rows can be chosen first, and only they joined. */
export const limitBeforeJoin: Rule = {
  name: "limit-before-join",
  rewrite(plan, _, judge): Plan {
    if (plan.kind !== "limit" || plan.count === undefined || plan.input.kind !== "sort") return plan;
    const sort = plan.input;
    const projection = sort.input.kind === "project" ? sort.input : undefined;
    const joined = projection?.input ?? sort.input;
    if (joined.kind !== "join" || joined.type !== "left" || !matchesAtMostOne(joined.right, joined.condition))
      return plan;
    const early: Sort = substituteIn({ ...sort, input: joined.left }, definitionsOf(projection?.items ?? []));
    if (!exprsOf(early).every((key) => provides(joined.left, key) && !hasSubquery(key))) return plan;
    const few: Plan = { ...joined, left: { ...plan, input: early } };
    return judge.choose(plan, [{ ...sort, input: projection ? { ...projection, input: few } : few }]);
  },
};
