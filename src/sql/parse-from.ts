// The FROM clause: tables, subqueries, table functions and joins.
import { invalidInput } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import type { Cursor } from "./cursor.ts";
import { parseExpression, parseExpressions } from "./parse-expression.ts";
import { parseTypeName } from "./parse-operand.ts";
import { parseQuery, seesQuery } from "./parse-query.ts";
import type { Alias, ColumnDefinition, Join, TableExpression, TableFunction } from "./syntax.ts";

const outerJoins = { LEFT: "left", RIGHT: "right", FULL: "full" } as const;

export function parseFrom(cursor: Cursor): TableExpression {
  return cursor.nested(() => {
    let left = parseTable(cursor);
    for (let tables = 2; ; tables++) {
      const join = parseJoin(cursor, left);
      if (!join) return left;
      if (tables > limits.joinedTables)
        throw invalidInput(`FROM joins more than ${limits.joinedTables} tables`, join.at);
      cursor.deepen();
      left = join;
    }
  });
}

/** A comma has the precedence of CROSS JOIN, as in Calcite, so a later ON may name any table to its left. */
function parseJoin(cursor: Cursor, left: TableExpression): Join | undefined {
  const at = cursor.peek();
  if (cursor.accept(",") || cursor.accept("CROSS", "JOIN")) {
    return { kind: "join", type: "inner", left, right: parseTable(cursor), at };
  }
  const natural = cursor.accept("NATURAL");
  const outer = cursor.acceptOneOf("LEFT", "RIGHT", "FULL");
  const qualified = cursor.accept(outer ? "OUTER" : "INNER");
  if (!natural && !outer && !qualified && !cursor.sees("JOIN")) return undefined;
  cursor.expect("JOIN");
  const join: Join = { kind: "join", type: outer ? outerJoins[outer] : "inner", left, right: parseTable(cursor), at };
  if (natural) return { ...join, using: "natural" };
  if (cursor.expectOneOf("ON", "USING") === "ON") return { ...join, on: parseExpression(cursor) };
  return { ...join, using: cursor.parenthesized(() => cursor.commaSeparated(() => cursor.name())) };
}

function parseTable(cursor: Cursor): TableExpression {
  const start = cursor.peek();
  const table = parseUnaliased(cursor);
  cursor.refuse("WITH", "ORDINALITY");
  const alias = cursor.accept("AS") || cursor.seesIdentifier() ? parseAlias(cursor) : undefined;
  cursor.refuse("PIVOT");
  cursor.refuse("UNPIVOT");
  return alias ? { kind: "aliased", table, alias, at: cursor.since(start) } : table;
}

export function parseAlias(cursor: Cursor): Alias {
  const start = cursor.peek();
  const name = cursor.identifier();
  if (!cursor.sees("(")) return { name, at: start };
  const columns = cursor.parenthesized(() => cursor.commaSeparated(() => cursor.identifier()));
  return { name, columns, at: cursor.since(start) };
}

function parseUnaliased(cursor: Cursor): TableExpression {
  const start = cursor.peek();
  if (cursor.sees("(")) return cursor.parenthesized(() => (seesQuery(cursor, 0) ? parseQuery : parseFrom)(cursor));
  if (cursor.peek(1).key === "(") cursor.refuse("LATERAL");
  if (cursor.accept("TABLE", "(")) return parseTableFunction(cursor);
  if (cursor.peek(1).key === "(" && cursor.accept("UNNEST")) {
    return { kind: "unnest", array: cursor.parenthesized(() => parseExpression(cursor)), at: cursor.since(start) };
  }
  return cursor.name("a table");
}

function parseTableFunction(cursor: Cursor): TableFunction {
  const start = cursor.peek();
  const name = cursor.identifier("a table function").toUpperCase();
  const args = cursor.parenthesized(() => parseExpressions(cursor));
  const at = cursor.since(start);
  cursor.expect(")");
  const hasColumns = cursor.accept("EXTEND") || cursor.sees("(");
  const columns = hasColumns ? cursor.parenthesized(() => cursor.commaSeparated(() => parseColumn(cursor))) : undefined;
  const table: TableFunction = { kind: "function", name, args, columns, at };
  cursor.tableFunctions.push(table);
  return table;
}

function parseColumn(cursor: Cursor): ColumnDefinition {
  const start = cursor.peek();
  return { name: cursor.identifier("a column"), type: parseTypeName(cursor), at: cursor.since(start) };
}
