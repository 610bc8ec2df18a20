// Cron inputs: each tick commits an empty file, named for its time, to the input's repo.
import { setTimeout as sleep } from "node:timers/promises";
import { Cron } from "croner";
import { present } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import { log } from "../base/log.ts";
import { emptyTree } from "../repos/directories.ts";
import type { Repos } from "../repos/repos.ts";
import { type Leaf, specFault } from "./datums/input.ts";
import { millisOf } from "./spec.ts";

/** The first tick after a time, if there is one. */
type Schedule = (time: number) => number | undefined;

const SECOND = 1000;
const LONGEST_SLEEP_MS = 60 * SECOND;

function scheduleOf({ cron, field }: Leaf): Schedule {
  const text = present(cron).spec.trim();
  const fault = (why: string): Error => specFault(`${field}.spec`, why);
  if (text === "@never") return () => undefined;
  if (text.startsWith("@every ")) {
    const period = Math.floor(millisOf(text.slice("@every ".length).trim()) / SECOND) * SECOND;
    if (!(period > 0)) throw fault('needs a period of a second or more, as in "@every 10m"');
    return (time) => time - (time % SECOND) + period;
  }
  if (!text.startsWith("@") && text.split(/\s+/).length !== 5)
    throw fault('must have five fields, or be like "@daily" or "@every 10m"');
  try {
    const pattern = new Cron(text, { utcOffset: 0 });
    return (time) => pattern.nextRun(new Date(time))?.getTime();
  } catch (error) {
    throw fault((error as Error).message.replace(/^CronPattern: /, ""));
  }
}

/** The ticks after `time` that have passed, up to one more than the limit. */
function ticksSince(time: number, schedule: Schedule): number[] {
  const [ticks, now] = [[] as number[], Date.now()];
  for (let tick = schedule(time); tick !== undefined && tick <= now; tick = schedule(tick))
    if (ticks.push(tick) > limits.missedTicks) break;
  return ticks;
}

export function checkClock(leaf: Leaf): void {
  const schedule = scheduleOf(leaf);
  const start = leaf.cron?.start;
  if (start && ticksSince(Date.parse(start), schedule).length > limits.missedTicks)
    throw specFault(`${leaf.field}.start`, `lies more than the limit of ${limits.missedTicks} ticks in the past`);
}

export class Clocks {
  private stopping = new AbortController();

  constructor(private readonly repos: Repos) {}

  /** From now on exactly these tick. `created` is where one starts that has no start and no tick. */
  set(clocks: readonly { readonly leaf: Leaf; readonly created: number }[]): void {
    this.stopping.abort();
    this.stopping = new AbortController();
    for (const { leaf, created } of clocks) void this.keepTicking(leaf, created, this.stopping.signal);
  }

  /** Ticks that were missed come in one commit, whose description is the time of the last. */
  async tick({ repo, branch, cron }: Leaf, times: readonly number[], signal?: AbortSignal): Promise<void> {
    const names = times.map((time) => new Date(time).toISOString().replace(/\.\d+Z$/, "Z"));
    const batch = this.repos.blobs.batch();
    try {
      const content = await batch.add(Buffer.alloc(0));
      await batch.flush();
      signal?.throwIfAborted();
      const changes = (cron?.overwrite ? names.slice(-1) : names).map((name) => ({ path: `/${name}`, content }));
      const base = cron?.overwrite ? emptyTree : undefined;
      this.repos.commit({ repo, branch, changes, base, description: names.at(-1) });
    } finally {
      await batch.release();
    }
  }

  private async keepTicking(leaf: Leaf, created: number, signal: AbortSignal): Promise<void> {
    const schedule = scheduleOf(leaf);
    for (let pause = 0; ; ) {
      try {
        await sleep(pause, undefined, { signal, ref: false });
        const start = leaf.cron?.start ? Date.parse(leaf.cron.start) : created;
        const last = Date.parse(this.repos.head(leaf.repo, leaf.branch)?.description ?? "") || start;
        const due = ticksSince(last, schedule);
        if (due.length > 0) await this.tick(leaf, due, signal);
        const next = schedule(due.at(-1) ?? last) ?? Number.POSITIVE_INFINITY;
        pause = Math.max(0, Math.min(next - Date.now(), LONGEST_SLEEP_MS));
      } catch (error) {
        if (signal.aborted) return;
        log.error({ err: error }, `a tick of ${leaf.repo} failed`);
        pause = LONGEST_SLEEP_MS;
      }
    }
  }
}
