// A sheet of an Excel workbook, as CSV. Its rows are held until the widest is known, so it is read in a thread with a heap of its own.
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { sumOf } from "../../../base/collections.ts";
import { MortiseError } from "../../../base/errors.ts";
import { limits } from "../../../base/limits.ts";
import { badInput, type InputFile } from "../opened-file.ts";
import type { Workspace } from "../workspace.ts";
import type { SheetAnswer, SheetJob } from "./sheet-worker.ts";
import type { Member } from "./zip.ts";

/** The built file, also where the source is run, since a thread cannot load TypeScript. */
const WORKER = new URL("../../../../dist/sources/external/unpack/sheet-worker.js", import.meta.url);

export async function sheetAsCsv(
  { label, path }: InputFile,
  members: readonly Member[],
  sheet: string | undefined,
  workspace: Workspace,
): Promise<InputFile> {
  if (!members.some(({ name }) => name === "xl/workbook.xml")) {
    throw badInput(label, undefined, "it is a document in another format than .xlsx; save it as that, or as CSV");
  }
  const tooLarge = (how: string): MortiseError =>
    new MortiseError("CAPACITY_EXCEEDED", `${label} ${how}; save the sheet as CSV`);
  if (sumOf(members, ({ size }) => size) > limits.workbookBytes) {
    throw tooLarge(`unpacks to more than the limit of ${limits.workbookBytes / 2 ** 20} MiB`);
  }

  const workerData: SheetJob = { file: { label, path }, sheet, target: workspace.newPath() };
  const worker = new Worker(WORKER, { workerData, resourceLimits: { maxOldGenerationSizeMb: limits.workbookHeapMb } });
  try {
    const [answer] = (await once(worker, "message", { signal: workspace.signal }).catch((error) => {
      workspace.signal.throwIfAborted();
      if (error.code === "ERR_WORKER_OUT_OF_MEMORY") throw tooLarge("has too many cells to hold in memory");
      throw error;
    })) as [SheetAnswer];
    if ("fault" in answer) throw new MortiseError(answer.category, answer.fault, { code: answer.code });
    return { label, path: workerData.target, sheet: answer.sheet };
  } finally {
    await worker.terminate();
  }
}
