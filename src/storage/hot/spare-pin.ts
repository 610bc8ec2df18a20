// Opening a connection and pinning the hot copy is a large part of a small query, so one is kept ready.
import type { Engine } from "../../engines/duckdb/engine.ts";
import type { Session } from "../../engines/duckdb/session.ts";
import type { HotDatabase } from "./hot-database.ts";
import type { HotState } from "./state.ts";

export interface Pin {
  readonly session: Session;
  readonly state: HotState;
}

export class SparePin {
  private spare: Promise<Pin | undefined> | undefined;
  private isClosed = false;

  constructor(
    private readonly engine: Engine,
    private readonly database: HotDatabase,
  ) {}

  /** A session whose transaction sees the hot copy as it is now. */
  async take(signal?: AbortSignal): Promise<Pin> {
    const waiting = this.spare;
    this.spare = undefined;
    const spare = await waiting;
    if (spare?.state === this.database.state && !this.database.isDamaged) {
      spare.session.signal = signal;
      return spare;
    }
    await spare?.session.close();
    return this.open(signal);
  }

  /** Prepares the next one, once the answer that is under way has been sent. */
  refill(): void {
    setImmediate(() => {
      if (!this.isClosed) this.spare ??= this.open().catch(() => undefined);
    });
  }

  /** An open transaction keeps the hot copy's old rows on disk, so the spare goes whenever those change. */
  async drop(): Promise<void> {
    const waiting = this.spare;
    this.spare = undefined;
    await (await waiting)?.session.close();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.drop();
  }

  private async open(signal?: AbortSignal): Promise<Pin> {
    const session = await this.engine.connect(signal);
    try {
      return { session, state: await this.database.pin(session) };
    } catch (error) {
      await session.close();
      throw error;
    }
  }
}
