// MySQL's statements that touch no stored data: USE, SET, KILL and transactions, and from other files SHOW and CREATE INDEX.
import { type Span, unsupported } from "../base/errors.ts";
import type { Cursor } from "./cursor.ts";
import { parseExpression } from "./parse-expression.ts";
import { type CreateIndex, parseCreateIndex } from "./parse-index.ts";
import { literalOf, parseVariable } from "./parse-operand.ts";
import { parseShow, type Show } from "./parse-show.ts";
import type { Expression } from "./syntax.ts";

export interface Assignment {
  readonly scope: "system" | "user";
  readonly name: string;
  /** None for DEFAULT. */
  readonly value?: Expression;
}

export type ConnectionStatement =
  | Show
  | CreateIndex
  | { readonly kind: "use"; readonly database: string }
  | { readonly kind: "assign"; readonly assignments: readonly Assignment[] }
  | { readonly kind: "kill"; readonly id: number; readonly keepsConnection: boolean }
  | { readonly kind: "begin"; readonly isReadOnly: boolean }
  | { readonly kind: "commit" | "rollback" };

/** Undefined if another kind of statement comes next. */
export function parseConnectionStatement(cursor: Cursor): ConnectionStatement | undefined {
  if (cursor.accept("USE")) return { kind: "use", database: cursor.identifier("a database") };
  if (cursor.accept("SET"))
    return { kind: "assign", assignments: cursor.commaSeparated(() => parseAssignments(cursor)).flat() };
  if (cursor.accept("KILL")) {
    const keepsConnection = cursor.acceptOneOf("QUERY", "CONNECTION") === "QUERY";
    return { kind: "kill", id: Number(cursor.expectToken("number", "a connection's id").text), keepsConnection };
  }
  return parseTransactionStatement(cursor) ?? parseShow(cursor) ?? parseCreateIndex(cursor);
}

function parseTransactionStatement(cursor: Cursor): ConnectionStatement | undefined {
  cursor.refuse("SAVEPOINT");
  cursor.refuse("RELEASE", "SAVEPOINT");
  cursor.refuse("LOCK", "TABLES");
  if (cursor.accept("START", "TRANSACTION")) {
    cursor.refuse("WITH", "CONSISTENT", "SNAPSHOT");
    return { kind: "begin", isReadOnly: cursor.sees("READ") && parseIsReadOnly(cursor) };
  }
  const verb = cursor.acceptOneOf("BEGIN", "COMMIT", "ROLLBACK");
  if (!verb) return undefined;
  cursor.accept("WORK");
  if (cursor.sees("TO")) throw unsupported("Savepoints are not supported", cursor.peek());
  return verb === "BEGIN" ? { kind: "begin", isReadOnly: false } : { kind: verb === "COMMIT" ? "commit" : "rollback" };
}

function parseIsReadOnly(cursor: Cursor): boolean {
  cursor.expect("READ");
  return cursor.expectOneOf("ONLY", "WRITE") === "ONLY";
}

function setting(name: string, value: string | undefined, at: Span): Assignment {
  return { scope: "system", name, value: value === undefined ? undefined : literalOf("string", value, at) };
}

function parseAssignments(cursor: Cursor): Assignment[] {
  const at = cursor.peek();
  if (cursor.accept("NAMES") || cursor.accept("CHARSET") || cursor.accept("CHARACTER", "SET")) {
    const nameOrDefault = (): string | undefined => (cursor.accept("DEFAULT") ? undefined : parseWord(cursor));
    const characterSet = nameOrDefault();
    return [
      ...["client", "connection", "results"].map((part) => setting(`character_set_${part}`, characterSet, at)),
      setting("collation_connection", cursor.accept("COLLATE") ? nameOrDefault() : undefined, at),
    ];
  }
  if (cursor.acceptOneOf("GLOBAL", "PERSIST", "PERSIST_ONLY")) throw noGlobals(at);
  const isForSession = Boolean(cursor.acceptOneOf("SESSION", "LOCAL"));
  if (cursor.accept("TRANSACTION")) return cursor.commaSeparated(() => parseTransactionTrait(cursor, isForSession));
  const target = parseTarget(cursor);
  cursor.expectOneOf("=", ":=");
  if (target.scope === "user") return [{ ...target, value: parseExpression(cursor) }];
  if (cursor.accept("DEFAULT")) return [target];
  const [value, next] = [cursor.peek(), cursor.peek(1)];
  const isBareWord = value.kind === "word" && value.key !== "NULL" && (next.kind === "end" || /^[,;]$/.test(next.key));
  return [isBareWord ? setting(target.name, parseWord(cursor), value) : { ...target, value: parseExpression(cursor) }];
}

function noGlobals(at: Span): Error {
  return unsupported("Variables can be set only for one connection, not globally", at);
}

function parseTarget(cursor: Cursor): Assignment {
  if (!cursor.sees("@") && !cursor.sees("@@")) return { scope: "system", name: cursor.identifier("a variable") };
  const { scope, name, at } = parseVariable(cursor);
  if (scope === "global") throw noGlobals(at);
  return { scope: scope === "user" ? scope : "system", name };
}

function parseWord(cursor: Cursor): string {
  return cursor.peek().kind === "string" || cursor.peek().kind === "word" ? cursor.next().text : cursor.identifier();
}

function parseTransactionTrait(cursor: Cursor, isForSession: boolean): Assignment {
  const at = cursor.peek();
  if (cursor.accept("ISOLATION", "LEVEL")) {
    const first = cursor.expectOneOf("READ", "REPEATABLE", "SERIALIZABLE");
    const level =
      first === "SERIALIZABLE" ? first : `${first}-${cursor.expectOneOf("COMMITTED", "UNCOMMITTED", "READ")}`;
    return setting("transaction_isolation", level, at);
  }
  const isReadOnly = parseIsReadOnly(cursor);
  if (isReadOnly && !isForSession) throw unsupported("For one transaction, write START TRANSACTION READ ONLY", at);
  return setting("transaction_read_only", isReadOnly ? "ON" : "OFF", at);
}
