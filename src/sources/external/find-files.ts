// The files that a name stands for: one file, those of a folder, or those that a pattern matches.
import type { Dirent } from "node:fs";
import { stat } from "node:fs/promises";
import { join } from "node:path";
import { invalidInput, MortiseError } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";

/** Who may see what is for the caller to say. */
export interface FileSystem {
  /** The path of a file or folder. Throws if it is not there, or may not be read. */
  locate(name: string): Promise<string>;
  list(folder: string): Promise<Dirent[]>;
}

export interface FoundFiles {
  readonly names: readonly string[];
  /** Documents and pictures that lay among them. */
  readonly passedOver: readonly string[];
}

/** What operating systems, Excel, Hadoop and Spark leave beside data. */
const LITTER = /^(?:\.|~\$|_[^.=]*$|thumbs\.db$|desktop\.ini$)/i;
const DOCUMENT = /^(?:readme|licen[cs]e)(?:\.txt)?$|\.(?:md|html?|pdf|docx?|png|jpe?g)$/i;
const WILDCARD = /[*?]/;

/** What a path within a folder or an archive is. */
export function roleOf(path: string): "litter" | "document" | "data" {
  const steps = path.split("/").filter((step) => step !== ".");
  if (steps.some((step) => LITTER.test(step))) return "litter";
  return DOCUMENT.test(steps.at(-1) ?? "") ? "document" : "data";
}

/** In a pattern `*` and `?` match within one name, and `**` matches any number of folders. */
export async function findFiles(name: string, system: FileSystem): Promise<FoundFiles> {
  const [names, passedOver] = [new Set<string>(), new Set<string>()];

  async function walk(folder: string, [step, ...rest]: readonly string[]): Promise<void> {
    if (step === "**" && rest.length > 0) await walk(folder, rest);
    const matches = wildcard(step ?? "*");
    const entries = await system.list(folder);
    if (entries.some((entry) => entry.name === "_delta_log")) {
      throw invalidInput(`${folder} is a Delta Lake table, whose files also hold its old versions; export it first`);
    }
    for (const entry of entries) {
      const [path, role] = [join(folder, entry.name), roleOf(entry.name)];
      if (!matches(entry.name) || (role === "litter" && entry.name !== step)) continue;
      // A link to a folder is not followed. It counts as a file, and is refused as one.
      if (entry.isDirectory()) await walk(path, step === "**" ? [step, ...rest] : rest);
      else if (rest.length === 0) (role === "document" ? passedOver : names).add(path);
      checkFileCount(names.size, name);
    }
  }

  const steps = name.split("/");
  const fixed = steps.findIndex((step) => WILDCARD.test(step));
  const path = await system.locate(name).catch((error) => {
    if (fixed < 0) throw error;
  });
  if (path && !(await stat(path)).isDirectory()) return { names: [name], passedOver: [] };
  if (path) await walk(name, []);
  else await walk(fixed > 0 ? `${steps.slice(0, fixed).join("/")}/` : ".", steps.slice(fixed).filter(Boolean));
  if (names.size === 0) throw invalidInput(path ? `${name} has no file of data` : `No file matches '${name}'`);
  return { names: [...names].sort(), passedOver: [...passedOver].sort() };
}

export function checkFileCount(count: number, label: string): void {
  if (count <= limits.inputFiles) return;
  throw new MortiseError("CAPACITY_EXCEEDED", `${label} has more than the limit of ${limits.inputFiles} files`);
}

/** As in Druid, `*` and `?` and nothing else are special. A regular expression could take exponential time. */
export function wildcard(filter: string): (name: string) => boolean {
  return (name) => {
    const letters = [...name];
    // Whether the filter so far matches the name's first 0, 1, 2... letters.
    let matches = [true, ...letters.map(() => false)];
    for (const symbol of filter) {
      const [before, first] = [matches, matches.indexOf(true)];
      if (first < 0) return false;
      matches = before.map((_, length) =>
        symbol === "*"
          ? length >= first
          : before[length - 1] === true && (symbol === "?" || symbol === letters[length - 1]),
      );
    }
    return matches.at(-1) === true;
  };
}
