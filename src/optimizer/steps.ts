// A plan as a graph of plain data, for those who draw it.
import type { Plan } from "../plan/plan.ts";
import { childrenOf, nodesOf } from "../plan/traverse.ts";
import { describeNode } from "./describe.ts";
import { rowsOf } from "./estimates/rows.ts";

export interface Step {
  readonly kind: Plan["kind"] | "split";
  /** As EXPLAIN words it. */
  readonly text: string;
  readonly estimatedRows: number;
  /** Places in the list of steps. Several steps may read a shared one. */
  readonly inputs: readonly number[];
  /** The half of a split join that it belongs to. */
  readonly half?: "hot" | "cold";
}

/** The first step gives the result. */
export function stepsOf(root: Plan): Step[] {
  const nodes = [...nodesOf(root)];
  const places = new Map(nodes.map((node, place) => [node, place]));
  const halves = new Map<Plan, Step["half"]>();
  return nodes.map((node) => {
    const half = node.kind === "join" && node.hint?.kind === "half" ? node.hint.rows : halves.get(node);
    for (const child of childrenOf(node)) halves.set(child, half);
    const inputs = node.kind === "shared" ? [node.definition.plan] : childrenOf(node);
    return {
      kind: node.kind === "set" && node.split ? "split" : node.kind,
      text: describeNode(node),
      estimatedRows: Math.round(rowsOf(node)),
      inputs: inputs.flatMap((input) => places.get(input) ?? []),
      half,
    };
  });
}
