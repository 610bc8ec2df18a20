// A worker with its own /pfs and /tmp, which are folders that the server fills and empties from outside.
import { randomUUID } from "node:crypto";
import { createWriteStream, existsSync, mkdirSync, readdirSync, rmdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { log } from "../../base/log.ts";
import type { Batch } from "../../repos/batch.ts";
import type { Blobs } from "../../repos/blobs.ts";
import type { Content } from "../../repos/content.ts";
import { emptyFolder, OUTPUT_FOLDER, storeOutput } from "./folders.ts";
import type { Mount } from "./launch.ts";
import type { Runner } from "./runners.ts";
import { Worker } from "./worker.ts";

/** By its path in the sandbox. */
export type InputFiles = ReadonlyMap<string, Content & { readonly isEmptied?: boolean }>;

const WRITABLE = ["/pfs", "/tmp", "/dev/shm"];

export class Sandbox {
  readonly worker: Worker;
  private readonly folder: string;
  /** What each writable folder held at the start: mount points. */
  private readonly fixtures = new Map<string, string[]>();

  private constructor(runner: Runner, parent: string) {
    this.folder = join(parent, randomUUID());
    const mounts: Mount[] = WRITABLE.map((target) => ({ source: this.folder + target, target, isWritable: true }));
    for (const { source } of mounts) mkdirSync(source, { recursive: true, mode: 0o700 });
    for (const [target, files] of runner.secretFiles) {
      const source = join(this.folder, `secret${mounts.length}`);
      mkdirSync(source);
      for (const [name, value] of Object.entries(files)) writeFileSync(join(source, name), value);
      mounts.push({ source, target });
    }
    const empty = join(this.folder, "empty");
    mkdirSync(empty);
    this.worker = new Worker(runner.launch({ mounts, empty }), this.folder);
  }

  static async start(runner: Runner, parent: string): Promise<Sandbox> {
    const sandbox = new Sandbox(runner, parent);
    if (!(await sandbox.worker.started())) {
      await sandbox.stop();
      throw runner.fault(sandbox.worker.complaint.trim());
    }
    for (const path of WRITABLE) sandbox.fixtures.set(path, readdirSync(sandbox.folder + path));
    return sandbox;
  }

  /** Leaves nothing of the last command. The inputs are copies, which the next may change or move. */
  async prepare(inputs: InputFiles, blobs: Blobs): Promise<void> {
    // Removing a folder and making it again costs more than a small file does.
    const needed = new Set([this.folder + OUTPUT_FOLDER]);
    for (const path of inputs.keys())
      for (let parent = dirname(path); parent !== "/pfs"; parent = dirname(parent)) needed.add(this.folder + parent);
    for (const [path, kept] of this.fixtures) emptyFolder(this.folder + path, kept, needed);
    for (const folder of needed) if (!existsSync(folder)) mkdirSync(folder, { recursive: true });
    for (const [path, content] of inputs) {
      const file = this.folder + path;
      const bytes = content.isEmptied ? Buffer.alloc(0) : await blobs.open(content);
      if (Buffer.isBuffer(bytes)) writeFileSync(file, bytes);
      else await pipeline(bytes, createWriteStream(file));
    }
  }

  storeOutput(inputs: InputFiles, batch: Batch): Promise<Map<string, Content>> {
    return storeOutput(this.folder + OUTPUT_FOLDER, inputs, batch);
  }

  async stop(): Promise<void> {
    await this.worker.stop();
    discard(this.folder);
  }
}

/** What cannot be removed is only wasted space, and the next start tries again. */
export function discard(folder: string): void {
  try {
    emptyFolder(folder);
    rmdirSync(folder);
  } catch (error) {
    log.warn({ err: error }, `the folder ${folder} could not be removed`);
  }
}
