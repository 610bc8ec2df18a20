// Many files as one stream. Each is a line of JSON with its `path` and `size`, and then that many bytes.
import { invalidInput } from "../base/errors.ts";

export const BUNDLE_TYPE = "application/x-mortise-files";

export interface BundledFile {
  readonly path: string;
  readonly size: number;
  /** Must be read to its end before the next file is asked for. */
  readonly bytes: Buffer | AsyncIterable<Buffer>;
}

const CHUNK_BYTES = 256 * 2 ** 10;
const LONGEST_HEADER = 2 ** 16;

/** Small pieces are joined, since a stream pays for each. */
export async function* writeBundle(files: Iterable<BundledFile> | AsyncIterable<BundledFile>): AsyncGenerator<Buffer> {
  const pieces: Buffer[] = [];
  let waiting = 0;
  for await (const { path, size, bytes } of files) {
    const header = Buffer.from(`${JSON.stringify({ path, size })}\n`);
    const isWhole = Buffer.isBuffer(bytes);
    pieces.push(header, ...(isWhole ? [bytes] : []));
    waiting += header.length + size;
    if (isWhole && waiting < CHUNK_BYTES) continue;
    yield Buffer.concat(pieces.splice(0));
    waiting = 0;
    if (!isWhole) yield* bytes;
  }
  if (pieces.length > 0) yield Buffer.concat(pieces);
}

export async function* readBundle(stream: AsyncIterable<Buffer>): AsyncGenerator<BundledFile> {
  const chunks = stream[Symbol.asyncIterator]();
  let unread: Buffer = Buffer.alloc(0);
  async function readMore(): Promise<boolean> {
    const { done, value } = await chunks.next();
    if (!done) unread = unread.length > 0 ? Buffer.concat([unread, value]) : value;
    return !done;
  }
  function take(length: number): Buffer {
    const taken = unread.subarray(0, length);
    unread = unread.subarray(length);
    return taken;
  }
  async function* streamed(path: string, size: number): AsyncGenerator<Buffer> {
    for (let left = size; left > 0; ) {
      if (unread.length === 0 && !(await readMore())) throw invalidInput(`The stream of files ends within ${path}`);
      const taken = take(left);
      left -= taken.length;
      yield taken;
    }
  }
  for (let number = 1; unread.length > 0 || (await readMore()); number++) {
    while (!unread.includes("\n") && unread.length < LONGEST_HEADER && (await readMore()));
    const { path, size } = headerOf(take(unread.indexOf("\n") + 1).toString(), number);
    yield { path, size, bytes: size <= unread.length ? take(size) : streamed(path, size) };
  }
}

function headerOf(line: string, number: number): Pick<BundledFile, "path" | "size"> {
  try {
    const { path, size } = JSON.parse(line);
    if (typeof path === "string" && Number.isSafeInteger(size) && size >= 0) return { path, size };
  } catch {
    // Reported below.
  }
  throw invalidInput(`File ${number} of the stream must start with a line such as {"path": "/a.txt", "size": 12}`);
}
