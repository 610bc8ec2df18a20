// Queries: WITH, set operations, SELECT and its clauses.

import { invalidInput, unsupported } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import type { Cursor } from "./cursor.ts";
import { metricsSql } from "./metrics-dialect.ts";
import { parseWindow } from "./parse-call.ts";
import { parseExpression, parseExpressions } from "./parse-expression.ts";
import { parseAlias, parseFrom } from "./parse-from.ts";
import { literalOf } from "./parse-operand.ts";
import type * as syntax from "./syntax.ts";

const queryStarts = new Set(["SELECT", "WITH", "VALUES"]);
const queryContinuations = new Set(["UNION", "EXCEPT", "MINUS", "INTERSECT", "ORDER", "LIMIT", "OFFSET", "FETCH", ")"]);

/** Whether a query starts `ahead` tokens on. `(SELECT 1) UNION …` is one; `(SELECT 1) + 1` and `(a JOIN b)` are not. */
export function seesQuery(cursor: Cursor, ahead: number): boolean {
  let position = ahead;
  while (cursor.peek(position).key === "(" && position <= limits.sqlDepth) position += 1;
  if (!queryStarts.has(cursor.peek(position).key)) return false;
  // Each opening parenthesis must close into something that only a query can go on with.
  for (let open = position - ahead, inner = 0; open > 0; position += 1) {
    const { kind, key } = cursor.peek(position);
    if (kind === "end") break;
    if (key === "(") inner += 1;
    else if (key === ")" && inner > 0) inner -= 1;
    else if (key === ")") {
      if (!queryContinuations.has(cursor.peek(position + 1).key)) return false;
      open -= 1;
    }
  }
  return true;
}

export function parseQuery(cursor: Cursor): syntax.Query {
  if (cursor.accept("DIALECT", "METRICS")) {
    const outer = cursor.dialect;
    cursor.dialect = metricsSql;
    const query = cursor.nested(() => parseQuery(cursor));
    cursor.dialect = outer;
    return { ...query, dialect: "metrics" };
  }
  return cursor.nested(() => {
    const start = cursor.peek();
    const definitions = cursor.accept("WITH") ? cursor.commaSeparated(() => parseDefinition(cursor)) : [];
    const body = parseChain(cursor, ["UNION", "EXCEPT"], () => parseChain(cursor, ["INTERSECT"], parseTerm));
    const orderBy = parseOrderBy(cursor);
    return { kind: "query", with: definitions, body, orderBy, ...parseLimits(cursor), at: cursor.since(start) };
  });
}

function parseDefinition(cursor: Cursor): syntax.Query["with"][number] {
  if (cursor.sees("RECURSIVE") && cursor.seesIdentifier(1)) {
    throw unsupported("WITH RECURSIVE is not supported", cursor.peek());
  }
  const alias = parseAlias(cursor);
  cursor.expect("AS");
  return { alias, query: cursor.parenthesized(() => parseQuery(cursor)) };
}

function parseLimits(cursor: Cursor): Pick<syntax.Query, "limit" | "offset"> {
  const parseLimit = (): syntax.Expression | undefined =>
    cursor.accept("LIMIT") && !cursor.accept("ALL") ? parseExpression(cursor) : undefined;
  let limit = parseLimit();
  if (limit && cursor.allows("LIMIT offset, count") && cursor.accept(",")) {
    return { offset: limit, limit: parseExpression(cursor) };
  }
  const offset = cursor.accept("OFFSET") ? parseExpression(cursor) : undefined;
  if (offset) cursor.acceptOneOf("ROWS", "ROW");
  limit ??= parseLimit();
  if (!limit && cursor.accept("FETCH")) {
    cursor.expectOneOf("FIRST", "NEXT");
    limit = cursor.peek(1).key === "ONLY" ? literalOf("number", "1", cursor.peek()) : parseExpression(cursor);
    cursor.expectOneOf("ROWS", "ROW");
    cursor.expect("ONLY");
  }
  return { limit, offset };
}

/** A run of one set operator is one node. Only UNION stays flat in an engine, so the others' links count as levels. */
function parseChain(
  cursor: Cursor,
  operators: syntax.SetOperation["operator"][],
  parseLink: (cursor: Cursor) => syntax.QueryBody,
): syntax.QueryBody {
  let result = parseLink(cursor);
  let run: (syntax.SetOperation & { branches: syntax.QueryBody[] }) | undefined;
  for (;;) {
    const at = cursor.peek();
    const isMinus = operators.includes("EXCEPT") && cursor.allows("MINUS") && cursor.accept("MINUS");
    const operator = isMinus ? "EXCEPT" : cursor.acceptOneOf(...operators);
    if (!operator) return result;
    const all = cursor.acceptOneOf("ALL", "DISTINCT") === "ALL";
    if (operator !== "UNION" || run?.operator !== operator || run.all !== all) cursor.deepen();
    if (run?.operator !== operator || run.all !== all) {
      run = { kind: "set", operator, all, branches: [result], at };
      result = run;
    }
    if (run.branches.push(parseLink(cursor)) > limits.unionBranches) {
      throw invalidInput(`UNION has more than ${limits.unionBranches} branches`, at);
    }
  }
}

