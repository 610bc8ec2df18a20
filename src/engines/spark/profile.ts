import { groupBy } from "../../base/collections.ts";
import type { Operator } from "./protocol.ts";

const SHOWN = /Join|Exchange|Aggregate|Scan|Window$|Sort$|Union|Generate|TakeOrdered|CartesianProduct/;

/** The operators that ran, a line each, with the rows that they gave or shuffled. */
export function describeOperators(operators: readonly Operator[]): string[] {
  const children = groupBy(operators.slice(1), ({ parent }) => parent);
  const seen = new Set<number>();
  function describe({ name, id, metrics }: Operator, indent: string): string[] {
    if (seen.has(id)) return [];
    seen.add(id);
    const below = (deeper: string): string[] => (children.get(id) ?? []).flatMap((child) => describe(child, deeper));
    if (!SHOWN.test(name)) return below(indent);
    const { shuffleRecordsWritten: shuffled, numOutputRows: given } = metrics;
    const rows = (shuffled ?? given)?.value.toLocaleString("en-US");
    const count = rows === undefined ? "" : `  (${rows} rows${shuffled ? " shuffled" : ""})`;
    return [indent + name.trim() + count, ...below(`${indent}  `)];
  }
  return operators.slice(0, 1).flatMap((root) => describe(root, ""));
}
