// Rows of a spreadsheet that may not be data. Loading them would spoil names, types or sums, so the user is asked.
import type { DelimitedRecord } from "../delimited-records.ts";
import { badInput, excerpt } from "../opened-file.ts";
import type { TextFile } from "../text-file.ts";
import type { ReadingOptions } from "./options.ts";
import { cellReadings } from "./readings.ts";

function isValue(cell = ""): boolean {
  return /^\s*\d+\s*$/.test(cell) || cellReadings.some(({ shape }) => shape.test(cell.trim()));
}

/** The cells of the first row that stand above nothing but numbers or dates. */
function cellsAboveValues([first, ...below]: readonly DelimitedRecord[]): string[] {
  return (first?.cells ?? []).filter((cell, place) => {
    const values = below.map(({ cells }) => cells[place]).filter(Boolean);
    return cell !== "" && values.length > 0 && values.every(isValue);
  });
}

export function checkHeader({ label }: TextFile, rows: readonly DelimitedRecord[], title?: DelimitedRecord): void {
  const [first, second] = rows;
  const names = cellsAboveValues(rows);
  // Only names above numbers or dates show that a row is a header, and so that the line above it is not.
  if (title && names.every(isValue)) {
    const fault = `could be a title or the header. For a title, add --skip ${title.line}; for the header, --skip ${title.line - 1}, with --delimiter if the file has one column`;
    throw badInput(label, `line ${title.line}`, `${excerpt(title.raw.trimEnd())} ${fault}`);
  }
  if (first && names.length > 0 && names.every(isValue)) {
    const fault = "could be a header or a row of data; choose with --header or --no-header";
    throw badInput(label, `line ${first.line}`, `${excerpt(first.raw.trimEnd())} ${fault}`);
  }
  const units = cellsAboveValues(rows.slice(1));
  if (second && rows.length > 3 && units.length > 0 && !units.some(isValue)) {
    const fault = `looks like a second header or a row of units. Remove it, make it the header with --skip ${second.line - 1}, or load it as data with --header`;
    throw badInput(label, `line ${second.line}`, `${excerpt(second.raw.trimEnd())} ${fault}`);
  }
}

export async function checkLastRow(
  file: TextFile,
  delimiter: string,
  names: readonly string[],
  options: ReadingOptions,
): Promise<void> {
  const last = (await file.tail()).split(/[\r\n]/).findLast((line) => /[\p{L}\d]/u.test(line)) ?? "";
  const cells = last.split(delimiter);
  const place = cells.findIndex(Boolean);
  const [name = "", next] = names.slice(place);
  const isTotal = /^"?(?:grand )?totals?:?"?$/i.test(cells[place]?.trim() ?? "");
  if (!isTotal || next === undefined || options.text.includes(name)) return;
  const fault = `looks like a row of totals. Remove it, or load it as data with --text ${excerpt(name)}`;
  throw badInput(file.label, "last line", `${excerpt(last)} ${fault}`);
}
