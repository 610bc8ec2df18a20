import { mayFail } from "../../plan/facts.ts";
import { conjunctsOf, mirrored } from "../../plan/functions/logic.ts";
import type { Filter } from "../../plan/plan.ts";

/**
 * DuckDB moves a term that can fail below a join or an EXCEPT, onto rows that those would drop. A subquery between
 * them stops that, and over an anti join it takes an OFFSET too. This gives the subquery's tail, if one is needed.
 */
export function fenceFor({ input, predicate }: Filter): string | undefined {
  if (input.kind !== "join" && input.kind !== "set") return undefined;
  const failing = conjunctsOf(predicate).filter((term) => mayFail(term, () => undefined));
  // A comparison of columns may be a join's condition, and so must stay free to move.
  const mayJoin = failing.some(
    (term) => term.kind === "call" && mirrored.has(term.fn) && term.args.every((side) => side.kind !== "literal"),
  );
  if (failing.length === 0 || mayJoin) return undefined;
  return input.kind === "join" && input.type === "anti" ? " OFFSET 0" : "";
}
