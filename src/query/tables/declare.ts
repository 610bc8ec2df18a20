// From the clauses of CREATE TABLE and ADD COLUMN to the columns that the catalog keeps.
import { invalidInput, located, present, type Span } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import { printQuery } from "../../engines/duckdb/print-plan.ts";
import { bindType, integerBits, narrowIntegerName } from "../../plan/bind/type-names.ts";
import { callWith } from "../../plan/expr.ts";
import { WIDEN } from "../../plan/functions/cast.ts";
import { computed, project, SINGLE_ROW } from "../../plan/plan.ts";
import { BOOLEAN, isFloating, isNested, isNumeric, type SqlType, typeName, VARCHAR } from "../../plan/types.ts";
import { mysql } from "../../sql/dialect.ts";
import type { TypeName } from "../../sql/syntax.ts";
import type { ColumnClause, CreateTable, KeyKind } from "../../sql/table-syntax.ts";
import type { NewColumn } from "../../storage/catalog.ts";
import type { ColumnDeclaration } from "../../storage/table.ts";
import type { Pinned } from "../execution.ts";
import { converted, defaultOf, typeTextOf } from "./convert.ts";
import { checkDistinct, columnsNamed } from "./names.ts";

/** A column, and where the statement declares it. */
export interface Declared {
  readonly column: NewColumn;
  readonly nullable?: boolean;
  readonly at: Span;
}

export function declare(clause: ColumnClause): Declared {
  const { name, nullable, isKey, merge, comment, at } = clause;
  const { type, ...form } = declaredType(clause.type);
  const declared = { ...form, notNull: nullable === false, isKey, default: clause.default, merge, comment };
  return { column: { name, type, declared }, nullable, at };
}

/** A column that holds every value of a query's. */
export function inferredColumn(name: string, type: SqlType): NewColumn {
  return { name, type: type.kind === "null" ? BOOLEAN : type, declared: { notNull: false, isKey: false } };
}

function declaredType(written: TypeName): { type: SqlType } & Pick<ColumnDeclaration, "typeText" | "bits" | "bytes"> {
  const { name, parameters, isArray, at } = written;
  const type = bindType(written, mysql);
  // An array's elements are not checked against a range or a length, so it claims none.
  if (isArray) return { type };
  if (type.kind === "varchar") {
    const [bytes] = parameters;
    if (bytes === undefined) return { type };
    if (!Number.isInteger(bytes) || bytes < 1)
      throw invalidInput(`The length of a ${name} is a whole number, 1 or more`, at);
    return { type, typeText: `${name.startsWith("CHAR") ? "char" : "varchar"}(${bytes})`, bytes };
  }
  const bits = integerBits(written, mysql);
  const plain = type.kind === "timestamp" ? "datetime" : typeName(type).toLowerCase();
  return { type, typeText: bits ? narrowIntegerName(bits).toLowerCase() : plain, bits };
}

/** Without a key clause, merge functions make the other columns an AGGREGATE KEY. */
export function withKey(all: readonly Declared[], key: CreateTable["key"]): { kind: KeyKind; columns: NewColumn[] } {
  const columns = all.map(({ column }) => column);
  checkColumns(columns, present(all.at(-1)).at);
  const kind = key?.kind ?? (columns.some(({ declared }) => declared?.merge) ? "AGGREGATE" : "DUPLICATE");
  const keys = key
    ? columnsNamed(columns, key.columns)
    : columns.filter(({ declared }) => (kind === "AGGREGATE" ? !declared?.merge : declared?.isKey));
  if (kind === "AGGREGATE" && keys.length === 0) {
    throw invalidInput("Every column has a merge function, which leaves none for the key", all[0]?.at);
  }
  return { kind, columns: all.map((each) => inTable(each, kind, keys.includes(each.column))) };
}

export function checkColumns(columns: readonly NewColumn[], at: Span): void {
  if (columns.length > limits.inputColumns)
    throw invalidInput(`A table has at most ${limits.inputColumns} columns`, at);
  checkDistinct(
    columns.map(({ name }) => name),
    at,
  );
}

export function inTable({ column, nullable, at }: Declared, kind: KeyKind, isKey: boolean): NewColumn {
  const { name, type } = column;
  const declared = present(column.declared);
  const [merge, typeText] = [declared.merge, typeTextOf(column)];
  const isPrimary = isKey && kind === "PRIMARY";
  const faults = [
    [declared.isKey && !isKey, "is marked KEY, but the key clause leaves it out"],
    [isKey && kind !== "DUPLICATE" && (isFloating(type) || isNested(type)), `is ${typeText}, which cannot be in a key`],
    [isPrimary && nullable, "is in the primary key, so it cannot be NULL"],
    [merge && kind !== "AGGREGATE", `has ${merge}, which needs an AGGREGATE KEY`],
    [merge && isKey, `is in the key, so it cannot have ${merge}`],
    [
      !merge && !isKey && kind === "AGGREGATE",
      "needs SUM, MIN, MAX, REPLACE or REPLACE_IF_NOT_NULL, or a place in the key",
    ],
    [merge === "SUM" && !isNumeric(type), `is ${typeText}, which has no SUM`],
    [declared.default === "now" && type.kind !== "timestamp", "must be a DATETIME to default to CURRENT_TIMESTAMP"],
  ] as const;
  const found = faults.find(([applies]) => applies);
  if (found) throw invalidInput(`Column '${name}' ${found[1]}`, at);
  return { ...column, declared: { ...declared, isKey, notNull: declared.notNull || isPrimary } };
}

/** A column's default as the engine writes it. One that the column cannot hold is an error. */
export async function checkedDefault(
  { column, at }: Declared,
  { session, scope }: Pinned,
): Promise<string | undefined> {
  const given = column.declared?.default;
  if (!given) return undefined;
  const value = located(at, () => converted(defaultOf(column, scope), column, scope));
  const item = computed("default", callWith(WIDEN, [value], VARCHAR));
  const [row] = await session.rows<[string | null]>(printQuery(project(SINGLE_ROW, [item]), [item.column]));
  if (typeof row?.[0] === "string") return row[0];
  const shown = given === "now" ? "CURRENT_TIMESTAMP" : given.text;
  throw invalidInput(`The default '${shown}' does not fit column '${column.name}', which is ${typeTextOf(column)}`, at);
}
