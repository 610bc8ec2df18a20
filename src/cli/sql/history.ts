// The prompt's earlier statements, one a line in a file that only its owner can read.
import { appendFile, readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";

export const HISTORY_SIZE = 1000;

export class History {
  private readonly path = process.env.MORTISE_HISTORY || join(homedir(), ".mortise_history");
  /** The newest first. */
  entries: string[] = [];

  async load(): Promise<void> {
    const saved = await readFile(this.path, "utf8").catch(() => "");
    this.entries = saved.split("\n").filter(Boolean).slice(-HISTORY_SIZE).reverse();
  }

  /** Appends at once, so that two prompts, or one that is killed, lose nothing. */
  async add(entry: string): Promise<void> {
    if (entry === "" || entry.includes("\n") || entry === this.entries[0]) return;
    this.entries.unshift(entry);
    // A read-only home is no reason to refuse a query.
    await appendFile(this.path, `${entry}\n`, { mode: 0o600 }).catch(() => {});
  }
}
