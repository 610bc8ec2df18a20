// From a file's rows to a lookup's entries.
import { join } from "node:path";
import { invalidInput } from "../../base/errors.ts";
import { parseJsonNumbersAsText } from "../../base/json.ts";
import { type Column, text } from "../../plan/expr.ts";
import { coalesce, failure, isNotNull } from "../../plan/functions/logic.ts";
import { computed, filter, kept, project, scanAll } from "../../plan/plan.ts";
import { VARCHAR } from "../../plan/types.ts";
import { openDelimited } from "../external/delimited.ts";
import { firstRecords, isBlank } from "../external/delimited-records.ts";
import { fileInput } from "../external/file-input.ts";
import { JsonFile } from "../external/json.ts";
import { BAD_ROW, badInput, type InputColumn, type OpenedFile } from "../external/opened-file.ts";
import type { TextFile } from "../external/text-file.ts";
import type { Workspace } from "../external/workspace.ts";
import { StageFile } from "../stage.ts";
import type { ParseSpec } from "./spec.ts";
import { entryColumns, type LookupTable } from "./table.ts";

const BATCH_ROWS = 5000;

/** The entries of a JSON object whose numbers have been read as text. */
export function pairsOf(map: Record<string, unknown>, where: string): [string, string | null][] {
  return Object.keys(map).map((key) => {
    const value = map[key];
    if (typeof value === "object" && value !== null)
      throw invalidInput(`In ${where}, the value of '${key}' is not text or a number`);
    if (/\p{Cs}/u.test(`${key} ${value}`))
      throw invalidInput(`In ${where}, the entry ${JSON.stringify(key)} holds half of a surrogate pair`);
    return [key, value === null ? null : String(value)];
  });
}

export async function loadFile(
  table: LookupTable,
  file: TextFile,
  spec: ParseSpec,
  mark: string,
  workspace: Workspace,
): Promise<void> {
  if (spec.format === "simpleJson") return loadObjects(table, file, mark, workspace);
  if (spec.format === "customJson") {
    const columns = textColumns(spec.keyFieldName, spec.valueFieldName);
    const json = await JsonFile.open(file);
    const hasRows = (await json.firstRows()).length > 0;
    return loadRows(table, json.opened(columns), columns, { mark, hasRows }, workspace);
  }
  const { format: type, delimiter = type === "csv" ? "," : "\t", hasHeaderRow, skipHeaderRows } = spec;
  const start = await firstRecords(file, { delimiter, quoted: type === "csv", skipLines: skipHeaderRows }, 2);
  const rows = start.filter((record) => !isBlank(record));
  // As in Druid, `columns` wins over a header.
  const names = spec.columns?.length ? spec.columns : (rows[0]?.cells ?? []);
  const [key = names[0], value = names[1]] = [spec.keyColumn, spec.valueColumn];
  if (key === undefined || value === undefined)
    throw badInput(
      file.label,
      undefined,
      "its header has fewer than two columns; check 'delimiter' and 'skipHeaderRows'",
    );
  const header = spec.columns?.length
    ? { columns: spec.columns, skipHeaderRows: hasHeaderRow ? (rows[0]?.line ?? 0) : skipHeaderRows }
    : { hasHeaderRow, skipHeaderRows };
  const columns = textColumns(key, value);
  const opened = await openDelimited(file, { type, delimiter, ...header }, columns);
  return loadRows(table, opened, columns, { mark, hasRows: rows.length > Number(hasHeaderRow) }, workspace);
}

function textColumns(key: string, value: string): InputColumn[] {
  return [...new Set([key, value])].map((name) => ({ name, type: VARCHAR }));
}

/** `columns` are the key and the value, or one that is both. As in Druid, a row without a value is no entry. */
export async function loadRows(
  table: LookupTable,
  file: OpenedFile,
  columns: readonly InputColumn[],
  { mark, hasRows }: { readonly mark: string; readonly hasRows: boolean },
  workspace: Workspace,
): Promise<void> {
  const input = fileInput(columns, workspace, async () => [file]);
  await input.fetch();
  const scan = scanAll(input.relation);
  const [given, value = given] = scan.columns.map(({ column }) => column) as [Column, Column?];
  const noKey = `${file.label}: a row has a value, but no key in '${given.name}'`;
  const key = computed("k", coalesce(given, failure(BAD_ROW, text(noKey), VARCHAR)));
  const plan = project(filter(scan, isNotNull(value)), [key, kept(value)]);
  function onCommit(rows: number): void {
    if (rows === 0 && hasRows) throw badInput(file.label, undefined, `no row has a value in '${value.name}'`);
  }
  try {
    await table.replace({ plan, key: key.column, value }, { mark, onCommit, signal: workspace.signal });
  } catch (error) {
    throw (await input.diagnose(error)) ?? error;
  }
}

/** Every key of every object is an entry. The engine's reader would round their numbers. */
async function loadObjects(table: LookupTable, file: TextFile, mark: string, workspace: Workspace): Promise<void> {
  const json = await JsonFile.open(file);
  const staged = new StageFile(join(workspace.directory, "entries"));
  await staged.fill(async (write) => {
    const batch: [string, string | null][] = [];
    for await (const row of json.checkedRows()) {
      for (const pair of pairsOf(parseJsonNumbersAsText(row.text) as Record<string, unknown>, file.label))
        if (pair[1] !== null) batch.push(pair);
      if (batch.length >= BATCH_ROWS) await write(batch.splice(0));
    }
    await write(batch);
  });
  const { key, value } = entryColumns();
  await table.replace(
    { plan: staged.scan(file.label, [key, value], 0), key, value },
    { mark, signal: workspace.signal },
  );
}
