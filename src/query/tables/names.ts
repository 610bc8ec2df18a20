// The tables and columns that a statement names.
import { invalidInput, located, MortiseError, type Span } from "../../base/errors.ts";
import { suggestion } from "../../base/suggest.ts";
import { checkedTableName } from "../../plan/bind/ingestion.ts";
import { DEFAULT_SCHEMA } from "../../plan/relation.ts";
import type { Name } from "../../sql/syntax.ts";
import { kindOf, type Table, type TableName } from "../../storage/table.ts";
import type { Execution } from "../execution.ts";

/** Bad input for which MySQL's clients know a number. */
export function fault(code: string, message: string, at?: Span): MortiseError {
  return new MortiseError("INVALID_INPUT", message, { code, at });
}

export function isBuiltIn(schema: string, { environment }: Execution): boolean {
  const names = [...environment.schemas.map(({ name }) => name), ...(environment.staged?.schemas ?? [])];
  return names.some((name) => name.toLowerCase() === schema.toLowerCase());
}

export function unknownDatabase(name: string, at: Span, { environment }: Execution): MortiseError {
  return fault("UnknownDatabase", `Unknown database '${name}'${suggestion(name, environment.storage.databases())}`, at);
}

/** A name in a database whose tables may be written. */
export function writableName({ parts, at }: Name, execution: Execution): TableName {
  const schema = parts.slice(0, -1).join(".") || execution.database;
  if (schema !== DEFAULT_SCHEMA && !execution.environment.storage.databases().includes(schema)) {
    if (!isBuiltIn(schema, execution)) throw unknownDatabase(schema, at, execution);
    throw invalidInput(`The tables of '${schema}' can only be read`, at);
  }
  return { schema, name: located(at, () => checkedTableName(parts.at(-1) ?? "")) };
}

export function unknownTable({ schema, name }: TableName, at: Span, { environment }: Execution): MortiseError {
  const known = environment.storage.tables(schema).map((table) => table.name);
  return fault("UnknownTable", `Unknown table '${schema}.${name}'${suggestion(name, known)}`, at);
}

export function nameTaken({ name, view, materialized }: Table, at?: Span): MortiseError {
  const kind = materialized ? "Materialized view" : view ? "View" : "Table";
  return fault("TableExists", `${kind} '${name}' already exists`, at);
}

/** For a DROP of another kind of thing. */
export function wrongKind(table: Table, at?: Span): MortiseError {
  return invalidInput(`'${table.name}' is a ${kindOf(table)}; use DROP ${kindOf(table).toUpperCase()}`, at);
}

/** The newest version of a table that is no view. */
export function findTable(node: Name, execution: Execution): Table {
  const name = writableName(node, execution);
  const table = execution.environment.storage.table(name);
  if (!table) throw unknownTable(name, node.at, execution);
  if (table.view) throw invalidInput(`'${table.name}' is a ${kindOf(table)}, not a table`, node.at);
  return table;
}

/** Runs `work` while nobody else can change the table. */
export function withTable<T>(node: Name, execution: Execution, work: (table: Table) => Promise<T>): Promise<T> {
  return inTurn([writableName(node, execution)], execution, () => work(findTable(node, execution)));
}

/** A statement that is stopped while it waits fails at once, and passes its turn on when that comes. */
export function inTurn<T>(names: readonly TableName[], execution: Execution, work: () => Promise<T>): Promise<T> {
  const { signal, environment } = execution;
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const leave = (): void => reject(signal.reason);
    signal.addEventListener("abort", leave);
    environment.storage.writes
      .inTurn(names, () => {
        signal.removeEventListener("abort", leave);
        signal.throwIfAborted();
        return work();
      })
      .then(resolve, reject);
  });
}

/** Letter case is ignored, except between two columns that differ in nothing else, as those of a loaded file can. */
export function columnNamed<Column extends { readonly name: string }>(
  columns: readonly Column[],
  { parts, at }: Pick<Name, "parts" | "at">,
): Column {
  const name = parts.at(-1) ?? "";
  const found =
    columns.find((column) => column.name === name) ??
    columns.find((column) => column.name.toLowerCase() === name.toLowerCase());
  if (found) return found;
  const known = columns.map((column) => column.name);
  throw invalidInput(`Unknown column '${name}'${suggestion(name, known)}`, at);
}

export function checkDistinct(names: readonly string[], at: Span): void {
  const seen = new Set<string>();
  for (const name of names) {
    if (seen.has(name.toLowerCase())) throw fault("DuplicateColumn", `Duplicate column name '${name}'`, at);
    seen.add(name.toLowerCase());
  }
}

/** The columns of a list in which none may come twice. */
export function columnsNamed<Column extends { readonly name: string }>(
  columns: readonly Column[],
  names: readonly Pick<Name, "parts" | "at">[],
): Column[] {
  const found = new Set<Column>();
  for (const name of names) {
    const column = columnNamed(columns, name);
    if (found.has(column)) throw fault("DuplicateColumn", `Column '${column.name}' is named twice`, name.at);
    found.add(column);
  }
  return [...found];
}
