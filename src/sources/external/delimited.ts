// CSV and TSV files.
import { invalidInput } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import { suggestion } from "../../base/suggest.ts";
import type { Expr } from "../../plan/expr.ts";
import { textField } from "../../plan/relation.ts";
import { VARCHAR } from "../../plan/types.ts";
import { converted, singleValue, splitList } from "./convert.ts";
import { type DelimitedRecord, type Dialect, delimitedRecords, firstRecords, isBlank } from "./delimited-records.ts";
import { badInput, type Conversion, excerpt, type Field, type InputColumn, type OpenedFile } from "./opened-file.ts";
import type { FormatSpec } from "./spec.ts";
import type { TextFile } from "./text-file.ts";

type DelimitedFormat = FormatSpec & { type: "csv" | "tsv" };

export interface DelimitedLayout extends Dialect {
  /** The first row that is not blank holds names. */
  readonly hasHeader: boolean;
  readonly width: number;
}

const DEFAULT_LIST_DELIMITER = "\u0001";
const INSPECTED_ROWS = 200;

export function checkDelimitedFormat({ type, columns, findColumnsFromHeader, hasHeaderRow }: DelimitedFormat): void {
  if (columns?.length || (findColumnsFromHeader ?? hasHeaderRow)) return;
  throw invalidInput(`The ${type} input format needs 'columns', or "findColumnsFromHeader": true`);
}

/** As Druid reads it: TSV knows no quotes, and a header wins over `columns`. */
export async function openDelimited(
  file: TextFile,
  format: DelimitedFormat,
  columns: readonly InputColumn[],
): Promise<OpenedFile> {
  await file.textHead();
  const { type, delimiter = type === "csv" ? "," : "\t", skipHeaderRows: skipLines, listDelimiter } = format;
  const dialect = { delimiter, quoted: type === "csv", skipLines };
  const hasHeader = format.findColumnsFromHeader ?? format.hasHeaderRow ?? false;
  const header = hasHeader ? (await firstRecords(file, dialect, 1)).find((record) => !isBlank(record)) : undefined;
  // An empty file has no header, and no rows that would need one.
  const names = hasHeader ? (header?.cells ?? columns.map(({ name }) => name)) : (format.columns ?? []);
  const trimmed = names.map((name) => name.trim());
  const fields = columns.map(({ name, type }): Field => {
    const spelled = names.includes(name) ? names : trimmed;
    const place = spelled.indexOf(name);
    if (place < 0 || spelled.lastIndexOf(name) > place) {
      const isHeader =
        !header || columns.some((each) => trimmed.some((cell) => cell.toLowerCase() === each.name.toLowerCase()));
      const advice = isHeader ? suggestion(name, trimmed.filter(Boolean)) : ". Check 'delimiter' and 'skipHeaderRows'";
      const fault = place < 0 ? `has no column '${name}'${advice}` : `has two columns '${name}'`;
      if (!header) throw invalidInput(`The input format's 'columns' ${fault}`);

      throw badInput(file.label, `line ${header.line}`, `the header ${excerpt(header.raw.trimEnd())} ${fault}`);
    }
    const convert = (value: Expr): Conversion => {
      if (type.kind === "array") return converted(splitList(value, listDelimiter ?? DEFAULT_LIST_DELIMITER), type);
      return type.kind === "varchar" && listDelimiter ? singleValue(value, listDelimiter) : converted(value, type);
    };
    return { name: textField(place), type: VARCHAR, convert };
  });
  return { ...(await openRows(file, { ...dialect, hasHeader, width: names.length })), fields };
}

