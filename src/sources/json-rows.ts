// Rows that the server holds in memory, as a lowered plan.
import { type Column, call, integer, newColumn, text } from "../plan/expr.ts";
import { convert } from "../plan/functions/cast.ts";
import { primitive } from "../plan/functions/entry.ts";
import { type Plan, project } from "../plan/plan.ts";
import { arrayOf, VARCHAR } from "../plan/types.ts";

const ROW = arrayOf(VARCHAR);
const PARSE_ROWS = primitive("parse_rows", arrayOf(ROW), `from_json($0, '[["VARCHAR"]]')`);
const ELEMENT = primitive("element", VARCHAR, "$0[$1]");

/** They travel as one JSON constant, which the engine parses far faster than as many rows of VALUES. */
export function jsonRows(columns: readonly Column[], rows: readonly (readonly (string | number | null)[])[]): Plan {
  const [json, row] = [newColumn("json", VARCHAR), newColumn("row", ROW)];
  // As a column it is parsed when the query runs. The engine's planner would make an object of every value.
  const input: Plan = { kind: "values", columns: [json], rows: [[text(JSON.stringify(rows))]] };
  return project(
    { kind: "unnest", input, array: call(PARSE_ROWS, json), column: row },
    columns.map((column, index) => ({ column, expr: convert(call(ELEMENT, row, integer(index + 1)), column.type) })),
  );
}
