// Writes one sheet of a workbook as CSV, with a line for each of its rows.
import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { parentPort, workerData } from "node:worker_threads";
import readWorkbook from "read-excel-file/node";

export interface SheetJob {
  readonly path: string;
  readonly sheet: string | undefined;
  readonly target: string;
}

export type SheetAnswer = { readonly sheet: string } | { readonly fault: string };

const BATCH_CHARACTERS = 2 ** 18;
/** A time of day is stored as a fraction of the day before this one. */
const FIRST_DAY = Date.UTC(1899, 11, 31);

/** The digits of a whole number are kept as stored, since a double may not hold them. */
function numberText(stored: string): string {
  if (/^-?\d+$/.test(stored)) return stored;
  const value = Number(stored);
  return Math.abs(value) < 2 ** 53 ? String(value) : value.toExponential();
}

function timeText(time: Date): string {
  // A fraction of a day may fall just short of a whole second, and the library rounds down.
  const millis = time.getTime() + Number(time.getUTCMilliseconds() === 999);
  const written = new Date(millis).toISOString().replace(/(?:\.000)?Z$/, "");
  return millis < FIRST_DAY ? written.replace(/.*T/, "") : written.replace(/T00:00:00$/, "");
}

function cellText(cell: unknown): string {
  const text = cell instanceof Date ? timeText(cell) : String(cell ?? "");
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function* csvOf(rows: readonly (readonly unknown[])[]): Generator<string> {
  let batch = "";
  for (const row of rows) {
    batch += `${row.map(cellText).join()}\n`;
    if (batch.length < BATCH_CHARACTERS) continue;
    yield batch;
    batch = "";
  }
  yield batch;
}

async function writeSheet({ path, sheet: wanted, target }: SheetJob): Promise<SheetAnswer> {
  const sheets = await readWorkbook(path, { trim: false, parseNumber: numberText }).catch(() => undefined);
  if (!sheets) return { fault: "this workbook cannot be read; open it in Excel and save it again" };
  const filled = sheets.filter(({ data }) => data.length > 0);
  const [chosen, rival] = filled.filter(({ sheet }) => (wanted ?? sheet).toLowerCase() === sheet.toLowerCase());
  const names = filled.map(({ sheet }) => `'${sheet}'`).join(", ");
  if (filled.length === 0) return { fault: "it has no rows" };
  if (!chosen) return { fault: `it has no sheet '${wanted}' with rows, only ${names}` };
  if (rival) return { fault: `it has the sheets ${names}; choose one with --sheet` };
  await pipeline(csvOf(chosen.data), createWriteStream(target));
  return { sheet: chosen.sheet };
}

parentPort?.postMessage(await writeSheet(workerData));
