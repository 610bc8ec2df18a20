// Opens files for the columns that a statement declares. A text column in which they hold a list becomes multi-value.
import { present } from "../../base/errors.ts";
import { printQuery } from "../../engines/duckdb/print-plan.ts";
import { call, type Expr, newColumn, TRUE, text } from "../../plan/expr.ts";
import { primitive } from "../../plan/functions/entry.ts";
import { type Aggregator, aggregate, aggregateCall } from "../../plan/plan.ts";
import { BOOLEAN, isNumeric, isTime, MULTI, VARCHAR } from "../../plan/types.ts";
import { chained, converted, fromCell } from "./convert.ts";
import { declaredCells } from "./declared-cells.ts";
import { diagnosed } from "./diagnose.ts";
import type { OpenedFiles } from "./file-input.ts";
import { fileRelation } from "./file-relation.ts";
import { folderField, folderValues } from "./folder-columns.ts";
import { JsonFile } from "./json.ts";
import type { Conversion, Field, InputColumn, OpenedFile } from "./opened-file.ts";
import { ParquetFile } from "./parquet.ts";
import type { FormatSpec } from "./spec.ts";
import type { TextFile } from "./text-file.ts";
import { despiteWrongGuess, type Inspection, isWorthGuessing, typesOf } from "./upload/described.ts";
import { converter } from "./upload/infer-types.ts";
import type { Recognized } from "./upload/inspect.ts";
import { isPlain, numberReadings, timeReadings } from "./upload/readings.ts";

type Columns = readonly InputColumn[];

const CONTAINS = primitive("contains", BOOLEAN, "contains($0, $1)");
const MAY_BE_LIST = primitive("may_be_list", BOOLEAN, "starts_with($0, '[')");
const SOME: Aggregator = { name: "some", returns: BOOLEAN, duckdb: "bool_or" };

export function openDeclared(
  { kind, files, sheet }: Recognized,
  format: FormatSpec,
  columns: Columns,
  inspection: Inspection,
): Promise<OpenedFiles> {
  if (kind === "parquet") return openParquet(files, columns, inspection);
  if (kind === "json") return openJson(files, columns, inspection);
  const options = sheet ? { ...inspection.options, format: "xlsx" as const } : inspection.options;
  return despiteWrongGuess({ ...inspection, options }, (attempt) => openDelimited(files, format, columns, attempt));
}

const textNames = (columns: Columns): string[] =>
  columns.filter(({ type }) => type.kind === "varchar").map(({ name }) => name);

function withLists(columns: Columns, lists: readonly string[]): Columns {
  return columns.map((column) => (lists.includes(column.name) ? { ...column, type: MULTI } : column));
}

/** The field of a column that the file lacks, if one of its folders gives it. */
function fromFolder(label: string, { name, type }: InputColumn): Field | undefined {
  const value = folderValues(label).get(name);
  return value === undefined ? undefined : folderField(value, (cell) => fromCell(cell, type));
}

async function openParquet(
  stored: readonly TextFile[],
  declared: Columns,
  { options, workspace }: Inspection,
): Promise<OpenedFiles> {
  const parquets = await ParquetFile.openAll(stored, workspace, options);
  const isList = (name: string): boolean =>
    parquets.some(({ columns }) => columns.some((column) => column.name === name && column.type.kind === "array"));
  const columns = withLists(declared, textNames(declared).filter(isList));
  const files = parquets.map((parquet) => ({
    ...parquet.unread,
    fields: columns.map((column) => {
      const isOwn = parquet.columns.some(({ name }) => name === column.name);
      return (isOwn ? undefined : fromFolder(parquet.label, column)) ?? parquet.fieldOf(column);
    }),
  }));
  return { columns, files };
}

