// Which segments to rewrite next.
import { groupBy } from "../base/collections.ts";
import { sameType, typeName } from "../plan/types.ts";
import { broughtBy } from "./appends.ts";
import { liveRows, type Segment, type Table } from "./table.ts";

const SMALL_ROWS = 1_000_000;
const SEGMENTS_A_MERGE = 16;

/**
 * Segments of one partition and of like size, so that a row is rewritten only a few times as its table grows, and with
 * the same field types, so that a merge converts nothing. Or else one segment whose deleted rows have become a burden.
 * Rows from before one of the versions in `fences` stay apart from those after it.
 */
export function segmentsToMerge(table: Table, fences: () => readonly number[]): Segment[] | undefined {
  const worn = table.segments.find((segment) => liveRows(segment) < segment.rows / 2);
  if (worn) return [worn];
  if (table.segments.length < SEGMENTS_A_MERGE) return undefined;
  const sizeOf = (segment: Segment): number => Math.floor(Math.log10(Math.max(100, liveRows(segment))) / 2);
  const olderTypes = ({ fields }: Segment): string[] =>
    table.columns.map(({ id, type }) => {
      const stored = fields[id]?.type ?? type;
      return sameType(stored, type) ? "" : typeName(stored);
    });
  const crowded = (segments: Segment[], keyOf: (segment: Segment) => string): Segment[][] =>
    [...groupBy(segments, keyOf).values()].filter((group) => group.length >= SEGMENTS_A_MERGE);
  const small = table.segments.filter((segment) => liveRows(segment) < SMALL_ROWS);
  const versions = fences();
  const eraOf = (segment: Segment): number => versions.filter((version) => version < broughtBy(segment).last).length;
  const tiers = crowded(small, (segment) =>
    [segment.interval?.start, segment.interval?.end, sizeOf(segment), eraOf(segment)].join(),
  );
  return tiers.flatMap((tier) => crowded(tier, (segment) => olderTypes(segment).join()))[0];
}
