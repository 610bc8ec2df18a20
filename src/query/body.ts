import { Readable } from "node:stream";
import { MortiseError } from "../base/errors.ts";
import { limits } from "../base/limits.ts";

/** A small answer whole, or a large one as it is computed. A stream must be read to its end, or destroyed. */
export type Body = Buffer | Readable;

/** Up to here a failure is still an error response, and not a success that breaks off. */
const HELD_BYTES = 2 ** 20;

/**
 * Starts `chunks`, and holds back its first bytes. A stream keeps files and memory in use, so it is destroyed when
 * `signal` aborts, or when its reader has stalled.
 */
export async function bodyOf(chunks: AsyncGenerator<Buffer>, signal?: AbortSignal): Promise<Body> {
  const held: Buffer[] = [];
  for (let bytes = 0; bytes < HELD_BYTES; ) {
    const { done, value } = await chunks.next();
    if (done) return Buffer.concat(held);
    held.push(value);
    bytes += value.length;
  }
  let stall: NodeJS.Timeout | undefined;
  const offer = (bytes: Buffer | null): void => {
    if (stream.destroyed) return;
    clearTimeout(stall);
    stall = setTimeout(giveUp, limits.stalledClientMs).unref();
    stream.push(bytes);
  };
  const giveUp = (): void =>
    void stream.destroy(
      new MortiseError("TIMEOUT", `The client read nothing for ${limits.stalledClientMs / 60_000} minutes`),
    );
  const stream = new Readable({
    // The engine works on the next batch while this one is being sent.
    highWaterMark: HELD_BYTES,
    read(): void {
      clearTimeout(stall);
      chunks.next().then(
        ({ done, value }) => offer(done ? null : value),
        (error) => stream.destroy(error),
      );
    },
    destroy(error, done): void {
      clearTimeout(stall);
      chunks.return(undefined).then(() => done(error), done);
    },
  });
  offer(Buffer.concat(held));
  signal?.addEventListener("abort", () => stream.destroy(signal.reason));
  return stream;
}