async function openJson(texts: readonly TextFile[], declared: Columns, inspection: Inspection): Promise<OpenedFiles> {
  const names = textNames(declared);
  const jsons: { json: JsonFile; folders: (Field | undefined)[] }[] = [];
  let mayHaveLists = false;
  for (const file of texts) {
    const json = await JsonFile.open(file);
    const rows = (await json.firstRows()).map(({ object }) => object);
    const folders = declared.map((column) =>
      rows.some((row) => Object.hasOwn(row, column.name)) ? undefined : fromFolder(file.label, column),
    );
    await json.checkDeclared(declared.filter((_, place) => !folders[place]));
    mayHaveLists ||= rows.some((row) => names.some((name) => /^"?\[/.test(JSON.stringify(row[name]) ?? "")));
    jsons.push({ json, folders });
  }
  // The search for lists is a pass of its own, so a large load goes without until a value looks like one.
  const isGuess = inspection.mayGuess && !mayHaveLists && isWorthGuessing(jsons.map(({ json }) => json));
  const lists: string[] = [];
  for (const { json } of isGuess ? [] : jsons)
    lists.push(...(await json.listKeys(names.filter((name) => !lists.includes(name)))));
  const columns = withLists(declared, lists);
  const unlessList = (value: Expr): Conversion => ({ value, isBad: call(MAY_BE_LIST, value) });
  const files = jsons.map(({ json, folders }) => {
    const file = json.opened(columns);
    const fields = file.fields.map((field, place) => {
      const { type } = present(columns[place]);
      const folder = folders[place];
      if (folder) return { ...folder, convert: (cell: Expr) => fromCell(cell, type) };
      return isGuess && type.kind === "varchar" ? { ...field, convert: unlessList } : field;
    });
    return { ...file, fields };
  });
  return { columns, files, isGuess };
}

async function openDelimited(
  texts: readonly TextFile[],
  format: FormatSpec,
  declared: Columns,
  inspection: Inspection,
): Promise<OpenedFiles> {
  const { options } = inspection;
  const names = declared.map(({ name }) => name);
  const { files, samples, hasSemicolons } = await declaredCells(texts, format, names, options, inspection.mayGuess);
  const listDelimiter = "listDelimiter" in format ? format.listDelimiter : undefined;
  const columns = withLists(declared, listDelimiter ? await listCells(files, declared, listDelimiter, inspection) : []);

  // CAST reads a column unless there is a sign that its numbers or dates are spelled another way.
  const table = columns.map(({ name, type }, place) => {
    const sample = samples[place] ?? [];
    const isForeign = sample.some((value) => /\d/.test(value) && !isPlain(value));
    const hasNumbers = isNumeric(type) && options.format !== "xlsx" && (isForeign || hasSemicolons || options.decimal);
    const readings = hasNumbers ? numberReadings : isTime(type) && (isForeign || options.dates) ? timeReadings : [];
    return { name, sample, readings, isDeclared: true };
  });
  const { inferred } = await typesOf({ columns: table, hasSemicolons }, files, { ...inspection, mayGuess: false });
  const converters = columns.map(({ type }, place) => {
    const column = { ...present(inferred[place]), isEmpty: false };
    const read = converter(column, options, { isCertain: false });
    return (cell: Expr): Conversion =>
      chained(read(cell), (value) => (column.reading ? converted(value, type) : fromCell(value, type, listDelimiter)));
  });
  const typed = (file: OpenedFile): OpenedFile => ({
    ...file,
    fields: converters.map((convert, place) => ({ ...present(file.fields[place]), convert })),
  });
  return { columns, files: files.map(typed) };
}

/** The text columns in which some cell has the delimiter. */
async function listCells(
  files: readonly OpenedFile[],
  columns: Columns,
  delimiter: string,
  { workspace }: Inspection,
): Promise<string[]> {
  const scanned = columns.flatMap(({ name, type }, index) =>
    type.kind === "varchar" ? { index, column: newColumn(name, VARCHAR) } : [],
  );
  if (scanned.length === 0) return [];
  const calls = scanned.map(({ column }) => aggregateCall(SOME, [call(CONTAINS, column, text(delimiter))]));
  const rows = fileRelation(columns, () => files).read(scanned, TRUE);
  const query = printQuery(
    aggregate(rows, [], calls),
    calls.map(({ column }) => column),
  );
  const [found = []] = await diagnosed(files, workspace, workspace.rows<boolean[]>(query));
  return scanned.filter((_, place) => found[place]).map(({ column }) => column.name);
}
