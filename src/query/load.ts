// Loads an uploaded file: finds its columns, then writes it as an INSERT or REPLACE like any other.
import { createWriteStream } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { z } from "zod";
import { invalidInput, MortiseError } from "../base/errors.ts";
import { validated } from "../base/validate.ts";
import { checkedTableName } from "../plan/bind/ingestion.ts";
import { DEFAULT_SCHEMA, TIME_COLUMN } from "../plan/relation.ts";
import { isNumeric, isTime } from "../plan/types.ts";
import { fileInput } from "../sources/external/file-input.ts";
import type { OpenInput } from "../sources/external/input.ts";
import { columnNamed, type FoundColumn, type Inspected, inspect } from "../sources/external/upload/inspect.ts";
import { readingOptions } from "../sources/external/upload/options.ts";
import { Workspace } from "../sources/external/workspace.ts";
import { factsOf } from "../storage/statistics/merge.ts";
import type { Storage } from "../storage/storage.ts";
import type { Table } from "../storage/table.ts";
import type { Task } from "../tasks/tasks.ts";
import { tableExists } from "./ingest.ts";
import type { Queries } from "./queries.ts";

const loadOptions = readingOptions.extend({
  table: z.string(),
  mode: z.enum(["create", "append", "replace"]).default("create"),
  timeColumn: z.string().optional(),
  timeFormat: z.string().optional(),
  partitionBy: z.string().default("ALL"),
});

type LoadOptions = z.output<typeof loadOptions>;

interface StartedLoad extends Omit<Inspected, "file" | "columns"> {
  readonly task: Task;
  /** The column that `__time` is read from. */
  readonly timeColumn: string | undefined;
}

const WRITE_BUFFER_BYTES = 4 * 2 ** 20;
const USUAL_TIME_NAMES = /^(time|timestamp|ts|date|datetime)$/i;

const name = (written: string): string => `"${written.replaceAll('"', '""')}"`;
const string = (written: string): string => `'${written.replaceAll("'", "''")}'`;

