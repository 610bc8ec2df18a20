// Which small segments to merge next.
import { groupBy } from "../base/collections.ts";
import { liveRows, type Segment, type Table } from "./table.ts";

const SMALL_ROWS = 1_000_000;
const SEGMENTS_A_MERGE = 16;

/** Segments of one partition and of like size, so that a row is rewritten only a few times as its table grows. */
export function segmentsToMerge(table: Table): Segment[] | undefined {
  if (table.segments.length < SEGMENTS_A_MERGE) return undefined;
  const tierOf = (segment: Segment): string =>
    `${segment.interval?.start} ${segment.interval?.end} ${Math.floor(Math.log10(Math.max(100, liveRows(segment))) / 2)}`;
  const small = table.segments.filter((segment) => liveRows(segment) < SMALL_ROWS);
  return [...groupBy(small, tierOf).values()].find((tier) => tier.length >= SEGMENTS_A_MERGE);
}
