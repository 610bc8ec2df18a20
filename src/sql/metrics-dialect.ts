// The SQL of metric nodes, which is Spark-flavoured. What its words mean is in plan/bind/metrics-functions.ts.
import type { Cursor } from "./cursor.ts";
import { type Dialect, levels, mysql } from "./dialect.ts";
import { parseExpression } from "./parse-expression.ts";
import type { Name, TableExpression } from "./syntax.ts";

export const metricsSql: Dialect = {
  ...mysql,
  name: "metrics",
  symbol: new RegExp(`==|${mysql.symbol.source}`, "y"),
  reserved: new Set([...mysql.reserved, "LATERAL"]),
  operators: new Map([
    ...mysql.operators,
    ["==", { level: levels.comparison, name: "=" }],
    ["||", { level: levels.additive, name: "CONCAT" }],
  ]),
  forms: new Set([
    "bare VALUES",
    "JOIN without ON",
    "LATERAL VIEW",
    "loose comma",
    "MINUS",
    "roles",
    "semi joins",
    "TRY_CAST",
  ]),
  unnamedColumn: (position) => `col${position}`,
};

/** Before a query, it puts that query in this dialect, whatever the protocol's is. */
export const METRICS_PREFIX = "DIALECT metrics";

export function startsInMetricsSql(sql: string): boolean {
  return /^\s*DIALECT\s+metrics\b/i.test(sql);
}

/** `node.column[role->role]`, and any more parts after it. The brackets stay in the name. */
export function withRoles(cursor: Cursor, name: Name): Name {
  if (name.parts.length < 2 || !cursor.allows("roles") || !cursor.accept("[")) return name;
  let roles = "";
  while (!cursor.accept("]")) {
    if (cursor.peek().kind === "end") throw cursor.unexpected("']'");
    roles += cursor.next().text;
  }
  const rest = cursor.accept(".") ? cursor.name().parts : [];
  const parts = [...name.parts.slice(0, -1), `${name.parts.at(-1)}[${roles}]`, ...rest];
  return { kind: "name", parts, at: cursor.since(name.at) };
}

/** `LATERAL VIEW EXPLODE(array) t AS item` is a join with UNNEST. */
export function parseLateralView(cursor: Cursor): TableExpression | undefined {
  const at = cursor.peek();
  if (!cursor.allows("LATERAL VIEW") || !cursor.accept("LATERAL", "VIEW")) return undefined;
  cursor.expect("EXPLODE");
  const array = cursor.parenthesized(() => parseExpression(cursor));
  const name = cursor.seesIdentifier() ? cursor.identifier() : "exploded";
  const columns = [cursor.accept("AS") ? cursor.identifier("a column") : "col"];
  return { kind: "aliased", table: { kind: "unnest", array, at }, alias: { name, columns, at }, at };
}
