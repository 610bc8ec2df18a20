// Runs plans on Spark, and stops them.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { unlessAborted } from "../../base/at-once.ts";
import { sumOf } from "../../base/collections.ts";
import { log } from "../../base/log.ts";
import type { SparkAddress } from "./address.ts";
import { textBytes } from "./arrow.ts";
import { Channel } from "./channel.ts";
import { explained, isCutOff, isFromServer, isSessionLost } from "./errors.ts";
import { errorIdOf, INTERRUPT_BY_OPERATION, type Operator, pairsOf, type Reply, type SparkPlan } from "./protocol.ts";
import { sessionSettings, type Tuning } from "./settings.ts";

interface SessionIds {
  readonly sessionId: string;
  /** With it, a server that has restarted refuses a request. Without it, it would run that under default settings. */
  readonly serverSessionId: string;
}

export interface Watcher {
  readonly signal: AbortSignal;
  /** From 0 to 1, over the stages that have started. */
  progressed?(share: number): void;
  ran?(operators: readonly Operator[]): void;
}

const CORES_KNOWN_MS = 30_000;
const FAREWELL_MS = 2000;
const MOST_INTERRUPTS = 5;

export class SparkClient {
  private readonly channel: Channel;
  /** Settings belong to a session, so each tuning has its own, and no query changes another's. */
  private readonly sessions = new Map<string, Promise<SessionIds>>();
  private counted: { readonly cores: number; readonly until: number } | undefined;

  constructor(
    readonly address: SparkAddress,
    authority: Buffer | undefined,
  ) {
    this.channel = new Channel(address, authority);
  }

  /** How many tasks the cluster runs at once. Spark cuts a range into that many parts, and explaining one takes no worker. */
  async cores(signal: AbortSignal): Promise<number> {
    if (this.counted && Date.now() < this.counted.until) return this.counted.cores;
    let explanation = "";
    const plan = { root: { sql: { text: "EXPLAIN SELECT * FROM range(1)" } } };
    for await (const bytes of this.run(plan, {}, { signal })) explanation += bytes;
    const cores = Number(/splits=(\d+)/.exec(explanation)?.[1] ?? 2);
    this.counted = { cores, until: Date.now() + CORES_KNOWN_MS };
    return cores;
  }

  /** Streams a plan of one text column, as the bytes of its values end to end. If the reader stops, so does the job. */
  async *run(plan: SparkPlan, tuning: Tuning, watcher: Watcher): AsyncGenerator<Buffer> {
    const settings = sessionSettings(tuning);
    const key = JSON.stringify(settings);
    for (let isFirstTry = true; ; isFirstTry = false) {
      const wasOpen = this.sessions.has(key);
      const session = this.sessions.get(key) ?? this.openSession(settings);
      this.sessions.set(key, session);
      let [isOpen, hasReplied] = [false, false];
      try {
        const ids = await unlessAborted(session, watcher.signal);
        isOpen = true;
        for await (const { batch, metrics, progress } of this.replies(plan, ids, watcher.signal)) {
          hasReplied = true;
          if (metrics) watcher.ran?.(metrics.operators);
          const tasks = progress ? sumOf(progress.stages, (stage) => stage.tasks) : 0;
          if (progress && tasks > 0) watcher.progressed?.(sumOf(progress.stages, (stage) => stage.completed) / tasks);
          if (batch) yield textBytes(batch.arrow);
        }
        return;
      } catch (error) {
        watcher.signal.throwIfAborted();
        const isLost = isSessionLost(error);
        if ((isLost || !isOpen) && this.sessions.get(key) === session) this.sessions.delete(key);
        if (!(isLost && wasOpen && isFirstTry && !hasReplied)) throw explained(error, this.address);
      }
    }
  }

  async close(): Promise<void> {
    const release = async (session: Promise<SessionIds>): Promise<unknown> =>
      this.channel.ask("ReleaseSession", await session, FAREWELL_MS);
    const released = Promise.allSettled([...this.sessions.values()].map(release));
    await Promise.race([released, sleep(FAREWELL_MS, undefined, { ref: false })]);
    this.channel.close();
  }

  private async openSession(settings: ReturnType<typeof sessionSettings>): Promise<SessionIds> {
    const sessionId = randomUUID();
    const request = { sessionId, operation: { set: { pairs: pairsOf(settings) } } };
    const { serverSessionId } = await this.channel.ask<SessionIds>("Config", request);
    return { sessionId, serverSessionId };
  }

  private async *replies(plan: SparkPlan, session: SessionIds, signal: AbortSignal): AsyncGenerator<Reply> {
    signal.throwIfAborted();
    const operationId = randomUUID();
    const call = this.channel.execute({ ...session, operationId, plan });
    const hangUp = (): void => call.cancel();
    signal.addEventListener("abort", hangUp);
    let hasEnded = false;
    try {
      yield* call;
      hasEnded = true;
    } catch (error) {
      hasEnded = !signal.aborted && !isCutOff(error);
      throw hasEnded ? await this.withCauses(error, session) : error;
    } finally {
      signal.removeEventListener("abort", hangUp);
      if (!hasEnded) {
        call.on("error", () => {}).cancel();
        await Promise.race([this.interrupt(session, operationId), sleep(FAREWELL_MS, undefined, { ref: false })]);
      }
    }
  }

  /** A failed call carries only the start of its outermost exception's message. */
  private async withCauses(error: unknown, { sessionId }: SessionIds): Promise<unknown> {
    const errorId = isFromServer(error) && errorIdOf(error);
    if (!errorId) return error;
    const { causes } = await this.channel
      .ask<{ causes: { message: string }[] }>("FetchErrorDetails", { sessionId, errorId })
      .catch(() => ({ causes: [] }));
    if (causes.length > 0) error.details = causes.map(({ message }) => message).join("\n");
    return error;
  }

  /** Hanging up does not stop a job. An interrupt that overtakes its request finds nothing, so it is repeated. */
  private async interrupt({ sessionId }: SessionIds, operationId: string): Promise<void> {
    const request = { sessionId, operationId, type: INTERRUPT_BY_OPERATION };
    try {
      for (let tries = 1; tries <= MOST_INTERRUPTS; tries += 1) {
        const { interrupted } = await this.channel.ask<{ interrupted: string[] }>("Interrupt", request);
        if (interrupted.length > 0) return;
        await sleep(20 * tries);
      }
    } catch (error) {
      log.warn({ err: error }, "a Spark job could not be interrupted");
    }
  }
}
