// How the rows of each join meet on a cluster: one side is copied to every worker, or both are shuffled and sorted.
import { minBy, sumOf } from "../../base/collections.ts";
import { outerColumns } from "../../plan/columns.ts";
import { joinKeys } from "../../plan/keys.ts";
import type { Exchange, Join, Plan } from "../../plan/plan.ts";
import { outputOf, transform } from "../../plan/traverse.ts";
import { isNested, type SqlType } from "../../plan/types.ts";
import { rowsOf } from "../estimates/rows.ts";

export interface Cluster {
  /** How many tasks run at once. */
  readonly workers: number;
  /** Statistics broadcast a side of up to this size. */
  readonly broadcastBytes: number;
  /** Not even a hint broadcasts a larger one. */
  readonly mostBroadcastBytes: number;
  /** For every join without a hint of its own. */
  readonly algorithm?: "broadcast" | "sortMerge";
}

/** Statistics keep no lengths, so text and arrays are taken to be short. */
export function widthOf(types: readonly { readonly type: SqlType }[]): number {
  return 8 + sumOf(types, ({ type }) => (isNested(type) ? 64 : type.kind === "varchar" ? 24 : 8));
}

export function bytesOf(plan: Plan): number {
  return rowsOf(plan) * widthOf(outputOf(plan));
}

export function describeBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${Number((bytes / 1024 ** power).toPrecision(3))} ${["bytes", "KB", "MB", "GB", "TB"][power]}`;
}

/** A side whose unmatched rows count cannot be copied: each copy would decide alone which of them have a match. */
const copiable = { inner: ["right", "left"], left: ["right"], semi: ["right"], anti: ["right"], full: [] } as const;

/** Nothing for a join without a key, which can be neither shuffled nor sorted. */
export function exchangeOf(join: Join, cluster: Cluster): Exchange | undefined {
  if (joinKeys(join).length === 0) return undefined;
  const { hint } = join;
  const smaller = minBy<"left" | "right">(copiable[join.type], (side) => bytesOf(join[side]));
  const broadcast = (copied: Exchange["copied"], asker: string): Exchange => {
    if (!copied) return { why: "neither side of a FULL join can be broadcast" };
    const bytes = bytesOf(join[copied]);
    if (bytes <= cluster.mostBroadcastBytes) return { copied, why: `${asker} asks for it` };
    return { why: `${asker} asks for a broadcast, but ~${describeBytes(bytes)} would not fit` };
  };
  if (hint?.kind === "broadcast") return broadcast("right", "the hint");
  if (hint?.kind === "shuffle" || hint?.kind === "bucket" || hint?.kind === "colocate")
    return { why: "the hint asks for a shuffle" };
  if (hint?.kind === "half" && hint.rows === "hot") return broadcast(hint.copied, "the split");
  if (cluster.algorithm === "broadcast") return broadcast(smaller, "sqlJoinAlgorithm");
  if (cluster.algorithm === "sortMerge") return { why: "sqlJoinAlgorithm asks for it" };
  if (!smaller) return broadcast(smaller, "");
  const bytes = bytesOf(join[smaller]);
  const fits = bytes <= Math.min(cluster.broadcastBytes, cluster.mostBroadcastBytes);
  return fits
    ? { copied: smaller, why: `it is ~${describeBytes(bytes)}` }
    : { why: `a broadcast would copy ~${describeBytes(bytes)}` };
}

/** A join that reads an enclosing query's columns is left to the engine, which takes it apart. */
export function withExchanges(root: Plan, cluster: Cluster): Plan {
  return transform(root, (node, descend) => {
    const plan = descend(node);
    if (plan.kind !== "join" || outerColumns(plan).size > 0) return plan;
    return { ...plan, exchange: exchangeOf(node as Join, cluster) };
  });
}
