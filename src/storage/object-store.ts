// Immutable files on disk, by key.
import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync } from "node:fs";
import { open, readdir, rename, rm, stat, symlink } from "node:fs/promises";
import { join } from "node:path";

/** A file system commits waiting flushes together. */
const FLUSHES_AT_ONCE = 16;

async function flush(path: string): Promise<void> {
  const handle = await open(path, "r");
  await handle.sync().finally(() => handle.close());
}

/** A place in the store where a cluster's workers write. */
export interface Staging {
  readonly uri: string;
  /** Names are relative to `uri`. */
  files(): Promise<{ name: string; bytes: number }[]>;
  fetch(name: string, path: string): Promise<void>;
  /** Gives their keys. */
  adopt(names: readonly string[]): Promise<string[]>;
  remove(): Promise<void>;
}

export class ObjectStore {
  /** Other machines can read it wherever they are. */
  readonly isShared: boolean = false;

  constructor(private readonly directory: string) {
    mkdirSync(directory, { recursive: true });
  }

  path(key: string): string {
    return join(this.directory, key);
  }

  /** As Hadoop spells it, with nothing escaped. */
  uri(key: string): string {
    return `file://${this.path(key)}`;
  }

  staging(): Staging {
    const key = `staging-${randomUUID()}`;
    const pathOf = (name: string): string => join(this.path(key), name);
    return {
      uri: this.uri(key),
      files: async () => {
        const names = await readdir(this.path(key), { recursive: true });
        return Promise.all(names.map(async (name) => ({ name, bytes: (await stat(pathOf(name))).size })));
      },
      fetch: (name, path) => symlink(pathOf(name), path),
      adopt: (names) => this.adopt(names.map(pathOf)),
      remove: () => this.remove([key]),
    };
  }

  keys(): string[] {
    return readdirSync(this.directory);
  }

  /** Moves finished files into the store and gives their keys. When it returns, they would survive a power cut. */
  async adopt(files: readonly string[], extension = ".parquet"): Promise<string[]> {
    if (files.length === 0) return [];
    const keys = files.map(() => randomUUID() + extension);
    try {
      for (const [index, key] of keys.entries()) await rename(files[index] as string, this.path(key));
      for (let first = 0; first < keys.length; first += FLUSHES_AT_ONCE)
        await Promise.all(keys.slice(first, first + FLUSHES_AT_ONCE).map((key) => flush(this.path(key))));
      // Windows cannot open a directory, and orders a rename before later writes by itself.
      if (process.platform !== "win32") await flush(this.directory);
      return keys;
    } catch (error) {
      await this.remove(keys);
      throw error;
    }
  }

  async remove(keys: readonly string[]): Promise<void> {
    for (const key of keys) await rm(this.path(key), { force: true, recursive: true, maxRetries: 3 });
  }
}
