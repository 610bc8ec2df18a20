import { argsOf, call, type Expr, instant, integer, isCallOf, isLiteral } from "../../plan/expr.ts";
import { ADD_MICROS, FLOOR_MICROS } from "../../plan/functions/clock.ts";
import { primitive } from "../../plan/functions/entry.ts";
import type { Plan } from "../../plan/plan.ts";
import { MICROS } from "../../plan/time.ts";
import { BIGINT } from "../../plan/types.ts";
import { NS } from "../estimates/cost.ts";
import { rowsOf } from "../estimates/rows.ts";
import { withKeyReplaced } from "../replace-key.ts";
import type { Rule } from "../rule.ts";

const DAY_NUMBER = primitive("day_number", BIGINT, "(CAST($0 AS DATE) - DATE '1970-01-01')", {
  spark: "bigint(unix_date(date($0)))",
  monotonic: (micros) => Math.floor(micros / Number(MICROS.DAY)),
});

function flooredToDay(key: Expr): Expr | undefined {
  const [time, step, origin] = isCallOf(key, FLOOR_MICROS) ? argsOf(key) : [];
  return step && origin && isLiteral(step, MICROS.DAY) && isLiteral(origin, 0n) ? time : undefined;
}

/** A day's number is quicker to compute than its first instant, and is a small integer that can index the groups. */
export const groupOnDays: Rule = {
  name: "group-on-days",
  rewrite(plan, _, judge): Plan {
    if (plan.kind !== "aggregate") return plan;
    for (const key of plan.keys) {
      const time = flooredToDay(key.expr);
      if (!time || !judge.pays(rowsOf(plan.input) * NS.key, rowsOf(plan) * NS.key)) continue;
      return withKeyReplaced(plan, key, call(DAY_NUMBER, time), (day) =>
        call(ADD_MICROS, instant(0), day, integer(MICROS.DAY)),
      );
    }
    return plan;
  },
};
