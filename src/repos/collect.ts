// Reclaims the space of whatever no commit, reader or pipeline refers to, by marking and sweeping.
import { setImmediate } from "node:timers/promises";
import type { Database } from "../storage/database.ts";
import type { Blobs } from "./blobs.ts";
import type { Content } from "./content.ts";
import type { Directories } from "./directories.ts";

export interface Roots {
  readonly trees: readonly string[];
  readonly blobs: readonly string[];
}

const NODES_BETWEEN_PAUSES = 100;

/** Nodes never change, so what was marked stays right while others write. */
class Marks {
  readonly nodes = new Set<string>();
  readonly blobs = new Set<string>();

  constructor(private readonly directories: Directories) {}

  /** Takes one step for each node that it had not seen. */
  *from(trees: readonly string[]): Generator<void> {
    const waiting = [...trees];
    for (let hash = waiting.pop(); hash !== undefined; hash = waiting.pop()) {
      if (this.nodes.has(hash)) continue;
      this.nodes.add(hash);
      const node = this.directories.node(hash);
      if ("links" in node) waiting.push(...node.links.flatMap((link) => (link ? [link[0]] : [])));
      else for (const [, type, child] of node.items) type === "dir" ? waiting.push(child) : this.blobs.add(child);
      yield;
    }
  }
}

export async function collect(
  { database, directories, blobs }: { database: Database; directories: Directories; blobs: Blobs },
  roots: () => Roots,
  signal: AbortSignal,
): Promise<void> {
  const marks = new Marks(directories);
  for (const _ of marks.from(roots().trees)) {
    if (marks.nodes.size % NODES_BETWEEN_PAUSES === 0) await setImmediate(undefined, { signal });
  }
  // From here to the end of the sweep nothing else runs, so nothing can come to refer to what goes.
  const latest = roots();
  Array.from(marks.from(latest.trees));
  for (const hash of latest.blobs) marks.blobs.add(hash);
  for (const batch of blobs.batches) for (const hash of batch.hashes) marks.blobs.add(hash);
  database.transaction(() => {
    const unmarked = "hash NOT IN (SELECT value FROM json_each(?))";
    database.run(`DELETE FROM tree_nodes WHERE ${unmarked}`, JSON.stringify([...marks.nodes]));
    database.run(`DELETE FROM blobs WHERE ${unmarked}`, JSON.stringify([...marks.blobs]));
  });
  await removeSparseObjects(database, blobs, signal);
}

/** Removes each object that is more than half garbage, once the rest has moved to a new one. */
async function removeSparseObjects(database: Database, blobs: Blobs, signal: AbortSignal): Promise<void> {
  const sparse = database.all<{ key: string }>(
    "SELECT key FROM blob_objects AS o WHERE size > 2 * coalesce((SELECT sum(size) FROM blobs WHERE object = o.key), -1)",
  );
  for (const { key } of sparse) {
    signal.throwIfAborted();
    const batch = blobs.batch();
    try {
      for (const live of database.all<Content>("SELECT hash, size FROM blobs WHERE object = ?", key))
        await batch.move(live);
      await batch.flush();
    } finally {
      await batch.release();
    }
    await blobs.store.remove([key]);
    database.run("DELETE FROM blob_objects WHERE key = ?", key);
  }
}
