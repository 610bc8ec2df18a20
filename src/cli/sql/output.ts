// A result as text, in each of the command's formats.
import { isNumberColumn, type Result, type ResultColumn, type Row } from "../../client/result.ts";
import { streamTable } from "../table.ts";
import { printable } from "../terminal.ts";

export interface OutputOptions {
  readonly format: "table" | "csv" | "json" | "jsonl";
  readonly formulaGuard: boolean;
}

const NUMBER = /^-?\d+(?:\.\d+)?(?:e[+-]?\d+)?$/i;

export function resultText(result: Result, { format, formulaGuard }: OutputOptions): AsyncIterable<string> {
  if (format === "table") return streamTable(result);
  return format === "csv" ? csv(result, formulaGuard) : json(result, format === "json");
}

/** NULL is an empty field, and empty text is a quoted one. */
async function* csv({ columns, batches }: Result, formulaGuard: boolean): AsyncGenerator<string> {
  const numeric = columns.map(isNumberColumn);
  const field = (value: string | null, isNumber?: boolean): string => {
    if (value === null || isNumber) return value ?? "";
    const isFormula = formulaGuard && /^\s*[=+\-@]/.test(value) && !NUMBER.test(value);
    const text = (isFormula ? "'" : "") + (process.stdout.isTTY ? printable(value) : value);
    // Some spreadsheets split at semicolons or tabs, which would start a new cell in the middle of this one.
    return /^$|[,;"\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  // Readers skip an empty line, and would lose the row.
  const line = (row: Row): string => `${row.map((value, index) => field(value, numeric[index])).join() || '""'}\n`;
  yield `${columns.map(({ name }) => field(name)).join()}\n`;
  for await (const batch of batches) yield batch.map(line).join("");
}

function jsonWriter(column: ResultColumn): (value: string | null | undefined) => string {
  const key = `${JSON.stringify(column.name)}:`;
  const isNumber = isNumberColumn(column);
  const isJson = ["BOOLEAN", "ARRAY", "COMPLEX<json>"].includes(column.type);
  return (value = null) => key + (isJson || (isNumber && NUMBER.test(`${value}`)) ? value : JSON.stringify(value));
}

async function* json({ columns, batches }: Result, isArray: boolean): AsyncGenerator<string> {
  const writers = columns.map(jsonWriter);
  // JSON leaves some control characters bare, and their escapes mean the same.
  const object = (row: Row): string => printable(`{${writers.map((write, index) => write(row[index])).join()}}`);
  let rows = 0;
  const line = (row: Row): string => (isArray ? `${rows++ > 0 ? "," : ""}\n${object(row)}` : `${object(row)}\n`);
  if (isArray) yield "[";
  for await (const batch of batches) yield batch.map(line).join("");
  if (isArray) yield rows > 0 ? "\n]\n" : "]\n";
}
