// One version of a stored table. Nothing here changes: a commit makes new objects.
import { sumOf } from "../base/collections.ts";
import type { SqlType } from "../plan/types.ts";
import type { FieldStatistics } from "./statistics/gather.ts";

export interface StoredColumn {
  readonly id: number;
  readonly name: string;
  readonly type: SqlType;
}

/** A column as one segment holds it. */
export interface Field {
  readonly name: string;
  readonly type: SqlType;
  readonly statistics: FieldStatistics;
}

/** A Parquet file of row positions, in a field named `position`, that every scan of its segment skips. */
export interface DeleteFile {
  readonly key: string;
  readonly rows: number;
}

/** A Parquet file of rows. */
export interface SegmentFile {
  readonly key: string;
  readonly rows: number;
  readonly bytes: number;
  /** The partition of time that it belongs to, in milliseconds; none under PARTITIONED BY ALL. */
  readonly interval?: { readonly start: number; readonly end: number };
  /** Its rows are in the order of a CLUSTERED BY. */
  readonly clustered: boolean;
}

export interface Segment extends SegmentFile {
  readonly id: number;
  /** The version that added it. */
  readonly added: number;
  /** By column id. A column without a field is NULL in this segment. */
  readonly fields: Readonly<Record<number, Field>>;
  readonly deletes: readonly DeleteFile[];
}

export interface Table {
  readonly id: number;
  readonly schema: string;
  readonly name: string;
  readonly columns: readonly StoredColumn[];
  /** In the order of their intervals, then of their age. */
  readonly segments: readonly Segment[];
  /** For whoever made the table, such as a lookup's tier and version. */
  readonly properties: Readonly<Record<string, string>>;
}

export interface TableName {
  readonly schema: string;
  readonly name: string;
}

export function tableKey({ schema, name }: TableName): string {
  return `${schema}/${name}`;
}

export function liveRows(segment: Segment): number {
  return segment.rows - sumOf(segment.deletes, (file) => file.rows);
}

export function filesOf(segment: Segment): string[] {
  return [segment.key, ...segment.deletes.map((file) => file.key)];
}

export function inScanOrder(segments: readonly Segment[]): Segment[] {
  const startOf = (segment: Segment): number => segment.interval?.start ?? Number.MIN_SAFE_INTEGER;
  return segments.toSorted((a, b) => startOf(a) - startOf(b) || a.id - b.id);
}
