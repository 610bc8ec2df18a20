// Writes one sheet of a workbook as CSV, with a line for each of its rows.
import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { parentPort, workerData } from "node:worker_threads";
import { type ErrorCategory, MortiseError } from "../../../base/errors.ts";
import { limits } from "../../../base/limits.ts";
import { badInput, type InputFile } from "../opened-file.ts";
import { type Sheet, Workbook } from "./sheets.ts";
import { withZip } from "./zip.ts";

export interface SheetJob {
  readonly file: InputFile;
  readonly sheet: string | undefined;
  readonly target: string;
}

export type SheetAnswer =
  | { readonly sheet: string }
  | { readonly fault: string; readonly category: ErrorCategory; readonly code: string | undefined };

interface Line {
  readonly text: string;
  readonly width: number;
}

const BATCH_CHARACTERS = 2 ** 18;
const EMPTY: Line = { text: "", width: 1 };

const quoted = (text: string): string => (/[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);

function* csvOf(lines: readonly (Line | undefined)[], widest: number): Generator<string> {
  let batch = "";
  for (const { text, width } of Array.from(lines, (line) => line ?? EMPTY)) {
    batch += `${text}${",".repeat(widest - width)}\n`;
    if (batch.length < BATCH_CHARACTERS) continue;
    yield batch;
    batch = "";
  }
  yield batch;
}

async function chosenSheet(workbook: Workbook, { file, sheet: wanted }: SheetJob): Promise<Sheet> {
  const filled: Sheet[] = [];
  for (const sheet of workbook.sheets) if (await workbook.hasValues(sheet)) filled.push(sheet);
  const [chosen, rival] = filled.filter(({ name }) => (wanted ?? name).toLowerCase() === name.toLowerCase());
  const names = filled.map(({ name }) => `'${name}'`).join(", ");
  const refuse = (fault: string): MortiseError => badInput(file.label, undefined, fault);
  if (filled.length === 0) throw refuse("it has no rows");
  if (!chosen) throw refuse(`it has no sheet '${wanted}' with rows, only ${names}`);
  if (rival) throw refuse(`it has the sheets ${names}; choose one with --sheet`);
  return chosen;
}

async function readSheet(job: SheetJob): Promise<{ sheet: string; lines: Line[]; widest: number }> {
  const { label } = job.file;
  const found = { sheet: "", lines: [] as Line[], widest: 1 };
  await withZip(job.file, async (members) => {
    const workbook = await Workbook.open(label, members);
    const sheet = await chosenSheet(workbook, job);
    found.sheet = sheet.name;
    await workbook.readRows(sheet, (row, cells) => {
      found.widest = Math.max(found.widest, cells.length);
      // Each empty cell takes a byte in the CSV file.
      if (row * found.widest > limits.workbookBytes) {
        const fault = `it spans ${row} rows and ${found.widest} columns; remove the cells outside its table`;
        throw badInput(label, `sheet '${sheet.name}'`, fault);
      }
      found.lines[row - 1] = { text: cells.map(quoted).join(), width: cells.length };
    });
  });
  return found;
}

async function writeSheet(job: SheetJob): Promise<SheetAnswer> {
  const found = await readSheet(job).catch((error) =>
    error instanceof MortiseError
      ? error
      : badInput(job.file.label, undefined, "this workbook cannot be read; open it in Excel and save it again"),
  );
  if (found instanceof MortiseError) return { fault: found.reason, category: found.category, code: found.code };
  await pipeline(csvOf(found.lines, found.widest), createWriteStream(job.target));
  return { sheet: found.sheet };
}

parentPort?.postMessage(await writeSheet(workerData));
