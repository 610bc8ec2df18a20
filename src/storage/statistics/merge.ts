// The statistics of a table's version, merged from those of its segments.
import { memoized, sumOf } from "../../base/collections.ts";
import { spanning } from "../../plan/ranges.ts";
import type { ColumnEstimates, ColumnFacts } from "../../plan/relation.ts";
import { sameType } from "../../plan/types.ts";
import type { Segment, StoredColumn, Table } from "../table.ts";
import { decodeBytes, distinctRows, distinctValues, mergeSketches, SAMPLE_ROWS, type Sketch } from "./sketch.ts";

export interface ColumnStatistics extends ColumnEstimates {
  readonly sketch: Sketch;
  readonly prose: number;
}

/** Deleting rows leaves these true. They are about stored values, so a field of another type tells nothing. */
export function factsOf(segments: readonly Segment[], column: StoredColumn): ColumnFacts {
  const fields = segments.flatMap(({ fields, rows }) => {
    const field = fields[column.id];
    return field ? [{ rows, type: field.type, ...field.statistics }] : [];
  });
  if (!fields.every(({ type }) => sameType(type, column.type))) return {};
  if (column.fill !== undefined && fields.length < segments.length) return {};
  const [only] = segments.length === 1 ? fields : [];
  return {
    range: spanning(fields.filter(({ nulls, rows }) => nulls < rows).map(({ range }) => range)),
    neverNull: fields.length === segments.length && fields.every(({ nulls }) => nulls === 0),
    unique: only !== undefined && only.nulls <= 1 && only.distinct + only.nulls === only.rows,
  };
}

const statisticsByColumn = memoized((table: Table) =>
  memoized((column: StoredColumn) => merge(table.segments, column)),
);

export function statisticsOf(table: Table, column: StoredColumn): ColumnStatistics {
  return statisticsByColumn(table)(column);
}

function merge(segments: readonly Segment[], { id, fill }: StoredColumn): ColumnStatistics {
  const rows = Math.max(
    1,
    sumOf(segments, (segment) => segment.rows),
  );
  const parts = segments.flatMap((segment) => segment.fields[id]?.statistics ?? []);
  const sketch = mergeSketches(parts.map((part) => new Uint32Array(decodeBytes(part.sketch))));
  const most = sumOf(parts, (part) => part.distinct);
  const least = parts.reduce((greatest, part) => Math.max(greatest, part.distinct), 0);
  const common = new Map<string, number>();
  for (const [value, count] of parts.flatMap((part) => part.common))
    common.set(value, (common.get(value) ?? 0) + count / rows);
  return {
    distinct: Math.min(most, Math.max(least, distinctValues(sketch))),
    nullShare:
      sumOf(segments, (segment) => segment.fields[id]?.statistics.nulls ?? (fill === undefined ? segment.rows : 0)) /
      rows,
    common: new Map([...common].sort(([, a], [, b]) => b - a).slice(0, 16)),
    sketch,
    prose: sumOf(parts, (part) => (part.prose ?? 0) * part.distinct) / Math.max(1, most),
  };
}

/** Makes an estimator of how many combinations of values some of the table's columns hold. */
export function jointDistinctOf(table: Table): (indexes: readonly number[]) => number {
  const share =
    SAMPLE_ROWS /
    Math.max(
      1,
      sumOf(table.segments, (segment) => segment.rows),
    );
  const sampleOf = memoized((column: StoredColumn) =>
    table.segments.flatMap(({ fields, rows }) => {
      const hashes = new Uint16Array(
        decodeBytes((fields[column.id] ?? Object.values(fields)[0])?.statistics.sample ?? ""),
      );
      if (!fields[column.id]) hashes.fill(0);
      return [...hashes.subarray(0, Math.round(rows * share))];
    }),
  );
  const known = new Map<string, number>();
  return (indexes) => {
    const key = indexes.toSorted().join();
    const estimate =
      known.get(key) ?? distinctRows(indexes.map((index) => sampleOf(table.columns[index] as StoredColumn)));
    known.set(key, estimate);
    return estimate;
  };
}
