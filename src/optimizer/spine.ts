// The joins and filters directly below a node, through which rows and columns pass unchanged.
import type { Expr } from "../plan/expr.ts";
import type { Plan } from "../plan/plan.ts";
import { exprsOf, mapExprs, mapInputs } from "../plan/traverse.ts";

/** A plan whose rows reach the top of a tree of joins and filters. */
export interface Place {
  readonly plan: Plan;
  /** The joins and filters above it, from the top down. */
  readonly above: readonly Plan[];
  /** An outer join above it may add rows in which its columns are NULL. */
  readonly isPadded: boolean;
}

/** Every such place, the top included. The probed side of a semi or anti join gives no rows, so it is none. */
export function placesIn(top: Plan): Place[] {
  const places: Place[] = [{ plan: top, above: [], isPadded: false }];
  for (const { plan, above, isPadded } of places) {
    const add = (input: Plan, pads = false): number =>
      places.push({ plan: input, above: [...above, plan], isPadded: isPadded || pads });
    if (plan.kind === "filter") add(plan.input);
    if (plan.kind !== "join") continue;
    add(plan.left, plan.type === "full");
    if (plan.type !== "semi" && plan.type !== "anti") add(plan.right, plan.type !== "inner");
  }
  return places;
}

/** Whether a join lies above the place, and no filter of its own rows: that filter is the better place. */
export function isJoinInput({ above }: Place): boolean {
  return above.at(-1)?.kind === "join";
}

export function exprsAbove({ above }: Place): Expr[] {
  return above.flatMap(exprsOf);
}

/** The top of the tree with another plan in this place, and the expressions above it changed to suit. */
export function replaced({ plan, above }: Place, replacement: Plan, change = (expr: Expr): Expr => expr): Plan {
  let [old, current] = [plan, replacement];
  for (const parent of above.toReversed()) {
    current = mapExprs(
      mapInputs(parent, (input) => (input === old ? current : input)),
      change,
    );
    old = parent;
  }
  return current;
}
