// The folders that user code writes to. Nothing in them is trusted: no link is followed, and modes may be anything.
import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import { chmodSync, lstatSync, readdirSync, readlinkSync, renameSync, rmdirSync, unlinkSync } from "node:fs";
import { posix } from "node:path";
import { invalidInput } from "../../base/errors.ts";
import type { Batch } from "../../repos/batch.ts";
import type { Content } from "../../repos/content.ts";
import { normalPath } from "../../repos/paths.ts";
import { isWithin } from "./launch.ts";

export const OUTPUT_FOLDER = "/pfs/out";

const SLASH = Buffer.from("/");
/** Folders can nest deeper than a path may be long, so one this far down is moved to the top to be removed. */
const DEEPEST_BYTES = 400;

/**
 * The entries named in `kept` are left as they are, and the folders at the paths in `reused` are only emptied.
 * Names are bytes here, since user code may have made ones that are not UTF-8.
 */
export function emptyFolder(top: string, kept: readonly string[] = [], reused?: ReadonlySet<string>): void {
  const longest = Buffer.byteLength(top) + DEEPEST_BYTES;
  const lifted: string[] = [];
  function empty(folder: Buffer, spared: readonly string[] = []): void {
    chmodSync(folder, 0o700);
    for (const entry of readdirSync(folder, { withFileTypes: true, encoding: "buffer" })) {
      if (spared.includes(entry.name.toString())) continue;
      const path = Buffer.concat([folder, SLASH, entry.name]);
      if (!entry.isDirectory()) unlinkSync(path);
      else if (path.length > longest) {
        const place = `${top}/${randomUUID()}`;
        chmodSync(path, 0o700);
        renameSync(path, place);
        lifted.push(place);
      } else {
        empty(path);
        if (!reused?.has(path.toString()) || !isUtf8(path)) rmdirSync(path);
      }
    }
  }
  empty(Buffer.from(top), kept);
  for (const folder of lifted) {
    empty(Buffer.from(folder));
    rmdirSync(folder);
  }
}

/**
 * Stores what a command left in its output folder, by path in the repo. A symbolic link stands for the input or output
 * files that it names, which is worked out from its text: `inputs` has them by their paths in the sandbox.
 */
export async function storeOutput(
  folder: string,
  inputs: ReadonlyMap<string, Content>,
  batch: Batch,
): Promise<Map<string, Content>> {
  if (!lstatSync(folder, { throwIfNoEntry: false })?.isDirectory())
    throw invalidInput(`${OUTPUT_FOLDER} is no longer a directory`);
  const files = new Map<string, Content>();
  const links = new Map<string, string>();
  const waiting = [""];
  for (let directory = waiting.pop(); directory !== undefined; directory = waiting.pop()) {
    chmodSync(folder + directory, 0o700);
    for (const entry of readdirSync(folder + directory, { withFileTypes: true })) {
      const path = normalPath(`${directory}/${entry.name}`);
      if (path.includes("\uFFFD") && !lstatSync(folder + path, { throwIfNoEntry: false }))
        throw invalidInput(`The name of ${OUTPUT_FOLDER}${path} is not UTF-8`);
      if (entry.isDirectory()) waiting.push(path);
      else if (entry.isSymbolicLink()) links.set(path, readlinkSync(folder + path));
      else if (entry.isFile()) {
        chmodSync(folder + path, 0o600);
        files.set(path, await batch.addFile(folder + path));
      } else throw invalidInput(`${OUTPUT_FOLDER}${path} is not a file, a directory or a link to one`);
    }
  }
  if (links.size === 0) return files;

  const targets = new Map([...inputs, ...[...files].map(([path, file]) => [OUTPUT_FOLDER + path, file] as const)]);
  for (const [path, text] of links) {
    const target = posix.resolve(posix.dirname(OUTPUT_FOLDER + path), text);
    const file = targets.get(target);
    const named = file ? [[target, file] as const] : [...targets].filter(([other]) => isWithin(other, target));
    if (named.length === 0 || !target.startsWith("/pfs/"))
      throw invalidInput(`${OUTPUT_FOLDER}${path} is a link to ${text}, which is none of the datum's files; copy it`);
    for (const [other, content] of named) files.set(normalPath(path + other.slice(target.length)), content);
  }
  return files;
}