/** Resolves once the file has been read through and its task has started. Until then, `abandoned` stops it. */
export async function startLoad(
  { storage, queries }: { readonly storage: Storage; readonly queries: Queries },
  parameters: unknown,
  content: Readable,
  abandoned: AbortSignal,
): Promise<StartedLoad> {
  const options = validated(loadOptions, parameters, "The load");
  checkedTableName(options.table);
  const existing = storage.tables(DEFAULT_SCHEMA).find((table) => table.name === options.table);
  if (existing && options.mode === "create") throw tableExists(options.table);
  const target = options.mode === "append" ? existing : undefined;

  const stopper = new AbortController();
  const stopWith = (signal: AbortSignal): void => signal.addEventListener("abort", () => stopper.abort(signal.reason));
  stopWith(abandoned);
  const workspace = await Workspace.create(storage, stopper.signal);
  try {
    const path = join(workspace.directory, "upload");
    await pipeline(content, createWriteStream(path, { highWaterMark: WRITE_BUFFER_BYTES })).catch((cause) => {
      throw cause.code === "ENOSPC"
        ? new MortiseError("CAPACITY_EXCEEDED", "The server's disk is full")
        : new MortiseError("CANCELED", "The upload broke off", { cause });
    });
    // What the table holds as text is not parsed only to be printed again.
    const text = target?.columns.filter(({ type }) => type.kind === "varchar").map((column) => column.name) ?? [];
    const inspected = await inspect(path, { ...options, text: [...options.text, ...text] }, workspace);
    for (const each of options.text) columnNamed(inspected, each);
    const { file, columns, ...layout } = inspected;
    if (target) checkSpelling(columns, target, options);
    const time = timeColumnOf(inspected, options, target);
    const openInput: OpenInput = async (_, signal) => {
      stopWith(signal);
      return fileInput(columns, workspace, async () => [file]);
    };
    const task = await queries.submit({
      sql: statement(columns, time, options),
      context: { failOnEmptyInsert: options.mode !== "append" },
      openInput,
      createsTable: options.mode === "create",
    });
    return { ...layout, task, timeColumn: time?.name };
  } catch (error) {
    await workspace.remove();
    // The user has not seen the statement, so a place in it would mean nothing.
    throw error instanceof MortiseError && error.at ? invalidInput(error.message.replace(/ \(line [^(]*$/, "")) : error;
  }
}

/** A column that differs from the table's only in letter case would become a second one. */
function checkSpelling(columns: readonly FoundColumn[], target: Table, { file }: LoadOptions): void {
  const [given, stored] = [columns, target.columns].map((each) => new Set(each.map((column) => column.name))) as [
    Set<string>,
    Set<string>,
  ];
  const absent = new Map([...stored].filter((each) => !given.has(each)).map((each) => [each.toLowerCase(), each]));
  for (const each of given) {
    const near = stored.has(each) ? undefined : absent.get(each.toLowerCase());
    if (near) throw invalidInput(`${file} has the column '${each}', which the table spells '${near}'; rename it`);
  }
}

/** An append follows its table: it has times if the table does, from a column that has had no NULL so far. */
function timeColumnOf(inspected: Inspected, options: LoadOptions, target: Table | undefined): FoundColumn | undefined {
  const own = inspected.columns.find((column) => column.name === TIME_COLUMN);
  if (options.timeColumn !== undefined && own && options.timeColumn !== TIME_COLUMN) {
    throw invalidInput(`${options.file} has a ${TIME_COLUMN} column already, which --time-column would overwrite`);
  }
  if (options.timeColumn !== undefined) return columnNamed(inspected, options.timeColumn);
  if (own) return own;
  if (options.timeFormat !== undefined) throw invalidInput("--time-format needs --time-column");
  const stored = new Map(target?.columns.map((column) => [column.name, factsOf(target.segments, column)]));
  const range = stored.get(TIME_COLUMN)?.range;
  const isUntimed = range?.min === 0 && range.max === 0;
  const complete = inspected.columns.filter(
    ({ name, type, neverNull }) => !isUntimed && isTime(type) && (range ? stored.get(name)?.neverNull : neverNull),
  );
  const found =
    complete.find(({ name }) => USUAL_TIME_NAMES.test(name)) ??
    complete.find(({ type }) => type.kind === "timestamp") ??
    complete[0];
  if (!found && ((range && !isUntimed) || options.partitionBy.toUpperCase() !== "ALL")) {
    throw invalidInput(
      `${options.file} has no column that is clearly the time of its rows; name one with --time-column`,
    );
  }
  return found;
}

function statement(columns: readonly FoundColumn[], time: FoundColumn | undefined, options: LoadOptions): string {
  const table = name(options.table);
  const items = columns.filter((column) => column.name !== TIME_COLUMN).map((column) => name(column.name));
  if (time) items.unshift(`${timeExpression(time, options.timeFormat)} AS ${TIME_COLUMN}`);
  return `${options.mode === "replace" ? `REPLACE INTO ${table} OVERWRITE ALL` : `INSERT INTO ${table}`}
    SELECT ${items.join(", ")} FROM TABLE(EXTERN('', '')) PARTITIONED BY ${string(options.partitionBy)}`;
}

function timeExpression(column: FoundColumn, format: string | undefined): string {
  const value = name(column.name);
  if (format === "seconds") return `MILLIS_TO_TIMESTAMP(CAST(ROUND(CAST(${value} AS DOUBLE) * 1000) AS BIGINT))`;
  if (format === "millis") return `MILLIS_TO_TIMESTAMP(CAST(${value} AS BIGINT))`;
  if (format !== undefined) return `TIME_PARSE(CAST(${value} AS VARCHAR), ${string(format)})`;
  if (isTime(column.type)) return value;
  if (!isNumeric(column.type)) return `TIME_PARSE(${value})`;
  if (column.name === TIME_COLUMN) return timeExpression(column, "millis");
  throw invalidInput(`'${column.name}' holds numbers; add --time-format seconds, millis or a pattern such as yyyyMMdd`);
}
