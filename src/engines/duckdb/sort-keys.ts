import { isNotNull } from "../../plan/functions/logic.ts";
import { ascending, type Sort, type SortKey } from "../../plan/plan.ts";
import { nodesOf } from "../../plan/traverse.ts";

/**
 * Under a LIMIT, DuckDB 2.0 filters a scan by the first key of its best rows so far, also on the padded side of an
 * outer join. The partners of the skipped rows then come out padded, and sort first. A computed key gets no such filter.
 */
export function safeSortKeys({ input, keys }: Sort): readonly SortKey[] {
  const [first] = keys;
  if (!first?.nullsFirst) return keys;
  const pads = [...nodesOf(input)].some(
    (node) => node.kind === "join" && (node.type === "left" || node.type === "full"),
  );
  return pads ? [ascending(isNotNull(first.expr)), ...keys] : keys;
}
