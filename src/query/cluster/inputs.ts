// What a plan reads, and how that reaches the workers.
import { sumOf } from "../../base/collections.ts";
import { lower } from "../../engines/lower.ts";
import { widthOf } from "../../optimizer/cluster/exchanges.ts";
import { type Expr, TRUE } from "../../plan/expr.ts";
import type { Plan, Scan } from "../../plan/plan.ts";
import type { Source } from "../../plan/relation.ts";
import { inputsOf, nodesOf, outputOf } from "../../plan/traverse.ts";

export interface Input {
  readonly scan: Scan;
  /** Estimated, for the columns that are read, in the segments that a filter does not rule out. */
  readonly bytes: number;
}

export function inputsRead(root: Plan): Input[] {
  const nodes = [...nodesOf(root)];
  const filters = new Map<Plan | undefined, Expr>(
    nodes.flatMap((node) => (node.kind === "filter" ? [[inputsOf(node)[0], node.predicate] as const] : [])),
  );
  return nodes
    .filter((node) => node.kind === "scan")
    .map((scan) => {
      const { relation, columns } = scan;
      const rows = relation.readShared?.(columns, filters.get(scan) ?? TRUE).rows ?? relation.estimatedRows;
      return { scan, bytes: rows * widthOf(outputOf(scan)) };
    });
}

/** No less than the inputs of any rewritten form read once, and quick to compute. */
export function mostBytesRead(root: Plan): number {
  return sumOf(nodesOf(root), (node) =>
    node.kind === "scan" ? node.relation.estimatedRows * widthOf(outputOf(node)) : 0,
  );
}

/** Rows that only this server can read. They go to Spark with the query. */
export interface Traveller {
  readonly name: string;
  /** Lowered for the embedded engine. It yields the scan's columns. */
  readonly rows: Plan;
}

/** Stored tables become reads of their segments if `sharesStore`, and any other relation a read of a traveller. */
export function lowerForWorkers(root: Plan, sharesStore: boolean): { plan: Plan; travellers: Map<Source, Traveller> } {
  const travellers = new Map<Source, Traveller>();
  const plan = lower(root, ({ relation, columns }, wanted) => {
    if (sharesStore && relation.readShared) return relation.readShared(columns, wanted).plan;
    const source: Source = { kind: "table", path: [relation.name] };
    travellers.set(source, { name: relation.name, rows: relation.read(columns, wanted) });
    return { kind: "read", source, columns: columns.map(({ column }, place) => ({ column, field: `f${place}` })) };
  });
  return { plan, travellers };
}
