import { setTimeout } from "node:timers/promises";
import type { Client } from "../../client/client.ts";
import { commitUrl } from "../../client/repos.ts";
import type { Address } from "../../repos/address.ts";
import { printable } from "../terminal.ts";

const POLL_MS = 1000;

/** A read of an output branch waits for its job. Meanwhile, this shows the job's progress on standard error. */
export async function showingProgress<T>(client: Client, address: Address, reading: Promise<T>): Promise<T> {
  const done = new AbortController();
  const { signal } = done;
  async function poll(shown?: string | null): Promise<void> {
    await setTimeout(POLL_MS, undefined, { signal });
    const url = commitUrl(address, "/progress");
    const { progress } = await client.json<{ progress: string | null }>("GET", url, { signal });
    if (progress && progress !== shown) console.error(printable(progress));
    return poll(progress);
  }
  // The read itself reports whatever goes wrong.
  poll().catch(() => {});
  return reading.finally(() => done.abort());
}
