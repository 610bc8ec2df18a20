// Finds the format and the columns of a file that came with no description.
import { invalidInput } from "../../../base/errors.ts";
import { limits } from "../../../base/limits.ts";
import { suggestion } from "../../../base/suggest.ts";
import { printJsonObjects } from "../../../engines/duckdb/print-source.ts";
import type { Expr } from "../../../plan/expr.ts";
import { textField } from "../../../plan/relation.ts";
import { arrayOf, VARCHAR } from "../../../plan/types.ts";
import { openRows } from "../delimited.ts";
import { diagnose } from "../diagnose.ts";
import { JsonFile } from "../json.ts";
import { badInput, type Field, type InputColumn, type OpenedFile } from "../opened-file.ts";
import { isParquet, ParquetFile } from "../parquet.ts";
import { TextFile } from "../text-file.ts";
import type { Workspace } from "../workspace.ts";
import { findLayout, unnamedColumn } from "./find-layout.ts";
import { columnValue, type InferredColumn, inferTypes } from "./infer-types.ts";
import type { ReadingOptions } from "./options.ts";

export interface FoundColumn extends InputColumn {
  readonly neverNull: boolean;
  /** It is known to have no values, so its type says nothing. */
  readonly isEmpty?: boolean;
}

export interface Inspected {
  readonly format: NonNullable<ReadingOptions["format"]>;
  readonly delimiter?: string;
  /** The lines above the header. */
  readonly skippedLines?: number;
  readonly columns: readonly FoundColumn[];
  readonly file: OpenedFile;
}

/** Rows of JSON below a stray line or two are still JSON, and the error is about those lines. */
const JSON_START = /^\s*(?:\{|\[\s*[{\]]|(?:.*\r?\n){1,3}\{")/;

const byteOrderMarks: Readonly<Record<string, string>> = { fffe: "utf-16le", feff: "utf-16be" };

export async function inspect(path: string, options: ReadingOptions, workspace: Workspace): Promise<Inspected> {
  const { kind, file } = await recognize(await TextFile.open({ label: options.file, path }, workspace), options);
  return { parquet: inspectParquet, json: inspectJson, delimited: inspectDelimited }[kind](file, options, workspace);
}

/** What kind of file it is, and the same file in UTF-8 if it is text. */
export async function recognize(
  stored: TextFile,
  options: Pick<ReadingOptions, "format" | "encoding">,
): Promise<{ readonly kind: "parquet" | "json" | "delimited"; readonly file: TextFile }> {
  const start = await stored.head(4);
  if (options.format ? options.format === "parquet" : isParquet(start)) return { kind: "parquet", file: stored };
  const encoding = options.encoding ?? byteOrderMarks[start.toString("hex", 0, 2)];
  const file = encoding ? await stored.decoded(encoding) : stored;
  const isJson = options.format ? options.format === "json" : JSON_START.test(await file.textHead());
  return { kind: isJson ? "json" : "delimited", file };
}

async function inspectParquet(file: TextFile, options: ReadingOptions, workspace: Workspace): Promise<Inspected> {
  const parquet = await ParquetFile.open(file, workspace);
  const columns = parquet.columns.map(({ name, type, neverNull }) => ({
    name,
    type: options.text.includes(name) ? VARCHAR : type,
    neverNull,
  }));
  return { format: "parquet", columns, file: parquet.opened(columns) };
}

async function inspectJson(file: TextFile, options: ReadingOptions, workspace: Workspace): Promise<Inspected> {
  const json = await JsonFile.open(file);
  const bare = json.opened([]);
  const rows = await json.firstRows();
  // A key's latest place in a row is its place in a row that lacks none.
  const keys = await diagnosed(
    bare,
    workspace,
    workspace.rows<[string]>(`
      SELECT key FROM (
        SELECT unnest(keys) AS key, generate_subscripts(keys, 1) AS place
        FROM (SELECT DISTINCT json_keys(object) AS keys FROM ${printJsonObjects(bare.source)})
      ) GROUP BY key ORDER BY max(place), key LIMIT ${limits.inputColumns + 1}`),
  );
  if (keys.length === 0) throw badInput(file.label, undefined, "it has no rows");
  if (keys.length > limits.inputColumns) {
    throw badInput(file.label, undefined, `it has more keys than the limit of ${limits.inputColumns} columns`);
  }
  await json.checkNotWrapped(options.text, "name that key with --text");
  const sampled = keys.map(([name]) => ({
    name,
    sample: rows.flatMap(({ object }) =>
      Object.hasOwn(object, name) && object[name] !== null ? JSON.stringify(object[name]) : [],
    ),
  }));
  // An array's field is raw.
  const raw = json.opened(sampled.map(({ name }) => ({ name, type: arrayOf(VARCHAR) })));
  const inferred = await diagnosed(raw, workspace, inferTypes(raw, sampled, options, workspace));
  const columns = inferred.map(described);
  const fields = inferred.map((column, place) => fieldOf(column, place, options));
  return { format: "json", columns, file: { ...json.opened(columns), fields } };
}

async function inspectDelimited(file: TextFile, options: ReadingOptions, workspace: Workspace): Promise<Inspected> {
  const { layout, columns } = await findLayout(file, options);
  const { delimiter, skipLines } = layout;
  const rows = await openRows(file, layout);
  const raw = { ...rows, fields: columns.map(({ name }, place) => fieldOf({ name }, place, options)) };
  const inferred = await diagnosed(raw, workspace, inferTypes(raw, columns, { ...options, delimiter }, workspace));
  // A delimiter at the end of each line makes a last column with neither a name nor a value.
  const kept = inferred.findLastIndex(({ name, isEmpty }, place) => !isEmpty || name !== unnamedColumn(place)) + 1;
  return {
    format: delimiter === "\t" && kept > 1 ? "tsv" : "csv",
    delimiter: layout.width > 1 ? delimiter : undefined,
    skippedLines: skipLines,
    columns: inferred.slice(0, kept).map(described),
    file: { ...rows, fields: inferred.map((column, place) => fieldOf(column, place, options)) },
  };
}

function described({ name, reading, neverNull, isEmpty }: InferredColumn): FoundColumn {
  return { name, type: reading?.type ?? VARCHAR, neverNull, isEmpty };
}

function fieldOf({ reading }: Partial<InferredColumn>, place: number, options: ReadingOptions): Field {
  return {
    name: textField(place),
    type: VARCHAR,
    convert: (field: Expr) => ({ value: columnValue(field, reading, options) }),
  };
}

function diagnosed<T>(file: OpenedFile, workspace: Workspace, work: Promise<T>): Promise<T> {
  return work.catch(async (error) => {
    throw (await diagnose(error, [], [file], workspace)) ?? error;
  });
}

export function columnNamed({ columns, file }: Inspected, name: string): FoundColumn {
  const column = columns.find((each) => each.name === name);
  if (column) return column;
  const known = columns.map((each) => each.name);
  throw invalidInput(`${file.label} has no column '${name}'${suggestion(name, known)}`);
}
