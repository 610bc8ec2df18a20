// SHOW and DESCRIBE.
import { present, type Span } from "../base/errors.ts";
import type { Cursor } from "./cursor.ts";
import { parseExpression } from "./parse-expression.ts";
import { literalOf } from "./parse-operand.ts";
import type { Expression, Literal } from "./syntax.ts";

/** The ways to name each subject. */
const spellings = {
  databases: ["DATABASES", "SCHEMAS"],
  tables: ["TABLES"],
  tableStatus: ["TABLE STATUS"],
  columns: ["COLUMNS", "FIELDS"],
  index: ["INDEX", "INDEXES", "KEYS"],
  skew: ["SKEW"],
  createTable: ["CREATE TABLE", "CREATE VIEW"],
  createDatabase: ["CREATE DATABASE", "CREATE SCHEMA"],
  variables: ["VARIABLES"],
  status: ["STATUS"],
  processList: ["PROCESSLIST"],
  warnings: ["WARNINGS"],
  errors: ["ERRORS"],
  collations: ["COLLATION"],
  characterSets: ["CHARACTER SET", "CHARSET"],
  engines: ["ENGINES", "STORAGE ENGINES"],
  grants: ["GRANTS"],
  routines: ["FUNCTION STATUS", "PROCEDURE STATUS"],
  triggers: ["TRIGGERS"],
  events: ["EVENTS"],
  plugins: ["PLUGINS"],
} as const;

export type ShowSubject = keyof typeof spellings;

export interface Show {
  readonly kind: "show";
  readonly subject: ShowSubject;
  readonly isFull?: boolean;
  readonly isGlobal?: boolean;
  readonly database?: string;
  readonly table?: string;
  /** A pattern for the first column. */
  readonly like?: Literal;
  readonly where?: Expression;
  readonly at: Span;
}

export function parseShow(cursor: Cursor): Show | undefined {
  const at = cursor.peek();
  if (cursor.acceptOneOf("DESCRIBE", "DESC")) {
    const table = parseTable(cursor);
    const hasPattern = cursor.seesIdentifier() || cursor.peek().kind === "string";
    const like = hasPattern ? literalOf("string", cursor.next().text, at) : undefined;
    return { kind: "show", subject: "columns", ...table, like, at };
  }
  if (!cursor.accept("SHOW")) return undefined;
  cursor.accept("EXTENDED");
  const isFull = cursor.accept("FULL");
  const isGlobal = cursor.acceptOneOf("GLOBAL", "SESSION", "LOCAL") === "GLOBAL";
  const subject = parseSubject(cursor);
  const target = parseTarget(cursor, subject);
  return { kind: "show", subject, isFull, isGlobal, ...target, ...parseShowFilter(cursor, at), at };
}

export function parseShowFilter(cursor: Cursor, at: Span): Pick<Show, "like" | "where"> {
  const like = cursor.accept("LIKE")
    ? literalOf("string", cursor.expectToken("string", "a pattern").text, at)
    : undefined;
  const where = !like && cursor.accept("WHERE") ? parseExpression(cursor) : undefined;
  return { like, where };
}

function parseSubject(cursor: Cursor): ShowSubject {
  for (const [subject, ways] of Object.entries(spellings)) {
    if (ways.some((way) => cursor.accept(...way.split(" ")))) return subject as ShowSubject;
  }
  const known = Object.values(spellings).map(([usual]) => usual);
  throw cursor.unexpected("what to show", `. SHOW takes ${known.join(", ")}`);
}

function parseTarget(cursor: Cursor, subject: ShowSubject): Pick<Show, "database" | "table"> {
  if (subject === "createTable") return parseTable(cursor);
  if (subject === "createDatabase") {
    cursor.accept("IF", "NOT", "EXISTS");
    return { database: cursor.identifier("a database") };
  }
  const isOfTable = subject === "columns" || subject === "index" || subject === "skew";
  if (isOfTable) cursor.expectOneOf("FROM", "IN");
  const table = isOfTable ? parseTable(cursor) : {};
  return cursor.acceptOneOf("FROM", "IN") ? { ...table, database: cursor.identifier("a database") } : table;
}

function parseTable(cursor: Cursor): Pick<Show, "database" | "table"> {
  const { parts } = cursor.name("a table");
  return { database: parts.slice(0, -1).join(".") || undefined, table: present(parts.at(-1)) };
}
