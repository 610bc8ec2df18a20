// Materialized views, in every dialect that can change anything. The clauses are StarRocks'.
import { invalidInput, type Span, unsupported } from "../base/errors.ts";
import type { Cursor } from "./cursor.ts";
import {
  parseLayout,
  parseLayoutProperties,
  parseNames,
  parseString,
  skipParenthesized,
} from "./parse-create-table.ts";
import { parseExpression } from "./parse-expression.ts";
import { parseQuery } from "./parse-query.ts";
import { parseShowFilter, type Show } from "./parse-show.ts";
import { parseViewColumns } from "./parse-tables.ts";
import type { Name } from "./syntax.ts";
import type { CreateView } from "./table-syntax.ts";

export interface CreateMaterializedView extends Omit<CreateView, "kind"> {
  readonly kind: "create materialized view";
  readonly isManual?: boolean;
  readonly isDeferred?: boolean;
  readonly maxAgeMs?: number;
  readonly orderBy?: readonly Name[];
  /** Where `sql` starts. */
  readonly start: Span;
}

export type MaterializedStatement =
  | CreateMaterializedView
  | { readonly kind: "drop materialized view"; readonly view: Name; readonly ifExists: boolean }
  | { readonly kind: "refresh materialized view"; readonly view: Name; readonly waits: boolean }
  | { readonly kind: "show create materialized view"; readonly view: Name }
  | ({ readonly kind: "show materialized views" } & Pick<Show, "database" | "like" | "where" | "at">);

const MILLISECONDS = { SECOND: 1000, MINUTE: 60_000, HOUR: 3_600_000, DAY: 86_400_000 };

/** These tune how StarRocks refreshes a view and when it prefers one. None changes a result here. */
const tuningProperties = `auto_refresh_partitions_limit enable_query_rewrite force_external_table_query_rewrite
  mv_rewrite_staleness_second partition_refresh_number partition_refresh_strategy query_rewrite_consistency resource_group
  session.enable_spill session.insert_timeout session.query_timeout transparent_mv_rewrite_mode warehouse`.split(/\s+/);

/** Undefined if another kind of statement comes next. */
export function parseMaterializedStatement(cursor: Cursor): MaterializedStatement | undefined {
  const at = cursor.peek();
  const accept = (...verb: string[]): boolean => cursor.accept(...verb, "MATERIALIZED", "VIEW");
  if (accept("CREATE", "OR", "REPLACE")) return parseCreate(cursor, "replace");
  if (accept("CREATE")) return parseCreate(cursor, cursor.accept("IF", "NOT", "EXISTS") ? "skip" : "fail");
  if (accept("REFRESH")) return parseRefresh(cursor);
  if (accept("SHOW", "CREATE")) return { kind: "show create materialized view", view: cursor.name("a view") };
  if (accept("ALTER")) throw unsupported("ALTER MATERIALIZED VIEW is not supported; use CREATE OR REPLACE", at);
  if (accept("DROP")) {
    const ifExists = cursor.accept("IF", "EXISTS");
    const view = cursor.name("a view");
    cursor.accept("FORCE");
    return { kind: "drop materialized view", view, ifExists };
  }
  if (!cursor.accept("SHOW", "MATERIALIZED", "VIEWS") && !accept("SHOW")) return undefined;
  const database = cursor.acceptOneOf("FROM", "IN") && cursor.identifier("a database");
  return { kind: "show materialized views", database, ...parseShowFilter(cursor, at), at };
}

function parseCreate(cursor: Cursor, ifExists: CreateView["ifExists"]): CreateMaterializedView {
  const view = cursor.name("a view");
  const names = parseViewColumns(cursor);
  let clauses: Clauses = {};
  while (!cursor.accept("AS")) clauses = { ...clauses, ...parseClause(cursor) };
  const start = cursor.peek();
  const query = parseQuery(cursor);
  const sql = cursor.textSince(start);
  if (cursor.parameterCount > 0) throw unsupported("A materialized view cannot have parameters", start);
  if (cursor.accept("PARTITIONED", "BY") && !cursor.accept("ALL", "TIME") && !cursor.accept("ALL"))
    parseExpression(cursor);
  if (cursor.accept("CLUSTERED", "BY"))
    clauses = { ...clauses, orderBy: cursor.commaSeparated(() => cursor.name("a column")) };
  return { kind: "create materialized view", view, ifExists, names, query, sql, start, ...clauses };
}

type Clauses = Pick<CreateMaterializedView, "isManual" | "isDeferred" | "maxAgeMs" | "orderBy">;

function parseClause(cursor: Cursor): Clauses {
  if (cursor.accept("ORDER", "BY")) return { orderBy: parseNames(cursor) };
  if (cursor.accept("REFRESH")) return parseSchedule(cursor);
  if (cursor.accept("COMMENT")) parseString(cursor);
  else if (cursor.accept("PROPERTIES")) parseLayoutProperties(cursor, tuningProperties);
  else if (cursor.sees("PARTITION", "BY", "(") && cursor.accept("PARTITION", "BY")) skipParenthesized(cursor);
  else if (!parseLayout(cursor)) throw cursor.unexpected("AS");
  return {};
}

function parseSchedule(cursor: Cursor): Clauses {
  const moment = cursor.acceptOneOf("IMMEDIATE", "DEFERRED");
  const kinds = ["ASYNC", "SCHEDULE", "INCREMENTAL", "MANUAL"] as const;
  const kind = moment ? cursor.acceptOneOf(...kinds) : cursor.expectOneOf(...kinds);
  const chosen = { isDeferred: moment === "DEFERRED", isManual: kind === "MANUAL" };
  if (cursor.accept("START")) cursor.parenthesized(() => parseString(cursor));
  return cursor.accept("EVERY") ? { ...chosen, maxAgeMs: cursor.parenthesized(() => parseAge(cursor)) } : chosen;
}

function parseAge(cursor: Cursor): number {
  cursor.expect("INTERVAL");
  const amount = cursor.next();
  if (!/^[1-9]\d{0,8}$/.test(amount.text)) throw invalidInput("EVERY takes a whole number, 1 or more", amount);
  const unit = Object.entries(MILLISECONDS).find(([name]) => cursor.acceptOneOf(name, `${name}S`));
  if (!unit) throw cursor.unexpected(Object.keys(MILLISECONDS).join(" or "));
  return Number(amount.text) * unit[1];
}

function parseRefresh(cursor: Cursor): MaterializedStatement {
  const view = cursor.name("a view");
  if (cursor.sees("PARTITION"))
    throw unsupported("Partitions cannot be named; a view is refreshed whole", cursor.peek());
  cursor.accept("FORCE");
  const mode = cursor.accept("WITH") ? cursor.expectOneOf("SYNC", "ASYNC") : undefined;
  if (mode) cursor.expect("MODE");
  return { kind: "refresh materialized view", view, waits: mode !== "ASYNC" };
}