function parseTerm(cursor: Cursor): syntax.QueryBody {
  const start = cursor.peek();
  if (cursor.sees("(")) return cursor.parenthesized(() => parseQuery(cursor));
  if (!cursor.accept("VALUES")) return cursor.allows("branch limits") ? parseBranch(cursor) : parseSelect(cursor);
  const rows = parseExpressions(cursor).map((row) => (row.kind === "row" ? row : { items: [row], at: row.at }));
  return { kind: "values", rows, at: cursor.since(start) };
}

/** A SELECT with an ORDER BY and a LIMIT of its own, even as the last branch of a set operation. */
function parseBranch(cursor: Cursor): syntax.QueryBody {
  const body = parseSelect(cursor);
  if (!["ORDER", "LIMIT"].includes(cursor.peek().key)) return body;
  const orderBy = parseOrderBy(cursor);
  return { kind: "query", with: [], body, orderBy, ...parseLimits(cursor), at: cursor.since(body.at) };
}

function parseSelect(cursor: Cursor): syntax.Select {
  const start = cursor.peek();
  cursor.expect("SELECT");
  const distinct = cursor.acceptOneOf("DISTINCT", "ALL") === "DISTINCT";
  const items = cursor.commaSeparated(() => parseSelectItem(cursor));
  const isDual = cursor.allows("DUAL") && cursor.accept("FROM", "DUAL");
  const from = !isDual && cursor.accept("FROM") ? parseFrom(cursor) : undefined;
  const where = cursor.accept("WHERE") ? parseExpression(cursor) : undefined;
  const groupBy = cursor.accept("GROUP", "BY") ? parseGroupingElements(cursor) : undefined;
  const having = cursor.accept("HAVING") ? parseExpression(cursor) : undefined;
  const windows = cursor.accept("WINDOW") ? cursor.nested(() => parseNamedWindows(cursor)) : new Map();
  return { kind: "select", distinct, items, from, where, groupBy, having, windows, at: cursor.since(start) };
}

function parseNamedWindows(cursor: Cursor): Map<string, syntax.WindowSpec> {
  const windows = new Map<string, syntax.WindowSpec>();
  do {
    const at = cursor.peek();
    const name = cursor.identifier();
    if (windows.has(name)) throw invalidInput(`Window '${name}' is defined twice`, at);
    cursor.expect("AS");
    const window = parseWindow(cursor);
    if (window.base !== undefined) cursor.deepen();
    windows.set(name, window);
  } while (cursor.accept(","));
  return windows;
}

function parseSelectItem(cursor: Cursor): syntax.SelectItem {
  const start = cursor.peek();
  let ahead = 0;
  while (cursor.seesIdentifier(ahead) && cursor.peek(ahead + 1).key === ".") ahead += 2;
  if (cursor.peek(ahead).key === "*") {
    const table: string[] = [];
    while (!cursor.accept("*")) {
      table.push(cursor.identifier());
      cursor.expect(".");
    }
    return { kind: "star", table, at: cursor.since(start) };
  }
  const value = parseExpression(cursor);
  const written = value.kind === "literal" && value.form === "string" ? value.text : cursor.textSince(start);
  return { kind: "value", value, alias: parseColumnAlias(cursor), written, at: cursor.since(start) };
}

function parseColumnAlias(cursor: Cursor): string | undefined {
  const isAnnounced = cursor.accept("AS");
  if (cursor.peek().kind === "string" && cursor.allows("alias as string")) return cursor.next().text;
  return isAnnounced || cursor.seesIdentifier() ? cursor.identifier("an alias") : undefined;
}

function parseGroupingElements(cursor: Cursor): syntax.GroupingElement[] {
  const elements = (): syntax.GroupingElement[] => cursor.parenthesized(() => parseGroupingElements(cursor));
  return cursor.commaSeparated((): syntax.GroupingElement => {
    if (cursor.accept("GROUPING", "SETS")) return { kind: "sets", elements: elements() };
    if (cursor.peek(1).key === "(" && cursor.accept("ROLLUP")) return { kind: "rollup", elements: elements() };
    if (cursor.peek(1).key === "(" && cursor.accept("CUBE")) return { kind: "cube", elements: elements() };
    if (cursor.accept("(", ")")) return { kind: "keys", keys: [] };
    const key = parseExpression(cursor);
    return { kind: "keys", keys: key.kind === "row" ? key.items : [key] };
  });
}

export function parseOrderBy(cursor: Cursor): syntax.OrderItem[] {
  if (!cursor.accept("ORDER", "BY")) return [];
  return cursor.commaSeparated(() => {
    const value = parseExpression(cursor);
    const descending = cursor.acceptOneOf("ASC", "DESC") === "DESC";
    if (!cursor.accept("NULLS")) return { value, descending };
    return { value, descending, nulls: cursor.expectOneOf("FIRST", "LAST") === "FIRST" ? "first" : "last" };
  });
}
