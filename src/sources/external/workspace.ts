import type { Storage } from "../../storage/storage.ts";

/** What the reading of one input may use: a scratch directory, and the engine until `signal` aborts. */
export class Workspace {
  private constructor(
    private readonly storage: Storage,
    readonly directory: string,
    readonly remove: () => Promise<void>,
    readonly signal: AbortSignal,
  ) {}

  static async create(storage: Storage, signal: AbortSignal): Promise<Workspace> {
    const { path, remove } = await storage.scratch.create();
    return new Workspace(storage, path, remove, signal);
  }

  /** On a connection of its own, since a failure leaves the statement's transaction unusable. */
  rows<Row>(sql: string): Promise<Row[]> {
    return this.storage.engine.using((session) => session.rows<Row>(sql), this.signal);
  }
}
