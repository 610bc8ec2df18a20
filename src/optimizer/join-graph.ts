// A tree of inner joins as what it means: inputs and conditions, in no order.
import { groupBy } from "../base/collections.ts";
import { type Column, type Expr, hasSubquery } from "../plan/expr.ts";
import { factsBelow, mayFail } from "../plan/facts.ts";
import { conjunctsOf, EQUAL, operandsOf } from "../plan/functions/logic.ts";
import { sameExpr } from "../plan/identity.ts";
import type { Join, Plan } from "../plan/plan.ts";
import { outputSet } from "../plan/traverse.ts";
import { sameType } from "../plan/types.ts";

export interface JoinGraph {
  readonly inputs: readonly Plan[];
  readonly terms: readonly Expr[];
}

export function isMovable(plan: Plan): plan is Join & { readonly type: "inner" } {
  return (
    plan.kind === "join" &&
    plan.type === "inner" &&
    !plan.hint &&
    !hasSubquery(plan.condition) &&
    !mayFail(plan.condition, factsBelow(plan))
  );
}

export function graphOf(root: Plan): JoinGraph {
  const inputs: Plan[] = [];
  const terms: Expr[] = [];
  const gather = (node: Plan): void => {
    if (!isMovable(node)) inputs.push(node);
    else {
      gather(node.left);
      gather(node.right);
      terms.push(...conjunctsOf(node.condition));
    }
  };
  gather(root);
  return { inputs, terms };
}

/** The two columns of a term that equates columns of one type. */
export function equated(term: Expr): [Column, Column] | undefined {
  const [a, b] = operandsOf(term, EQUAL) ?? [];
  return a?.kind === "column" && b?.kind === "column" && sameType(a.type, b.type) ? [a, b] : undefined;
}

/** For each column, all those that the terms make equal to it. Only sets with one column from each of some inputs count. */
export function equalColumns({ inputs, terms }: JoinGraph): ReadonlyMap<Expr, readonly Column[]> {
  const classes = new Map<Expr, readonly Column[]>();
  for (const term of terms) {
    const members = [...new Set(equated(term)?.flatMap((column) => classes.get(column) ?? [column]))];
    for (const member of members) classes.set(member, members);
  }
  for (const members of new Set(classes.values())) {
    const owners = groupBy(members, (column) => inputs.find((input) => outputSet(input).has(column)));
    const isSpread = members.length > 1 && owners.size === members.length && !owners.has(undefined);
    if (!isSpread) for (const member of members) classes.delete(member);
  }
  return classes;
}

export function areEqualIn(graph: JoinGraph): (a: Expr, b: Expr) => boolean {
  const classes = equalColumns(graph);
  return (a, b) => classes.has(a) && classes.get(a) === classes.get(b);
}

/** Whether each of `terms` is sure to hold for the graph's rows. */
export function implies(graph: JoinGraph, terms: readonly Expr[]): boolean {
  const areEqual = areEqualIn(graph);
  return terms.every((term) => {
    const pair = equated(term);
    return (pair && areEqual(...pair)) || graph.terms.some((other) => sameExpr(other, term));
  });
}
