// The order of rows in the hot copy. A scan skips each block whose range of times a query does not want.
import { sumOf } from "../../base/collections.ts";
import { TIME_COLUMN } from "../../plan/relation.ts";
import { isTime } from "../../plan/types.ts";
import { factsOf } from "../statistics/merge.ts";
import { liveRows, type Segment, type Table } from "../table.ts";
import { hotNames } from "./state.ts";

/** A slice spans a few of the engine's blocks, and within it rows keep their stored order and so their clustered keys. */
const ROWS_A_SLICE = 200_000;
const LEAST_SLICES = 5;
/** Thinner slices would skip little more, and would scatter the rows of one key. */
const MOST_SLICES = 24;

/** Sort keys that come before the stored order: `__time`, or in a large table without one, slices of its first time. */
export function rowOrder(table: Table, segments: readonly Segment[]): string[] {
  if (segments.some(({ clustered }) => clustered)) return [];
  const times = table.columns.flatMap((column) => {
    const range = isTime(column.type) ? factsOf(segments, column).range : undefined;
    return range && range.min < range.max ? [{ column, range }] : [];
  });
  const [first] = times;
  if (!first) return [];
  const time = times.find(({ column }) => column.name === TIME_COLUMN);
  if (time) return [hotNames.values(time.column.id)];
  const slices = Math.min(Math.floor(sumOf(segments, liveRows) / ROWS_A_SLICE), MOST_SLICES);
  if (slices < LEAST_SLICES) return [];
  const { column, range } = first;
  const value = hotNames.values(column.id);
  const number = column.type.kind === "date" ? `(${value} - DATE '1970-01-01')` : `epoch_us(${value})`;
  return [`floor((${number}::DOUBLE - (${range.min})) / ${(range.max - range.min) / slices})`];
}
