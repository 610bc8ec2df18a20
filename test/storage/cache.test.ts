// The cache of S3, with downloads that end when the test says.
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { FileCache } from "../../src/storage/s3/cache.ts";
import { scratchDirectory } from "../support/server.ts";

const BYTES = 10;

function cacheOf(files: number) {
  const directory = scratchDirectory();
  const cache = new FileCache(files * BYTES);
  const downloads: string[] = [];
  const wanted = (name: string, before?: (signal: AbortSignal) => Promise<unknown>) => ({
    path: join(directory, name),
    bytes: BYTES,
    async download(to: string, signal: AbortSignal) {
      downloads.push(name);
      await before?.(signal);
      writeFileSync(to, Buffer.alloc(BYTES));
    },
  });
  return { cache, wanted, downloads, names: () => readdirSync(directory).sort() };
}

test("the least recently used file leaves, and never one that is held", async () => {
  const { cache, wanted, downloads, names } = cacheOf(3);
  const release = await cache.hold([wanted("a")]);
  for (const name of ["b", "c", "b", "d"]) (await cache.hold([wanted(name)]))();
  release();
  expect(names()).toEqual(["a", "b", "d"]);
  expect(downloads).toEqual(["a", "b", "c", "d"]);
});

test("a download is shared, and outlives the holder that began it", async () => {
  const { cache, wanted, downloads } = cacheOf(3);
  let finish = (_?: unknown) => {};
  const finished = new Promise((resolve) => {
    finish = resolve;
  });
  const slow = wanted("a", (signal) => finished.then(() => signal.throwIfAborted()));
  const leaver = new AbortController();
  const [first, second] = [cache.hold([slow], leaver.signal), cache.hold([slow])];
  leaver.abort(new Error("gone"));
  await expect(first).rejects.toThrow("gone");
  finish();
  await second;
  expect(cache.has(slow.path)).toBe(true);
  expect(downloads).toEqual(["a"]);
});

test("holders that overlap, fail and leave all end, each with its files and within the capacity", async () => {
  const holder = fc.record({
    files: fc.uniqueArray(fc.constantFrom(..."abcdefghij"), { maxLength: 2 }),
    fate: fc.constantFrom("reads", "reads", "fails", "leaves"),
  });
  const { cache, wanted, names } = cacheOf(4);
  const failure = new Error("failed");
  const ends = fc.sample(holder, { numRuns: 200, seed: 3 }).map(async ({ files, fate }) => {
    const leaver = new AbortController();
    const all = files.map((name) => wanted(name, async () => fate === "fails" && Promise.reject(failure)));
    const holding = cache.hold(all, leaver.signal);
    if (fate === "leaves") leaver.abort(failure);
    const release = await holding.catch((error) => void expect(error).toBe(failure));
    if (!release) return false;
    await setImmediate();
    const whole = names().filter((name) => !name.includes("."));
    expect(whole).toEqual(expect.arrayContaining(files));
    expect(whole.length).toBeLessThanOrEqual(4);
    release();
    return true;
  });
  expect((await Promise.all(ends)).filter(Boolean).length).toBeGreaterThan(50);
});
