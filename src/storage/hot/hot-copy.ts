// Decides, in the background, which tables the hot copy holds: the most used ones that fit its budget.
import { minBy, sumOf } from "../../base/collections.ts";
import { log } from "../../base/log.ts";
import { Worker } from "../../base/worker.ts";
import type { ObjectStore } from "../object-store.ts";
import type { Segment, Table } from "../table.ts";
import type { Lease } from "../versions.ts";
import { dropTable, estimatedBytes, refreshTable } from "./build.ts";
import type { HotDatabase } from "./hot-database.ts";
import { hotTableFor, isCurrent, isHot } from "./state.ts";
import { Usage } from "./usage.ts";

/** A table takes another's place only if it is used this many times as much, so that two do not keep swapping. */
const EVICTION_MARGIN = 2;

export class HotCopy {
  readonly worker: Worker = new Worker((signal) => this.step(signal));
  private readonly usage = new Usage();
  /** Versions that stay cold, and the use at which each is worth another look. */
  private readonly declined = new WeakMap<Table, number>();

  constructor(
    readonly database: HotDatabase,
    private readonly store: ObjectStore,
    private readonly lease: () => Lease,
    private readonly budgetBytes: number,
  ) {}

  /** Notes a read or a write of the table. */
  use(table: Table): void {
    this.usage.record(table.id);
    if (this.usage.of(table.id) >= (this.declined.get(table) ?? Number.POSITIVE_INFINITY)) {
      this.declined.delete(table);
      this.worker.wake();
    }
  }

  /** Whether the segment is as fast as it will get: hot, or known to stay cold. */
  isSettled(table: Table, segment: Segment): boolean {
    return this.declined.has(table) || isHot(hotTableFor(this.database.state, table), segment);
  }

  /** Does one piece of work, and says whether there was any. */
  private async step(signal: AbortSignal): Promise<boolean> {
    const lease = this.lease();
    try {
      const tables = [...lease.tables.values()];
      const { state } = this.database;
      const wanted = new Set(tables.filter((table) => table.segments.length > 0).map(({ id }) => id));
      const hotIds = Object.keys(state.tables).map(Number);
      const dropped = hotIds.find((id) => !wanted.has(id));
      if (dropped !== undefined) this.usage.forget(dropped);
      const unwanted =
        dropped ?? (this.usedBytes() > this.budgetBytes ? minBy(hotIds, (id) => this.usage.of(id)) : undefined);
      if (unwanted !== undefined) return await this.evict(unwanted, tables, signal);
      const behind = tables.filter(
        (table) => wanted.has(table.id) && !this.declined.has(table) && !isCurrent(state, table),
      );
      const next = minBy(behind, (table) => -this.usage.of(table.id));
      if (next) await this.admit(next, tables, signal);
      return next !== undefined;
    } finally {
      lease.release();
    }
  }

  private usedBytes(): number {
    const { tables, dictionaries } = this.database.state;
    return sumOf([...Object.values(tables), ...Object.values(dictionaries)], ({ bytes }) => bytes);
  }

  private async admit(table: Table, tables: readonly Table[], signal: AbortSignal): Promise<void> {
    const held = this.database.state.tables;
    const use = this.usage.of(table.id);
    const lacking = this.usedBytes() - (held[table.id]?.bytes ?? 0) + estimatedBytes(table) - this.budgetBytes;
    if (lacking > 0) {
      const weaker = Object.keys(held)
        .map(Number)
        .filter((id) => id !== table.id && this.usage.of(id) * EVICTION_MARGIN < use);
      const victim = minBy(weaker, (id) => this.usage.of(id));
      if (victim !== undefined && sumOf(weaker, (id) => held[id]?.bytes ?? 0) >= lacking)
        await this.evict(victim, tables, signal);
      else this.decline(table);
      return;
    }
    try {
      await this.database.change((session, state) => refreshTable(session, this.store, state, table, tables), signal);
      if (this.database.state.tables[table.id]?.firstRows !== held[table.id]?.firstRows)
        await this.database.checkpoint(signal);
    } catch (error) {
      signal.throwIfAborted();
      log.warn({ err: error, table: table.name }, "a table stays out of the hot copy, and is read from its segments");
      this.decline(table);
    }
  }

  private decline(table: Table): void {
    this.declined.set(table, EVICTION_MARGIN * (this.usage.of(table.id) + 1));
  }

  private async evict(tableId: number, tables: readonly Table[], signal: AbortSignal): Promise<true> {
    await this.database.change((session, state) => dropTable(session, state, tableId), signal);
    await this.database.checkpoint(signal);
    const table = tables.find(({ id }) => id === tableId);
    if (table) this.decline(table);
    return true;
  }
}
