import { Readable } from "node:stream";

/** A small answer whole, or a large one as it is computed. A stream must be read to its end, or destroyed. */
export type Body = Buffer | Readable;

/** Up to here a failure is still an error response, and not a success that breaks off. */
const HELD_BYTES = 2 ** 20;

/** Starts `chunks`, and holds back its first bytes. Aborting `signal` destroys a stream that nobody is reading. */
export async function bodyOf(chunks: AsyncGenerator<Buffer>, signal?: AbortSignal): Promise<Body> {
  const held: Buffer[] = [];
  for (let bytes = 0; bytes < HELD_BYTES; ) {
    const { done, value } = await chunks.next();
    if (done) return Buffer.concat(held);
    held.push(value);
    bytes += value.length;
  }
  const stream = Readable.from(chunks, { objectMode: false });
  stream.push(Buffer.concat(held));
  signal?.addEventListener("abort", () => stream.destroy(signal.reason));
  return stream;
}
