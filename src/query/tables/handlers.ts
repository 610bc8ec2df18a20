// The statements that define tables and change their rows.
import { text } from "../../plan/expr.ts";
import type { TableStatement } from "../../sql/table-syntax.ts";
import { constantRows } from "../constant-rows.ts";
import { type HandlersOf, rowsOf } from "../outcome.ts";
import { alterTable } from "./alter.ts";
import { deleteRows, truncate, update } from "./change-rows.ts";
import { createDatabase, createTable, createView, drop, dropDatabase } from "./define.ts";
import { insert } from "./insert.ts";
import { columnNamed, findTable } from "./names.ts";

export const tableHandlers: HandlersOf<TableStatement> = {
  "create database": createDatabase,
  "drop database": dropDatabase,
  "create table": createTable,
  "create view": createView,
  "drop table": drop,
  "drop view": drop,
  "alter table": alterTable,
  insert,
  update,
  delete: deleteRows,
  truncate,
  // Statistics are gathered as rows are written, so there is nothing to do.
  async analyze(statement, execution) {
    const { schema, name, columns } = findTable(statement.table, execution);
    for (const column of statement.columns) columnNamed(columns, column);
    const row = [`${schema}.${name}`, "analyze", "status", "OK"].map(text);
    return rowsOf(constantRows(["Table", "Op", "Msg_type", "Msg_text"], [row]), execution);
  },
};
