// Runs a plan into new segments and delete files. They are durable on return, and belong to no table yet.
import { join } from "node:path";
import { sumOf } from "../base/collections.ts";
import type { Scratch } from "../base/scratch.ts";
import type { Session } from "../engines/duckdb/session.ts";
import { type ParquetFile, writeParquet } from "../engines/duckdb/write-parquet.ts";
import type { NamedColumn } from "../plan/bind/scope.ts";
import { type Column, call, type Expr, instant, integer, type Literal, newColumn } from "../plan/expr.ts";
import { floorTime, shiftTime, TO_MILLIS } from "../plan/functions/clock.ts";
import { computed, filter, kept, type Plan, project } from "../plan/plan.ts";
import { fixedMicros, MICROS, type Period, periodOfUnit, UTC } from "../plan/time.ts";
import { outputOf } from "../plan/traverse.ts";
import { BIGINT } from "../plan/types.ts";
import type { NewSegment } from "./catalog.ts";
import type { ObjectStore } from "./object-store.ts";
import { POSITION_FIELD, readSegments } from "./read-segments.ts";
import { gatherStatistics } from "./statistics/gather.ts";
import type { DeleteFile, Segment, SegmentFile, StoredColumn } from "./table.ts";

export interface Rows {
  /** Lowered. */
  readonly plan: Plan;
  readonly columns: readonly NamedColumn[];
  /** One segment for each period of this column. Without it, one segment takes every row. */
  readonly partition?: { readonly time: Column; readonly period: Period };
  readonly clusterBy?: readonly Column[];
}

export class SegmentWriter {
  constructor(
    private readonly store: ObjectStore,
    private readonly scratch: Scratch,
  ) {}

  writeSegments(session: Session, { plan, columns, partition, clusterBy = [] }: Rows): Promise<NewSegment[]> {
    // Fields are numbered because the engine takes `a` and `A` for one name. A column of only NULL needs none.
    const fields = columns.flatMap(({ column }, index) =>
      column.type.kind === "null" ? [] : [{ name: `f${index}`, column, type: column.type, index }],
    );
    const period = partition && atLeastAnHour(partition.period);
    const bucket = partition && period && computed("bucket", call(TO_MILLIS, floorTime(partition.time, period, UTC)));
    const rows = bucket ? project(plan, [...outputOf(plan).map(kept), bucket]) : plan;
    return this.scratch.using(async (directory) => {
      const files = await writeParquet(session, rows, fields, join(directory, "rows"), {
        partitionBy: bucket?.column,
        orderBy: clusterBy,
      });
      if (files.length === 0) return [];
      const paths = files.map((file) => file.path);
      const statistics = await gatherStatistics(
        session,
        paths,
        fields,
        sumOf(files, (file) => file.rows),
      );
      const keys = await this.store.adopt(paths);
      return files.map((file, place): NewSegment => {
        const stored: NewSegment["fields"][number][] = [];
        for (const [at, { name, type, index }] of fields.entries()) {
          stored[index] = { name, type, statistics: statistics[place]?.[at] as NonNullable<(typeof statistics)[0][0]> };
        }
        const interval = period && intervalOf(file, period);
        return {
          key: keys[place] as string,
          rows: file.rows,
          bytes: file.bytes,
          interval,
          clustered: clusterBy.length > 0,
          fields: stored,
        };
      });
    });
  }

  /** A delete file for the live rows of a segment whose `column` meets a condition, unless there are none. */
  writeDeleteFile(
    session: Session,
    segment: Segment,
    stored: StoredColumn,
    condition: (value: Column) => Expr,
  ): Promise<DeleteFile | undefined> {
    const [value, position] = [newColumn(stored.name, stored.type), newColumn(POSITION_FIELD, BIGINT)];
    const rows = readSegments(
      this.store,
      [segment],
      [
        { column: value, value: stored },
        { column: position, value: "position" },
      ],
    );
    return this.scratch.using(async (directory) => {
      const fields = [{ name: POSITION_FIELD, column: position }];
      const [file] = await writeParquet(session, filter(rows, condition(value)), fields, join(directory, "deletes"));
      const [key] = file ? await this.store.adopt([file.path]) : [];
      return file && key ? { key, rows: file.rows } : undefined;
    });
  }
}

/** Finer partitions would only make tiny files: a REPLACE can take part of a segment. */
function atLeastAnHour(period: Period): Period {
  return period.months === 0n && fixedMicros(period) < MICROS.HOUR ? periodOfUnit("HOUR") : period;
}

function intervalOf({ partition }: ParquetFile, period: Period): SegmentFile["interval"] {
  const start = Number(partition);
  const end = shiftTime(instant(start), period, integer(1), UTC) as Literal;
  return { start, end: Number(end.value) / 1000 };
}
