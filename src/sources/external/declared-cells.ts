// Finds the columns that a statement declares among the cells of CSV files, TSV files and sheets.
import { invalidInput, MortiseError } from "../../base/errors.ts";
import { suggestion } from "../../base/suggest.ts";
import { textField } from "../../plan/relation.ts";
import { VARCHAR } from "../../plan/types.ts";
import { openRows } from "./delimited.ts";
import { firstRecords, isBlank } from "./delimited-records.ts";
import { folderField, folderValues } from "./folder-columns.ts";
import { asStored, badInput, excerpt, type Field, type OpenedFile } from "./opened-file.ts";
import type { FormatSpec } from "./spec.ts";
import type { TextFile } from "./text-file.ts";
import { openCells } from "./upload/inspect-delimited.ts";
import type { ReadingOptions } from "./upload/options.ts";

/** Files with a field of text for each name. */
export interface DeclaredCells {
  readonly files: readonly OpenedFile[];
  /** The first values of each. */
  readonly samples: readonly (readonly string[])[];
  readonly hasSemicolons?: boolean;
}

type DelimitedFormat = FormatSpec & { type: "csv" | "tsv" };

const SAMPLED_ROWS = 200;

/** Files that Druid could read are read as Druid would. Others are looked at as `mortise load` looks at them. */
export async function declaredCells(
  texts: readonly TextFile[],
  format: FormatSpec,
  names: readonly string[],
  options: ReadingOptions,
  mayGuess = false,
): Promise<DeclaredCells> {
  const isDruids = (format.type === "csv" || format.type === "tsv") && (options.header || format.columns?.length);
  if (!isDruids) return found(texts, names, options, mayGuess);
  const planned: Awaited<ReturnType<typeof asDescribed>>[] = [];
  try {
    for (const file of texts) planned.push(await asDescribed(file, format, names, options));
  } catch (error) {
    if (!(error instanceof MortiseError) || !options.header) throw error;
    return found(texts, names, options, mayGuess).catch((other) => {
      throw isMissing(other) ? error : other;
    });
  }
  const files: OpenedFile[] = [];
  for (const { open } of planned) files.push(await open(mayGuess));
  return { files, samples: planned[0]?.samples ?? [] };
}

/** As in Druid, TSV knows no quotes, and a header wins over `columns`. */
async function asDescribed(
  file: TextFile,
  { type, columns = [], quotes = type === "csv" }: DelimitedFormat,
  wanted: readonly string[],
  { delimiter = type === "csv" ? "," : "\t", skip: skipLines = 0, header: hasHeader = false }: ReadingOptions,
): Promise<{ readonly samples: DeclaredCells["samples"]; open(mayGuess: boolean): Promise<OpenedFile> }> {
  await file.textHead();
  const dialect = { delimiter, quoted: quotes, skipLines };
  const records = (await firstRecords(file, dialect, SAMPLED_ROWS)).filter((record) => !isBlank(record));
  const header = hasHeader ? records.shift() : undefined;
  // An empty file has no header, and no rows that would need one.
  const names = hasHeader ? (header?.cells ?? wanted) : columns;
  const trimmed = names.map((name) => name.trim());
  const folders = folderValues(file.label);
  const places = wanted.map((name) => {
    const spelled = names.includes(name) ? names : trimmed;
    const place = spelled.indexOf(name);
    if (place < 0 ? folders.has(name) : spelled.lastIndexOf(name) === place) return place;
    const fault =
      place < 0 ? `has no column '${name}'${suggestion(name, trimmed.filter(Boolean))}` : `has two columns '${name}'`;
    if (!header) throw invalidInput(`The input format's 'columns' ${fault}`);
    throw badInput(file.label, `line ${header.line}`, `the header ${excerpt(header.raw.trimEnd())} ${fault}`);
  });
  const fields = wanted.map((name, index): Field => {
    const place = places[index] ?? -1;
    return place < 0
      ? folderField(folders.get(name) ?? null, asStored)
      : { name: textField(place), type: VARCHAR, convert: asStored };
  });
  return {
    samples: places.map((place) => records.map(({ cells }) => cells[place] ?? "")),
    open: async (mayGuess) => ({
      ...(await openRows(file, { ...dialect, hasHeader, width: names.length }, mayGuess)),
      fields,
    }),
  };
}

const MISSING = "ColumnNotFound";
const isMissing = (error: unknown): boolean => error instanceof MortiseError && error.code === MISSING;

async function found(
  texts: readonly TextFile[],
  names: readonly string[],
  options: ReadingOptions,
  mayGuess: boolean,
): Promise<DeclaredCells> {
  const { columns, files, hasSemicolons } = await openCells(
    texts,
    { ...options, header: options.header ?? true },
    mayGuess,
  );
  const known = columns.map(({ name }) => name);
  const fieldOf = ({ label, fields }: OpenedFile, name: string): Field => {
    const [field, folders] = [fields[known.indexOf(name)], folderValues(label)];
    if (field && field.constant === undefined) return field;
    if (folders.has(name)) return folderField(folders.get(name) ?? null, asStored);
    const advice = field ? "" : suggestion(name, known);
    throw new MortiseError("INVALID_INPUT", `${label}: it has no column '${name}'${advice}`, { code: MISSING });
  };
  return {
    files: files.map((file) => ({ ...file, fields: names.map((name) => fieldOf(file, name)) })),
    samples: names.map((name) => columns[known.indexOf(name)]?.sample ?? []),
    hasSemicolons,
  };
}
