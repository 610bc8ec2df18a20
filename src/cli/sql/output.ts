// A result as text, in each of the command's formats.
import type { Result } from "../../client/result.ts";
import { csvText, jsonText } from "../../client/result-text.ts";
import { streamTable } from "../table.ts";
import { printable } from "../terminal.ts";

export interface OutputOptions {
  readonly format: "table" | "csv" | "json" | "jsonl";
  readonly formulaGuard: boolean;
}

export function resultText(result: Result, { format, formulaGuard }: OutputOptions): AsyncIterable<string> {
  if (format === "table") return streamTable(result);
  if (format === "csv") return csvText(result, formulaGuard, process.stdout.isTTY ? printable : String);
  // JSON leaves some control characters bare, and their escapes mean the same.
  return jsonText(result, format === "json", printable);
}
