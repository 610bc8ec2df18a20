import { mayFail } from "../../plan/facts.ts";
import { conjunctsOf } from "../../plan/functions/logic.ts";
import type { Filter } from "../../plan/plan.ts";
import { mayJoin } from "../faults.ts";

/**
 * DuckDB moves a term that can fail below a join or an EXCEPT, onto rows that those would drop. A subquery between
 * them stops that, and over an anti join it takes an OFFSET too. This gives the subquery's tail, if one is needed.
 */
export function fenceFor({ input, predicate }: Filter): string | undefined {
  if (input.kind !== "join" && input.kind !== "set") return undefined;
  const failing = conjunctsOf(predicate).filter((term) => mayFail(term, () => undefined));
  if (failing.length === 0 || failing.some(mayJoin)) return undefined;
  return input.kind === "join" && input.type === "anti" ? " OFFSET 0" : "";
}
