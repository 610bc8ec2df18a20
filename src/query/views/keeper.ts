// Decides which materialized view to refresh next, and when. One runs at a time, so commits that come meanwhile coalesce.
import { memoized, minBy } from "../../base/collections.ts";
import { type ErrorCategory, present } from "../../base/errors.ts";
import { Worker } from "../../base/worker.ts";
import { changedInput, isBranch, type Moment, versionOf } from "../../storage/freshness.ts";
import { type Inputs, type Table, tableKey, type View } from "../../storage/table.ts";
import type { Task } from "../../tasks/tasks.ts";

/** After a refresh a view rests for as long as that took, and at least this. A stream of commits then gets half the time. */
const LEAST_REST_MS = 500;
const FIRST_RETRY_MS = 1000;
const LONGEST_WAIT_MS = 5 * 60_000;
/** A job that fails announces nothing. */
const JOB_POLL_MS = 2000;
/** Or not before the next commit. */
const NEVER = Number.POSITIVE_INFINITY;
const FAULTS_OF_INPUTS: readonly ErrorCategory[] = ["INVALID_INPUT", "UNSUPPORTED", "NOT_FOUND", "CONFLICT"];
/** A view that can expire is refreshed when this share of its life is over. */
const RENEW_AT = 0.75;

/** The last refresh of a view since the server started. */
export interface Attempt {
  readonly task: Task;
  readonly ended: number;
  readonly inputs: Inputs;
  /** How many have failed in a row, up to this one. */
  readonly failures: number;
}

const viewsIn = memoized((tables: Moment["tables"]) =>
  [...tables.values()].filter(({ view }) => view?.upkeep && !view.upkeep.isManual),
);

export class Keeper {
  /** By definition, so that one which replaces another starts afresh. */
  readonly attempts = new WeakMap<View, Attempt>();
  private readonly worker = new Worker(() => this.step());
  private timer: NodeJS.Timeout | undefined;
  private hurried = 0;

  constructor(
    private readonly now: () => Moment,
    private readonly awaitsJob: (branch: string) => boolean,
    private readonly refresh: (view: Table) => Promise<unknown>,
  ) {}

  wake(): void {
    if (viewsIn(this.now().tables).length > 0) this.worker.wake();
  }

  /** Resolves when every view has caught up, or has failed to. None rests meanwhile. */
  async settled(): Promise<void> {
    this.hurried++;
    this.worker.wake();
    await this.worker.idle();
    this.hurried--;
  }

  async stop(): Promise<void> {
    await this.worker.stop();
    clearTimeout(this.timer);
  }

  private async step(): Promise<boolean> {
    clearTimeout(this.timer);
    const moment = this.now();
    const times = new Map(viewsIn(moment.tables).map((view) => [view, this.dueTime(view, moment)]));
    const due = [...times].flatMap(([view, time]) => (time <= moment.taken ? [view] : []));
    // A view waits for those under it, whose rows spare it their work.
    const ready = due.filter((view) => !due.some((other) => tableKey(other) in (view.materialized?.inputs ?? {})));
    const next = minBy(ready.length > 0 ? ready : due, ({ view }) => this.attempts.get(present(view))?.ended ?? 0);
    if (next) {
      await this.refresh(next);
      return true;
    }
    const wait = Math.min(...times.values()) - moment.taken;
    if (Number.isFinite(wait)) this.timer = setTimeout(() => this.wake(), Math.min(wait, LONGEST_WAIT_MS)).unref();
    return false;
  }

  private dueTime(table: Table, moment: Moment): number {
    const { inputs, refreshed, expires } = present(table.materialized);
    // A refresh would wait for the job, and every other view for that refresh.
    if (Object.keys(inputs).some((input) => isBranch(input) && this.awaitsJob(input)))
      return moment.taken + JOB_POLL_MS;
    const hasChanged = refreshed === undefined || changedInput(moment, inputs) !== undefined;
    const renewal = refreshed && expires ? refreshed + (expires - refreshed) * RENEW_AT : NEVER;
    const wanted = hasChanged ? 0 : renewal;
    const last = this.attempts.get(present(table.view));
    if (!last) return wanted;
    const rested = last.ended + Math.max(LEAST_REST_MS, last.task.durationMs ?? 0);
    const isAsBefore = Object.entries(last.inputs).every(([input, was]) => versionOf(moment, input) === was);
    if (!isAsBefore) return Math.max(wanted, this.hurried > 0 ? 0 : rested);
    const { error } = last.task;
    if (!error) return Math.max(renewal, rested);
    // The same rows would fail the same way, but a service that was away may be back.
    if (FAULTS_OF_INPUTS.includes(error.category) && expires === undefined) return NEVER;
    return Math.max(wanted, rested + Math.min(FIRST_RETRY_MS * 2 ** (last.failures - 1), LONGEST_WAIT_MS));
  }
}
