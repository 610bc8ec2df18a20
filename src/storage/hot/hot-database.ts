// The hot copy's DuckDB file: opening it, changing it one transaction at a time, and pinning a state of it.
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { present } from "../../base/errors.ts";
import { log } from "../../base/log.ts";
import type { Engine } from "../../engines/duckdb/engine.ts";
import { quotePath, quoteText } from "../../engines/duckdb/quote.ts";
import type { Session } from "../../engines/duckdb/session.ts";
import { EMPTY_STATE, HOT_DATABASE, type HotState, hotNames } from "./state.ts";

/** A hot copy of another format is thrown away and built again. */
const FORMAT = 1;
const STATE = quotePath(hotNames.state);

export class HotDatabase {
  /** A transaction that began a moment ago may see an older state than the newest, or one still being committed. */
  private readonly recent = new Map<number, HotState>();
  private pinning = 0;

  private constructor(
    private readonly engine: Engine,
    public state: HotState,
  ) {
    this.recent.set(state.generation, state);
  }

  /** `identity` ties the file to one catalog, whose ids mean nothing to another. */
  static async open(engine: Engine, directory: string, identity: string): Promise<HotDatabase> {
    const stamp = quoteText(`${FORMAT} ${identity}`);
    const attach = (): Promise<HotState> =>
      engine.using(async (session) => {
        mkdirSync(directory, { recursive: true });
        const [row] = await session.rows<[string]>(`
          ATTACH ${quoteText(join(directory, "hot.duckdb"))} AS ${HOT_DATABASE} (STORAGE_VERSION 'latest');
          CREATE TABLE IF NOT EXISTS ${STATE} AS
            SELECT ${stamp} AS stamp, 0 AS generation, ${quoteText(JSON.stringify(EMPTY_STATE))} AS content;
          SELECT content FROM ${STATE} WHERE stamp = ${stamp}`);
        return JSON.parse(present(row)[0]);
      });
    try {
      return new HotDatabase(engine, await attach());
    } catch (error) {
      log.warn({ err: error }, "the hot copy cannot be used, and is built again");
      await engine.using((session) => session.execute(`DETACH DATABASE IF EXISTS ${HOT_DATABASE}`));
      rmSync(directory, { recursive: true, force: true });
      return new HotDatabase(engine, await attach());
    }
  }

  /** Opens a transaction on `session`, and gives the state that it sees. BEGIN alone would pin nothing. */
  async pin(session: Session): Promise<HotState> {
    this.pinning += 1;
    try {
      const [row] = await session.rows<[number]>(`BEGIN; SELECT generation FROM ${STATE}`);
      return present(this.recent.get(present(row)[0]));
    } finally {
      this.pinning -= 1;
    }
  }

  /** Callers take turns. `work` changes the tables and says what they then hold. */
  async change(work: (session: Session, state: HotState) => Promise<HotState>, signal: AbortSignal): Promise<void> {
    await this.engine.using(async (session) => {
      await session.execute("BEGIN");
      const next = { ...(await work(session, this.state)), generation: this.state.generation + 1 };
      await session.execute(
        `UPDATE ${STATE} SET generation = ${next.generation}, content = ${quoteText(JSON.stringify(next))}`,
      );
      if (this.pinning === 0) this.recent.clear();
      this.recent.set(this.state.generation, this.state).set(next.generation, next);
      await session.execute("COMMIT");
      this.state = next;
    }, signal);
  }

  /** Compresses new rows and frees the room of old ones. With readers on old rows it may do nothing, which is harmless. */
  async checkpoint(signal: AbortSignal): Promise<void> {
    await this.engine
      .using((session) => session.execute(`CHECKPOINT ${HOT_DATABASE}`), signal)
      .catch((error) => log.debug({ err: error }, "checkpoint skipped"));
  }
}
