// Changes to tables. Files are made durable first, then one commit makes them visible; a table's writers take turns.
import { sumOf } from "../base/collections.ts";
import { Turns } from "../base/turns.ts";
import { Worker } from "../base/worker.ts";
import type { Engine } from "../engines/duckdb/engine.ts";
import type { Session } from "../engines/duckdb/session.ts";
import { type Column, type Expr, newColumn } from "../plan/expr.ts";
import { verdictOf } from "../plan/ranges.ts";
import { TIME_COLUMN } from "../plan/relation.ts";
import type { Change, NewSegment, TableCatalog } from "./catalog.ts";
import { segmentsToMerge } from "./merge-policy.ts";
import type { ObjectStore } from "./object-store.ts";
import { readSegments } from "./read-segments.ts";
import { factsOf } from "./statistics/merge.ts";
import { type DeleteFile, liveRows, type Segment, type Table, type TableName, tableKey } from "./table.ts";
import type { Versions } from "./versions.ts";
import type { Rows, SegmentWriter } from "./write-segments.ts";

export interface Write extends TableName, Rows {
  /** What the new rows replace: everything, or the rows whose time meets a condition. Without it they are appended. */
  readonly overwrite?: "all" | ((time: Column) => Expr);
  readonly properties?: Table["properties"];
  /** The caller holds the table's turn already. */
  readonly hasTurn?: boolean;
  /** Runs inside the commit, so that what it records is durable exactly if the write is. It may throw to refuse. */
  onCommit?(rows: number): void;
}

type Removal = Pick<Change, "removed" | "deletes">;

export class Writes {
  readonly merger: Worker = new Worker((signal) => this.mergeOnce(signal));
  private readonly turns = new Turns();
  private readonly examined = new WeakSet<Table>();

  constructor(
    private readonly engine: Engine,
    private readonly catalog: TableCatalog,
    private readonly store: ObjectStore,
    private readonly writer: SegmentWriter,
    private readonly versions: Versions,
    private readonly announce: (table: Table | undefined) => void,
  ) {}

  /** For a write that reads its own table: with the turn taken before it reads, no other write is lost. */
  takeTurn(table: TableName): Promise<() => void> {
    return this.turns.take(tableKey(table));
  }

  /** Gives the number of rows written. If it throws, the table is as it was. */
  async write(session: Session, write: Write): Promise<number> {
    const added = await this.writer.writeSegments(session, write);
    const rows = sumOf(added, (segment) => segment.rows);
    const { schema, name, overwrite, properties } = write;
    const removal = { removed: [] as Segment[], deletes: new Map<Segment, DeleteFile>() };
    const endTurn = write.hasTurn ? undefined : await this.takeTurn(write);
    try {
      const table = this.catalog.tables.get(tableKey(write));
      if (table && typeof overwrite === "function") await this.removeRange(session, table, overwrite, removal);
      session.signal?.throwIfAborted();
      const columns = write.columns.map(({ name, column }) => ({ name, type: column.type }));
      const change = { schema, name, columns, properties, added, replacesAll: overwrite === "all", ...removal };
      if (rows > 0 || overwrite) this.commit(change, () => write.onCommit?.(rows));
      else write.onCommit?.(rows);
      return rows;
    } catch (error) {
      await this.store.remove([...added, ...removal.deletes.values()].map(({ key }) => key));
      throw error;
    } finally {
      endTurn?.();
    }
  }

  /** Gives the table that was dropped, if there was one. */
  drop(name: TableName): Promise<Table | undefined> {
    return this.turns.during(tableKey(name), async () => {
      const table = this.catalog.tables.get(tableKey(name));
      if (!table) return undefined;
      this.catalog.drop(table);
      this.versions.retire(table.segments);
      this.announce(undefined);
      return table;
    });
  }

  private commit(change: Change, alongside?: () => void): void {
    this.versions.retire(this.catalog.commit(change, alongside));
    this.announce(this.catalog.tables.get(tableKey(change)));
    this.merger.wake();
  }

  /** A segment wholly inside the range goes, and one that straddles it gets a delete file. */
  private async removeRange(
    session: Session,
    table: Table,
    inRange: (time: Column) => Expr,
    { removed, deletes }: { removed: Segment[]; deletes: Map<Segment, DeleteFile> },
  ): Promise<void> {
    const time = table.columns.find(({ name }) => name === TIME_COLUMN);
    if (!time) return;
    const condition = inRange(newColumn(time.name, time.type));
    for (const segment of table.segments) {
      const verdict = verdictOf(condition, () => factsOf([segment], time));
      const file =
        verdict === undefined ? await this.writer.writeDeleteFile(session, segment, time, inRange) : undefined;
      if (file && file.rows < liveRows(segment)) deletes.set(segment, file);
      else if (file || verdict) removed.push(segment);
      if (file && !deletes.has(segment)) await this.store.remove([file.key]);
    }
  }

  private async mergeOnce(signal: AbortSignal): Promise<boolean> {
    const lease = this.versions.lease();
    try {
      for (const table of lease.tables.values()) {
        if (this.examined.has(table)) continue;
        // A merge that fails is tried again only after the next write, and keeps no other table waiting.
        this.examined.add(table);
        const segments = segmentsToMerge(table);
        if (!segments) continue;
        this.merger.wake();
        await this.engine.using((session) => this.merge(session, table, segments), signal);
        return true;
      }
      return false;
    } finally {
      lease.release();
    }
  }

  private async merge(session: Session, table: Table, segments: readonly Segment[]): Promise<void> {
    const wanted = table.columns.map((value) => {
      const type = segments[0]?.fields[value.id]?.type ?? value.type;
      return { name: value.name, column: newColumn(value.name, type), value };
    });
    const written = await this.writer.writeSegments(session, {
      plan: readSegments(this.store, segments, wanted),
      columns: wanted,
    });
    const added = written.map((segment): NewSegment => ({ ...segment, interval: segments[0]?.interval }));
    const removal: Removal = { removed: segments, deletes: new Map() };
    await this.turns.during(tableKey(table), async () => {
      const current = new Set(this.catalog.tables.get(tableKey(table))?.segments);
      const columns = wanted.map(({ name, column }) => ({ name, type: column.type }));
      // If a write has changed any of them meanwhile, the merged file is stale, and the next round starts afresh.
      if (segments.every((segment) => current.has(segment)))
        this.commit({ schema: table.schema, name: table.name, columns, added, replacesAll: false, ...removal });
      else await this.store.remove(added.map(({ key }) => key));
    });
  }
}
