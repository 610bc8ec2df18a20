// Between a commit and the hot copy's catching up, a table has no codes and joins on text. One that is written all the
// time would spend much of its life so. Where nobody waits to read a write, readers keep the hot version before it instead.
import { setTimeout as sleep } from "node:timers/promises";
import type { HotCopy } from "./hot/hot-copy.ts";
import { type HotState, isCurrent } from "./hot/state.ts";
import { type Table, type TableName, tableKey } from "./table.ts";
import type { Lease, Versions } from "./versions.ts";

/** Past this, a slow hot copy costs speed and not freshness. */
const LONGEST_TRAIL_MS = 300;

export class Trailing {
  private readonly held = new Set<{ readonly table: Table; readonly version: number }>();

  constructor(
    private readonly versions: Versions,
    private readonly hot: HotCopy,
    private readonly announce: () => void,
  ) {}

  /** Runs a write to one table, and resolves once every reader sees it. */
  async during(name: TableName, write: () => Promise<void>): Promise<void> {
    const { tables, version, release } = this.versions.lease();
    const table = tables.get(tableKey(name));
    // A version that became hot only later would take readers back in time.
    const held = table && isCurrent(this.hot.database.state, table) ? { table, version } : undefined;
    if (!held) return write().finally(release);
    this.held.add(held);
    try {
      await write();
      await Promise.race([this.hot.worker.idle(), sleep(LONGEST_TRAIL_MS, undefined, { ref: false })]);
    } finally {
      this.held.delete(held);
      release();
      this.announce();
    }
  }

  /** The tables as a reader of this state of the hot copy sees them. */
  seen(tables: Lease["tables"], state: HotState): Lease["tables"] {
    if (this.held.size === 0) return tables;
    const older = [...this.held].filter(({ table }) => isCurrent(state, table));
    return new Map([...tables, ...older.map(({ table }) => [tableKey(table), table] as const)]);
  }

  lease(state: HotState): Lease {
    const lease = this.versions.lease(Math.min(...[...this.held].map(({ version }) => version)));
    return { ...lease, tables: this.seen(lease.tables, state) };
  }
}