/** The rows of a file, whose cells are the fields `textField(0)` and so on. */
export async function openRows(file: TextFile, given: DelimitedLayout): Promise<Omit<OpenedFile, "fields">> {
  const { delimiter, quoted, skipLines, hasHeader, width } = given;
  if (width > limits.inputColumns) {
    throw badInput(file.label, undefined, `it has ${width} columns, and the limit is ${limits.inputColumns}`);
  }
  // The engine passes over one plain line reliably. With more, or a line break in it, it can lose rows without a word.
  const linesToPass = skipLines + Number(hasHeader);
  const head = await file.textHead();
  const [firstLine = ""] = head.split(/[\r\n]/, 1);
  const start = await firstRecords(file, given, INSPECTED_ROWS);
  const layout = withPadding(given, start);
  const isPlain =
    linesToPass <= 1 &&
    !layout.isPadded &&
    (skipLines > 0 ? !firstLine.includes('"') : start[0] && !isBlank(start[0]) && !/[\r\n]./s.test(start[0].raw)) &&
    !start.some((record) => irregularity(record, start[0]));
  const readable = isPlain ? file : await file.rewritten(tidyRows(file, layout));
  const dialect = isPlain ? { delimiter, quoted, hasHeader: linesToPass > 0 } : TIDY;
  return {
    label: file.label,
    source: { kind: "delimited", files: [readable.path], gzipped: readable.gzipped, width, ...dialect },
    estimatedRows: await file.estimateRows(head),
    async placeOf(row: number): Promise<string> {
      let count = 0;
      for await (const { line } of dataRows(file, layout)) if (count++ === row) return `line ${line}`;
      return `row ${row + 1}`;
    },
    async check(): Promise<void> {
      let first: DelimitedRecord | undefined;
      for await (const record of delimitedRecords(file, layout)) {
        first ??= record;
        const fault = irregularity(record, first);
        if (fault) throw badInput(file.label, `line ${record.line}`, fault);
        if (!isBlank(record)) checkWidth(file, record, width);
      }
    },
  };
}

/** A header with a space after each delimiter shows that such spaces are no part of the values. */
export function withPadding(layout: DelimitedLayout, start: readonly DelimitedRecord[]): DelimitedLayout {
  const laterNames = layout.hasHeader ? (start.find((record) => !isBlank(record))?.cells.slice(1) ?? []) : [];
  return { ...layout, isPadded: laterNames.length > 0 && laterNames.every((name) => name.startsWith(" ")) };
}

/** What the engine's reader refuses, though its meaning is clear. */
function irregularity(record: DelimitedRecord, first: DelimitedRecord | undefined): string | undefined {
  if (isBlank(record) && /[^\r\n]/.test(record.raw) && record.cells.length !== first?.cells.length) {
    return "this blank row has spaces or delimiters in it; remove it";
  }
  const ending = ({ raw }: DelimitedRecord): string | undefined => /[\r\n]$/.exec(raw)?.[0];
  // The last line may have no ending.
  return first && (ending(record) ?? ending(first)) !== ending(first)
    ? "the file mixes Windows and Unix line endings; save it with one kind"
    : undefined;
}

export function checkWidth({ label }: TextFile, { cells, line, raw }: DelimitedRecord, width: number): void {
  // Empty cells past the last column hold nothing to lose.
  if (cells.length >= width && cells.slice(width).every((cell) => cell === "")) return;
  const count = `${cells.length} field${cells.length === 1 ? "" : "s"}`;
  throw badInput(label, `line ${line}`, `${excerpt(raw.trimEnd())} has ${count}, and should have ${width}`);
}

export async function* dataRows(file: TextFile, layout: DelimitedLayout): AsyncGenerator<DelimitedRecord> {
  let isHeader = layout.hasHeader;
  for await (const record of delimitedRecords(file, layout)) {
    if (isBlank(record)) continue;
    if (!isHeader) yield record;
    isHeader = false;
  }
}

const TIDY = { delimiter: ",", quoted: true, hasHeader: true };
const TIDY_BATCH_CHARACTERS = 2 ** 16;

/** The rows alone, in the dialect `TIDY`. */
async function* tidyRows(file: TextFile, layout: DelimitedLayout): AsyncGenerator<string> {
  let batch = `${Array.from({ length: layout.width }, (_, place) => textField(place)).join()}\n`;
  for await (const record of dataRows(file, layout)) {
    checkWidth(file, record, layout.width);
    batch += `${record.cells.map((cell) => cell && `"${cell.replaceAll('"', '""')}"`).join()}\n`;
    if (batch.length < TIDY_BATCH_CHARACTERS) continue;
    yield batch;
    batch = "";
  }
  yield batch;
}
