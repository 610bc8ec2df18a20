import { partition } from "../../base/collections.ts";
import { mayFail } from "../../plan/facts.ts";
import { and, conjunctsOf } from "../../plan/functions/logic.ts";
import { type Filter, fence, filter } from "../../plan/plan.ts";
import { mayJoin } from "../faults.ts";

/** DuckDB moves a term that can fail below a join or an EXCEPT, onto rows that those would drop. A fence holds it. */
export function fenced(plan: Filter): Filter {
  if (plan.input.kind !== "join" && plan.input.kind !== "set") return plan;
  const [held, free] = partition(
    conjunctsOf(plan.predicate),
    (term) => !mayJoin(term) && mayFail(term, () => undefined),
  );
  return held.length > 0 ? { ...plan, input: fence(filter(plan.input, and(free))), predicate: and(held) } : plan;
}
