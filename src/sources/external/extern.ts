// EXTERN: an input source and an input format, as a relation.
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { invalidInput } from "../../base/errors.ts";
import type { Storage } from "../../storage/storage.ts";
import { checkDelimitedFormat, openDelimited } from "./delimited.ts";
import { checkedUrls, download } from "./download.ts";
import { fileInput } from "./file-input.ts";
import type { OpenInput } from "./input.ts";
import { JsonFile } from "./json.ts";
import { type LocalAccess, localFiles } from "./local-files.ts";
import type { InputColumn, InputFile, OpenedFile } from "./opened-file.ts";
import { ParquetFile, parquetColumns } from "./parquet.ts";
import { type FormatSpec, readSpec, type SourceSpec } from "./spec.ts";
import { TextFile } from "./text-file.ts";
import { Workspace } from "./workspace.ts";

export function externOpener(storage: Storage, access: LocalAccess): OpenInput {
  return async (call, signal) => {
    const { source, format, columns } = readSpec(call);
    if (format.type === "csv" || format.type === "tsv") checkDelimitedFormat(format);
    const fetchFiles = await locate(source, access);
    const workspace = await Workspace.create(storage, signal);
    async function eachFile<T>(open: (file: TextFile) => Promise<T>): Promise<T[]> {
      const opened: T[] = [];
      for (const file of await fetchFiles(workspace)) opened.push(await open(await TextFile.open(file, workspace)));
      return opened;
    }
    try {
      if (format.type === "parquet") {
        const openAll = (): Promise<ParquetFile[]> => eachFile((file) => ParquetFile.open(file, workspace, format));
        // Without a list of columns, nothing can be bound until the files are here.
        const early = columns ? undefined : await openAll();
        const known = columns ?? parquetColumns(early ?? []);
        return fileInput(known, workspace, async () => (early ?? (await openAll())).map((file) => file.opened(known)));
      }
      if (!columns) throw invalidInput("EXTERN needs its columns: add EXTEND (name TYPE, ...)");
      return fileInput(columns, workspace, () => eachFile((file) => openText(file, format, columns)));
    } catch (error) {
      await workspace.remove();
      throw error;
    }
  };
}

async function openText(
  file: TextFile,
  format: Exclude<FormatSpec, { type: "parquet" }>,
  columns: readonly InputColumn[],
): Promise<OpenedFile> {
  if (format.type !== "json") return openDelimited(file, format, columns);
  const json = await JsonFile.open(file);
  await json.checkDeclared(columns);
  return json.opened(columns);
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
