// The bytes of files, by hash. A large blob is an object of its own. Small ones that arrive together share an object,
// so that ten thousand of them take one flush to the disk.
import { closeSync, createReadStream, linkSync, openSync, readSync, writeFileSync } from "node:fs";
import { Readable } from "node:stream";
import { MortiseError } from "../base/errors.ts";
import type { Scratch } from "../base/scratch.ts";
import type { Database } from "../storage/database.ts";
import type { ObjectStore } from "../storage/object-store.ts";
import { Batch, SHARED_BLOB_BYTES } from "./batch.ts";
import type { Content } from "./content.ts";

export interface Place {
  readonly object: string;
  readonly start: number;
}

export class Blobs {
  /** Those that have not been released. The collector spares what they hold. */
  readonly batches = new Set<Batch>();

  constructor(
    private readonly database: Database,
    readonly store: ObjectStore,
    readonly scratch: Scratch,
  ) {}

  batch(): Batch {
    const batch = new Batch(this);
    this.batches.add(batch);
    return batch;
  }

  find(hash: string): Place | undefined {
    return this.database.all<Place>("SELECT object, start FROM blobs WHERE hash = ?", hash)[0];
  }

  /** Says where blobs lie, in objects that are durable. A blob that was known has moved. */
  record(objects: readonly { key: string; size: number; blobs: readonly (readonly [Content, number])[] }[]): void {
    this.database.transaction(() => {
      for (const { key, size, blobs } of objects) {
        this.database.run("INSERT INTO blob_objects VALUES (?, ?)", key, size);
        this.database.run(
          "INSERT OR REPLACE INTO blobs SELECT value ->> 0, ?, value ->> 1, value ->> 2 FROM json_each(?)",
          key,
          JSON.stringify(blobs.map(([{ hash, size }, start]) => [hash, start, size])),
        );
      }
    });
  }

  /** The whole of a small blob, or a stream of a large one. Either stays readable whatever is deleted meanwhile. */
  open(content: Content): Promise<Buffer | Readable> {
    if (content.size <= SHARED_BLOB_BYTES) return this.readSmall(content);
    return this.reading(content, (path) => createReadStream("", { fd: openSync(path, "r"), highWaterMark: 2 ** 20 }));
  }

  async *read(contents: Iterable<Content>): AsyncGenerator<Buffer> {
    for (const content of contents) {
      const bytes = await this.open(content);
      if (bytes instanceof Readable) yield* bytes;
      else yield bytes;
    }
  }

  /** Makes a blob a new file in the data directory. That may be a link to the stored one, so nothing may write to it. */
  async place(content: Content, destination: string): Promise<void> {
    if (content.size > SHARED_BLOB_BYTES) await this.reading(content, (path) => linkSync(path, destination));
    else writeFileSync(destination, await this.readSmall(content), { flag: "wx", mode: 0o444 });
  }

  readSmall(content: Content): Promise<Buffer> {
    return this.reading(content, (path, start) => {
      const bytes = Buffer.allocUnsafe(content.size);
      const fd = openSync(path, "r");
      try {
        if (readSync(fd, bytes, 0, content.size, start) === content.size) return bytes;
        throw new MortiseError("RUNTIME_FAILURE", `The stored file ${path} has been cut short`);
      } finally {
        closeSync(fd);
      }
    });
  }

  /** While an object is on its way from S3, the collector may move the blob out of it and delete it. */
  private async reading<T>(content: Content, work: (path: string, start: number) => T): Promise<T> {
    const { object, start } = this.locate(content);
    try {
      return await this.store.reading(object, (path) => work(path, start));
    } catch (error) {
      if (this.locate(content).object === object) throw error;
      return this.reading(content, work);
    }
  }

  private locate({ hash }: Content): Place {
    const place = this.find(hash);
    if (!place) throw new MortiseError("NOT_FOUND", "A file was deleted while it was being read");
    return place;
  }
}
