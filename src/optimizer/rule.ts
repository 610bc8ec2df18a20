import type { Column } from "../plan/expr.ts";
import type { Plan } from "../plan/plan.ts";

/** What the rest of the query needs from a node. A rule may change anything else about it. */
export interface Demand {
  readonly columns: ReadonlySet<Column>;
  /** If not, rows that are equal in `columns` may be merged or repeated. */
  readonly countsDuplicates: boolean;
}

/** How rules that can lose decide. Tests force them, so that every one fires on small tables. */
export interface Judge {
  /** Whether a plan that costs `after` is worth having in place of one that costs `before`. */
  pays(before: number, after: number): boolean;
  /** The cheapest candidate if it pays, or else `current`. */
  choose(current: Plan, candidates: readonly Plan[]): Plan;
}

export interface Rule {
  readonly name: string;
  /** Gives the same object where the rule does not apply. */
  rewrite(plan: Plan, demand: Demand, judge: Judge): Plan;
}
