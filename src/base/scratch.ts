import { randomUUID } from "node:crypto";
import { mkdirSync, rmSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";

/** Room for files that outlive nothing: whatever a crash leaves here is removed at the next start. */
export class Scratch {
  constructor(private readonly root: string) {
    rmSync(root, { recursive: true, force: true });
    mkdirSync(root, { recursive: true });
  }

  /** A path that nothing else will take. */
  reserve(): { readonly path: string; remove(): Promise<void> } {
    const path = join(this.root, randomUUID());
    return { path, remove: () => rm(path, { recursive: true, force: true }) };
  }

  /** A new empty directory. */
  async create(): Promise<ReturnType<Scratch["reserve"]>> {
    const directory = this.reserve();
    await mkdir(directory.path);
    return directory;
  }

  async using<T>(work: (directory: string) => Promise<T>): Promise<T> {
    const directory = await this.create();
    return work(directory.path).finally(directory.remove);
  }
}
