import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { Session } from "../../engines/duckdb/session.ts";
import type { Storage } from "../../storage/storage.ts";
import type { BadRows } from "./bad-rows.ts";

/** What the reading of one input may use: a scratch directory, and the engine until `signal` aborts. */
export class Workspace {
  private constructor(
    private readonly storage: Storage,
    readonly directory: string,
    readonly remove: () => Promise<void>,
    readonly signal: AbortSignal,
    /** If given, it takes the rows that would otherwise fail the statement. */
    readonly badRows?: BadRows,
  ) {}

  static async create(storage: Storage, signal: AbortSignal, badRows?: BadRows): Promise<Workspace> {
    const { path, remove } = await storage.scratch.create();
    return new Workspace(storage, path, remove, signal, badRows);
  }

  /** The path for a new file. */
  newPath(): string {
    return join(this.directory, randomUUID());
  }

  /** On a connection of its own, since a failure leaves the statement's transaction unusable. */
  using<T>(work: (session: Session) => Promise<T>): Promise<T> {
    return this.storage.engine.using(work, this.signal);
  }

  rows<Row>(sql: string): Promise<Row[]> {
    return this.using((session) => session.rows<Row>(sql));
  }

  /** Whether the engine reads all of `rows`, an item of FROM, without complaint. */
  accepts(rows: string): Promise<boolean> {
    return this.rows(`SELECT count(COLUMNS(*)) FROM ${rows}`).then(
      () => true,
      () => false,
    );
  }
}
