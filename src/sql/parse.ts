// The entry point, and statements.

import { invalidInput, unsupported } from "../base/errors.ts";
import { Cursor } from "./cursor.ts";
import type { Dialect } from "./dialect.ts";
import { metricsSql, startsInMetricsSql } from "./metrics-dialect.ts";
import { parseConnectionStatement } from "./parse-connection.ts";
import { parseExport } from "./parse-export.ts";
import { parseExpression } from "./parse-expression.ts";
import { parseHintSettings } from "./parse-hints.ts";
import { parseMaterializedStatement } from "./parse-materialized.ts";
import { parseQuery } from "./parse-query.ts";
import { parseTableStatement, seesViewStatement } from "./parse-tables.ts";
import { parseSearchHints } from "./search-syntax.ts";
import type { Expression, Ingestion, Query, Script, Statement } from "./syntax.ts";

export function parse(sql: string, dialect: Dialect): Script {
  const cursor = new Cursor(sql, startsInMetricsSql(sql) ? metricsSql : dialect);
  const settings = parseHintSettings(cursor);
  while (cursor.allows("leading SET") && cursor.accept("SET")) settings.push(parseSetting(cursor));
  if (settings.length > 0 && cursor.peek().kind === "end") {
    throw invalidInput("SET lasts for one request, so a query must follow it", cursor.peek());
  }
  const statement =
    parseExport(cursor) ||
    parseMaterializedStatement(cursor) ||
    (dialect.name === "mysql" && parseConnectionStatement(cursor)) ||
    parseStatement(cursor);
  while (cursor.accept(";"));
  cursor.expectToken("end", "the end of the statement");
  const { tableFunctions, parameterCount } = cursor;
  const searchHints = cursor.allows("search hints") ? parseSearchHints(cursor) : undefined;
  return { settings, statement, tableFunctions, parameterCount, searchHints };
}

function parseSetting(cursor: Cursor): Script["settings"][number] {
  const key = cursor.identifier("a context key");
  cursor.expect("=");
  const value = parseExpression(cursor);
  if (value.kind !== "literal") throw invalidInput("SET takes a literal value", value.at);
  cursor.expect(";");
  return { key, value };
}

const mysqlVerbs = ["ALTER", "CREATE", "DELETE", "DESCRIBE", "SHOW", "TRUNCATE", "UPDATE", "USE"];

function parseStatement(cursor: Cursor): Statement {
  const at = cursor.peek();
  const tableStatement = (cursor.dialect.name === "mysql" || seesViewStatement(cursor)) && parseTableStatement(cursor);
  if (tableStatement) return tableStatement;
  if (cursor.accept("DROP")) {
    cursor.expect("TABLE");
    return { kind: "drop", ifExists: cursor.accept("IF", "EXISTS"), table: cursor.name("a table"), at };
  }
  if (cursor.dialect.name === "druid" && mysqlVerbs.includes(at.key)) {
    throw unsupported(`This ${at.key} is not in Druid's SQL; the MySQL port may take it`, at);
  }
  if (!cursor.accept("EXPLAIN")) return parseQueryOrIngestion(cursor);
  const form = (["analyze", "verbose", "plan for"] as const).find((words) =>
    cursor.accept(...words.toUpperCase().split(" ")),
  );
  return { kind: "explain", form: form ?? "plain", statement: parseQueryOrIngestion(cursor), at };
}

function parseQueryOrIngestion(cursor: Cursor): Query | Ingestion {
  const at = cursor.peek();
  const verb = cursor.acceptOneOf("INSERT", "REPLACE");
  if (!verb) return parseQuery(cursor);
  cursor.expect("INTO");
  const table = cursor.name("a table");
  if (cursor.sees("(") && cursor.seesIdentifier(1)) {
    throw invalidInput(`${verb} takes no column list: columns go by their names in the SELECT`, cursor.peek());
  }
  const overwrite = verb === "REPLACE" ? parseOverwrite(cursor) : undefined;
  const query = parseQuery(cursor);
  if (!cursor.accept("PARTITIONED", "BY")) {
    throw cursor.unexpected("PARTITIONED BY", `. ${verb} needs one, such as PARTITIONED BY DAY or PARTITIONED BY ALL`);
  }
  const partitionedBy = cursor.accept("ALL", "TIME") || cursor.accept("ALL") ? "all" : parseExpression(cursor);
  const clusteredBy = cursor.accept("CLUSTERED", "BY") ? cursor.commaSeparated(() => parseClusterKey(cursor)) : [];
  return { kind: "ingestion", table, overwrite, query, partitionedBy, clusteredBy, at };
}

function parseOverwrite(cursor: Cursor): "all" | Expression {
  if (!cursor.accept("OVERWRITE")) throw cursor.unexpected("OVERWRITE ALL or OVERWRITE WHERE");
  return cursor.expectOneOf("ALL", "WHERE") === "ALL" ? "all" : parseExpression(cursor);
}

function parseClusterKey(cursor: Cursor): Expression {
  const key = parseExpression(cursor);
  if (cursor.sees("DESC")) throw invalidInput("CLUSTERED BY cannot sort in descending order", cursor.peek());
  cursor.accept("ASC");
  return key;
}
