// A lookup from a file under the import directory, the newest file of a folder there, or a URL.
import { copyFile, stat } from "node:fs/promises";
import { basename, dirname, join, normalize } from "node:path";
import { fileURLToPath } from "node:url";
import { minBy } from "../../base/collections.ts";
import { invalidInput, MortiseError, present, unsupported } from "../../base/errors.ts";
import { quoteText } from "../../engines/duckdb/quote.ts";
import type { Storage } from "../../storage/storage.ts";
import { checkedUrls, download } from "../external/download.ts";
import { type LocalAccess, localFiles } from "../external/local-files.ts";
import { badInput, type InputFile } from "../external/opened-file.ts";
import type { Workspace } from "../external/workspace.ts";
import { contentMark, inWorkspace, type LookupSource } from "./feed.ts";
import { loadFile } from "./file-entries.ts";
import type { UriNamespace } from "./spec.ts";

interface Origin {
  check(): Promise<void>;
  /** A copy in the workspace, which nobody changes while it is read. */
  fetch(workspace: Workspace): Promise<InputFile>;
}

export function uriSource(spec: UriNamespace, storage: Storage, access: LocalAccess): LookupSource {
  const origin = /^https?:/i.test(spec.uri ?? "") ? webOrigin(present(spec.uri)) : localOrigin(spec, access);
  return {
    check: origin.check,
    pauseMs: () => spec.pollPeriod || Number.POSITIVE_INFINITY,
    refresh: (table, signal) =>
      inWorkspace(storage, signal, async (workspace) => {
        const file = await origin.fetch(workspace);
        // Most likely it is being written.
        if ((await stat(file.path)).size === 0) throw badInput(file.label, undefined, "the file is empty");
        const mark = await contentMark(file.path);
        if (mark === table.mark) return;
        await loadFile(table, file, spec.namespaceParseSpec, mark, workspace);
      }),
  };
}

function webOrigin(uri: string): Origin {
  const source = { type: "http" as const, uris: [uri] };
  return {
    check: async () => void checkedUrls(source),
    fetch: async ({ directory, signal }) => present((await download(source, directory, signal))[0]),
  };
}

function localOrigin({ uri, uriPrefix, fileRegex }: UriNamespace, access: LocalAccess): Origin {
  const name = pathOf(uri ?? present(uriPrefix));
  const wanted = uri === undefined ? { files: [], baseDir: name, filter: "*" } : { files: [name] };
  const find = (): Promise<InputFile[]> => localFiles({ type: "local", ...wanted }, access);
  return {
    async check() {
      await find().catch((error) => {
        if (error instanceof MortiseError && error.category === "FORBIDDEN") throw error;
      });
    },
    async fetch(workspace) {
      const files = await find();
      if (uri !== undefined && files.length > 1)
        throw invalidInput(`${name} is several files; uriPrefix takes the newest`);
      const { label, path } = uri === undefined ? await newest(files, name, fileRegex, workspace) : present(files[0]);
      const copy = join(workspace.directory, "copy");
      const before = await stat(path);
      await copyFile(path, copy);
      if ((await stat(path)).mtimeMs !== before.mtimeMs)
        throw badInput(label, undefined, "it changed while it was read");
      return { label, path: copy };
    },
  };
}

function pathOf(uri: string): string {
  if (!/^[a-z][\w+.-]+:/i.test(uri)) return uri;
  if (!/^file:/i.test(uri))
    throw unsupported("A lookup's uri is a path, or a file, http or https URL; its uriPrefix is a path or a file URL");
  try {
    return fileURLToPath(uri);
  } catch {
    throw invalidInput("A file's URL looks like file:///folder/name");
  }
}

/** Of the folder's own files whose whole name matches. The engine matches, since it cannot take exponential time. */
async function newest(
  files: readonly InputFile[],
  folder: string,
  pattern = ".*",
  workspace: Workspace,
): Promise<InputFile> {
  const own = files.filter(({ label }) => dirname(label) === dirname(join(normalize(folder), "file")));
  const names = `[${own.map(({ label }) => quoteText(basename(label))).join(", ")}]::VARCHAR[]`;
  const matches = await workspace.rows<[boolean]>(`SELECT regexp_full_match(unnest(${names}), ${quoteText(pattern)})`);
  const dated = own
    .filter((_, place) => matches[place]?.[0])
    .map(async (file) => ({ file, changed: (await stat(file.path)).mtimeMs }));
  // Of two files of one time, the later name wins.
  const found = minBy((await Promise.all(dated)).reverse(), ({ changed }) => -changed);
  if (!found) throw invalidInput(`No file in ${folder} matches '${pattern}'`);
  return found.file;
}
