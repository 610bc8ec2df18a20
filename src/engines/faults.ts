// What the engines have in common about expressions that fail on some row.
import type { Expr } from "../plan/expr.ts";
import { mirrored } from "../plan/functions/logic.ts";

/** A comparison of columns may be a join's condition, and so must stay free to move, even if it can fail. */
export function mayJoin(term: Expr): boolean {
  return term.kind === "call" && mirrored.has(term.fn) && term.args.every((side) => side.kind !== "literal");
}

/** What a row can do wrong, in the same words whichever engine met it. */
export const rowFaults = {
  divisionByZero: "Division by zero; SAFE_DIVIDE gives NULL instead",
  manyRows: "A subquery used as a value gave more than one row",
  timeOutOfRange: "A time is outside the range of TIMESTAMP",
  numberTooLarge: "A number is too large for its type or its use; to compute with it, CAST it AS DOUBLE first",
  likeEndsInEscape: "A LIKE pattern ends with its escape character",
} as const;
