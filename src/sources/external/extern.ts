// EXTERN: an input source and an input format, as a relation.
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { invalidInput, unsupported } from "../../base/errors.ts";
import type { Storage } from "../../storage/storage.ts";
import { checkedUrls, download } from "./download.ts";
import { fileRelation } from "./file-relation.ts";
import type { OpenInput } from "./input.ts";
import { openJson } from "./json.ts";
import { type LocalAccess, localFiles } from "./local-files.ts";
import type { InputFile, OpenedFile } from "./opened-file.ts";
import { readSpec, type SourceSpec } from "./spec.ts";
import { TextFile, type Workspace } from "./text-file.ts";

export function externOpener({ scratch }: Storage, access: LocalAccess): OpenInput {
  return async (call, signal) => {
    const { source, format, columns } = readSpec(call);
    if (!columns) throw invalidInput("EXTERN needs its columns: add EXTEND (name TYPE, ...)");
    if (format.type !== "json") throw unsupported(`The input format '${format.type}' is not supported`);
    const fetchFiles = await locate(source, access);
    const directory = await scratch.create();
    const workspace = { directory: directory.path, signal };
    let files: OpenedFile[] | undefined;
    return {
      relation: fileRelation(columns, () => files ?? []),
      async fetch(): Promise<void> {
        if (files) return;
        const opened = [];
        for (const file of await fetchFiles(workspace)) {
          opened.push(await openJson(await TextFile.open(file, workspace), columns));
        }
        files = opened;
      },
      diagnose: async () => undefined,
      dispose: directory.remove,
    };
  };
}

/** Refuses what may not be read now, and gives the slow part for later. */
async function locate(
  source: SourceSpec,
  access: LocalAccess,
): Promise<(workspace: Workspace) => Promise<InputFile[]>> {
  switch (source.type) {
    case "http":
      checkedUrls(source);
      return ({ directory, signal }) => download(source, directory, signal);
    case "local": {
      const files = await localFiles(source, access);
      return async () => files;
    }
    case "inline":
      return async ({ directory }) => {
        const path = join(directory, "inline");
        await writeFile(path, source.data);
        return [{ label: "The inline data", path }];
      };
  }
}
