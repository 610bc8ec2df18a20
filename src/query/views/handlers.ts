// The statements about materialized views.
import { present } from "../../base/errors.ts";
import { integer, text } from "../../plan/expr.ts";
import { findDatabase } from "../../sources/mysql/describe.ts";
import { mysqlWithConcatPipes } from "../../sql/dialect.ts";
import type { MaterializedStatement } from "../../sql/parse-materialized.ts";
import type { Name } from "../../sql/syntax.ts";
import type { Table } from "../../storage/table.ts";
import { constantRows } from "../constant-rows.ts";
import type { Execution } from "../execution.ts";
import { done, type HandlersOf, type Outcome, rowsOf } from "../outcome.ts";
import { shown } from "../show.ts";
import { defining } from "../tables/handlers.ts";
import { fault, unknownTable, writableName } from "../tables/names.ts";
import { definitionOf } from "./definition.ts";
import { viewListing } from "./listing.ts";
import type { MaterializedViews } from "./views.ts";

function findView(node: Name, execution: Execution): Table {
  const name = writableName(node, execution);
  const table = execution.environment.storage.table(name);
  if (!table) throw unknownTable(name, node.at, execution);
  if (!table.materialized) throw fault("UnknownTable", `'${table.name}' is not a materialized view`, node.at);
  return table;
}

/** Druid's API answers every statement with rows. */
function stored({ parts }: Name, rows: number, execution: Execution): Outcome | Promise<Outcome> {
  if (execution.request.connection) return done(rows);
  return rowsOf(constantRows(["view", "rows"], [[text(present(parts.at(-1))), integer(rows)]]), execution);
}

export function viewHandlers(views: () => MaterializedViews): HandlersOf<MaterializedStatement> {
  return {
    "create materialized view": defining(async (statement, execution) => {
      const { dialect, database, settings, signal } = execution;
      const request = {
        ...statement,
        name: writableName(statement.view, execution),
        dialect: dialect.name === "druid" ? "druid" : "mysql",
        pipesConcatenate: dialect === mysqlWithConcatPipes,
        database,
        zone: settings.sqlTimeZone,
      } as const;
      return stored(statement.view, await views().create(request, signal), execution);
    }),

    "refresh materialized view": defining(async ({ view, waits }, execution) => {
      const refreshed = views().refresh(findView(view, execution), waits ? execution.signal : undefined);
      if (waits) return stored(view, await refreshed, execution);
      // Its task tells how it ends.
      refreshed.catch(() => {});
      return stored(view, 0, execution);
    }),

    "drop materialized view": defining(async ({ view, ifExists }, execution) => {
      const name = writableName(view, execution);
      const isDropped = await views().drop(name);
      if (!isDropped && !ifExists) throw unknownTable(name, view.at, execution);
      if (execution.request.connection) return done();
      return rowsOf(constantRows(["dropped"], isDropped ? [[text(name.name)]] : []), execution);
    }),

    "show create materialized view": ({ view }, execution) => {
      const table = findView(view, execution);
      const row = [table.name, definitionOf(table)].map(text);
      return rowsOf(constantRows(["Materialized View", "Create Materialized View"], [row]), execution);
    },

    async "show materialized views"(statement, execution) {
      const { scope, snapshot } = await execution.resolve();
      const database = findDatabase(scope.context.catalog, statement.database ?? execution.database);
      const listing = viewListing(database, snapshot, views());
      return rowsOf(shown(listing, { ...statement, subject: "tables" }, scope), execution);
    },
  };
}
