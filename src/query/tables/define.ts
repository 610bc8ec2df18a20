// Creating and dropping databases, tables and views.
import { invalidInput, present, type Span } from "../../base/errors.ts";
import { bindQuery } from "../../plan/bind/query.ts";
import type { BoundQuery } from "../../plan/bind/scope.ts";
import { refusePassword } from "../../sources/external/spec.ts";
import { bindViewQuery } from "../../sources/view.ts";
import { mysqlWithConcatPipes } from "../../sql/dialect.ts";
import type { Name } from "../../sql/syntax.ts";
import type { CreateTable, CreateView, TableStatement } from "../../sql/table-syntax.ts";
import type { Description } from "../../storage/catalog.ts";
import { kindOf, type TableName } from "../../storage/table.ts";
import type { Execution } from "../execution.ts";
import { type Done, done } from "../outcome.ts";
import { checkedDefault, type Declared, declare, inferredColumn, withKey } from "./declare.ts";
import { insertQuery } from "./insert.ts";
import {
  checkDistinct,
  columnNamed,
  fault,
  findTable,
  inTurn,
  isBuiltIn,
  nameTaken,
  unknownDatabase,
  unknownTable,
  writableName,
  wrongKind,
} from "./names.ts";

type Statement<Kind> = TableStatement & { readonly kind: Kind };

export async function createDatabase(
  { database, ifNotExists }: Statement<"create database">,
  execution: Execution,
): Promise<Done> {
  const { storage } = execution.environment;
  const name = database.parts.join(".");
  if (name.length > 255 || /[./\p{Cc}]/u.test(name)) {
    throw invalidInput("A database's name has up to 255 characters, and no '.', '/' or control character", database.at);
  }
  if (!storage.databases().includes(name) && !isBuiltIn(name, execution)) storage.writes.createDatabase(name);
  else if (!ifNotExists) throw fault("DatabaseExists", `Database '${name}' already exists`, database.at);
  return done();
}

export async function dropDatabase(
  { database, ifExists }: Statement<"drop database">,
  execution: Execution,
): Promise<Done> {
  const { storage } = execution.environment;
  const name = database.parts.join(".");
  if (isBuiltIn(name, execution))
    throw invalidInput(`The database '${name}' is built in, and cannot be dropped`, database.at);
  if (storage.databases().includes(name)) storage.writes.dropDatabase(name);
  else if (!ifExists) throw unknownDatabase(name, database.at, execution);
  return done();
}

export function createTable(statement: CreateTable, execution: Execution): Promise<Done> {
  const { storage } = execution.environment;
  const { source, key, comment, layout, table } = statement;
  const name = writableName(table, execution);
  const describe = (all: readonly Declared[]): Description => {
    const { kind, columns } = withKey(all, key);
    for (const column of layout.columns) columnNamed(columns, column);
    const clauses = layout.clauses.join("\n") || undefined;
    return {
      ...name,
      columns,
      properties: {},
      declared: { kind, refusesRepeats: key?.refusesRepeats, comment, layout: clauses },
    };
  };
  return inTurn([name], execution, async () => {
    const existing = storage.table(name);
    if (existing && !statement.ifNotExists) throw nameTaken(existing, table.at);
    if (existing) return done();
    if ("like" in source) {
      storage.writes.commit([{ after: describeLike(source.like, name, execution) }]);
      return done();
    }
    const pinned = await execution.resolve();
    if ("query" in source) {
      const query = bindQuery(source.query, pinned.scope);
      const names = namesOf(query, source.names, source.query.at);
      const after = describe(
        query.columns.map(({ column }, place) => ({
          column: inferredColumn(names[place] ?? "", column.type),
          at: source.query.at,
        })),
      );
      return insertQuery({ after, listed: after.columns, overwrites: true, at: source.query.at }, query, execution);
    }
    const columns = source.columns.map(declare);
    const after = describe(columns);
    for (const column of columns) await checkedDefault(column, pinned);
    storage.writes.commit([{ after }]);
    return done();
  });
}

function describeLike(model: Name, name: TableName, execution: Execution): Description {
  const { columns, declared = { kind: "DUPLICATE" } } = findTable(model, execution);
  return {
    ...name,
    columns: columns.map(({ name, type, declared }) =>
      declared ? { name, type, declared } : inferredColumn(name, type),
    ),
    properties: {},
    declared,
  };
}

export function namesOf({ columns }: BoundQuery, given: readonly Name[] | undefined, at: Span): string[] {
  if (given && given.length !== columns.length) {
    throw invalidInput(`The list names ${given.length} columns, but the query has ${columns.length}`, at);
  }
  const names = given?.map(({ parts }) => parts.join(".")) ?? columns.map(({ name }) => name);
  checkDistinct(names, at);
  return names;
}

export function createView(
  { view: node, ifExists, names, sql, query }: CreateView,
  execution: Execution,
): Promise<Done> {
  const { storage } = execution.environment;
  const name = writableName(node, execution);
  return inTurn([name], execution, async () => {
    const before = storage.table(name);
    if (before && ifExists === "skip") return done();
    if (before && (ifExists === "fail" || kindOf(before) !== "view")) throw nameTaken(before, node.at);
    for (const call of execution.script.tableFunctions) refusePassword(call);
    const { context } = (await execution.resolve()).scope;
    const definition = {
      sql,
      dialect: context.dialect.name === "druid" ? ("druid" as const) : undefined,
      database: execution.database,
      pipesConcatenate: context.dialect === mysqlWithConcatPipes,
    };
    const bound = bindViewQuery(name, query, context);
    const columns = namesOf(bound, names, query.at).map((name, place) => ({
      name,
      type: present(bound.columns[place]).column.type,
    }));
    const view = { ...definition, outputs: bound.columns.map(({ name }) => name) };
    storage.writes.commit([{ before, after: { ...name, columns, properties: {}, view } }]);
    return done();
  });
}

/** All of them go, or none. */
export function drop(
  { kind, names, ifExists }: Statement<"drop table" | "drop view">,
  execution: Execution,
): Promise<Done> {
  const { storage } = execution.environment;
  const targets = names.map((node) => ({ name: writableName(node, execution), at: node.at }));
  return inTurn(
    targets.map(({ name }) => name),
    execution,
    async () => {
      const tables = targets.flatMap(({ name, at }) => {
        const table = storage.table(name);
        if (!table && !ifExists) throw unknownTable(name, at, execution);
        if (table && `drop ${kindOf(table)}` !== kind) throw wrongKind(table, at);
        return table ?? [];
      });
      storage.writes.commit([...new Set(tables)].map((before) => ({ before })));
      return done();
    },
  );
}
