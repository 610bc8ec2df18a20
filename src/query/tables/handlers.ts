// The statements that define tables and change their rows.
import { text } from "../../plan/expr.ts";
import type { TableStatement } from "../../sql/table-syntax.ts";
import { constantRows } from "../constant-rows.ts";
import type { Execution } from "../execution.ts";
import { type Done, type Handler, type HandlersOf, rowsOf } from "../outcome.ts";
import { alterTable } from "./alter.ts";
import { deleteRows, truncate, update } from "./change-rows.ts";
import { createDatabase, createTable, createView, drop, dropDatabase } from "./define.ts";
import { insert } from "./insert.ts";
import { columnNamed, findTable } from "./names.ts";

/** As in MySQL, a definition ends the transaction. */
export function defining<Statement>(run: Handler<Statement>): Handler<Statement> {
  return async (statement, execution) => {
    const { connection } = execution.request;
    connection?.beforeChange();
    const outcome = await run(statement, execution);
    connection?.endTransaction();
    return outcome;
  };
}

/** Once rows have changed, a ROLLBACK must be refused. */
function writing<Statement extends object>(
  run: (statement: Statement, execution: Execution) => Promise<Done>,
): Handler<Statement> {
  return async (statement, execution) => {
    const { connection } = execution.request;
    connection?.beforeChange();
    const outcome = await run(statement, execution);
    if (outcome.affectedRows > 0 || ("overwrites" in statement && statement.overwrites)) connection?.noteWrite();
    return outcome;
  };
}

/** Druid's API answers every statement with rows. */
function answering<Statement>(run: Handler<Statement>): Handler<Statement> {
  return async (statement, execution) => {
    const outcome = await run(statement, execution);
    return execution.request.connection ? outcome : rowsOf(constantRows(["result"], [[text("OK")]]), execution);
  };
}

export const tableHandlers: HandlersOf<TableStatement> = {
  "create database": defining(createDatabase),
  "drop database": defining(dropDatabase),
  "create table": defining(createTable),
  "create view": answering(defining(createView)),
  "drop table": defining(drop),
  "drop view": answering(defining(drop)),
  "alter table": defining(alterTable),
  truncate: defining(truncate),
  insert: writing(insert),
  update: writing(update),
  delete: writing(deleteRows),
  // Statistics are gathered as rows are written, so there is nothing to do.
  async analyze(statement, execution) {
    const { schema, name, columns } = findTable(statement.table, execution);
    for (const column of statement.columns) columnNamed(columns, column);
    const row = [`${schema}.${name}`, "analyze", "status", "OK"].map(text);
    return rowsOf(constantRows(["Table", "Op", "Msg_type", "Msg_text"], [row]), execution);
  },
};
