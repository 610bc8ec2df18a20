// Rows that the server holds in memory, as a lowered plan.
import { type Column, call, integer, newColumn, text } from "../plan/expr.ts";
import { convert } from "../plan/functions/cast.ts";
import { primitive } from "../plan/functions/entry.ts";
import { type Plan, project, SINGLE_ROW } from "../plan/plan.ts";
import { arrayOf, VARCHAR } from "../plan/types.ts";

const ROW = arrayOf(VARCHAR);
const PARSE_ROWS = primitive("parse_rows", arrayOf(ROW), `from_json($0, '[["VARCHAR"]]')`);
const ELEMENT = primitive("element", VARCHAR, "$0[$1]");

/** They travel as one JSON constant, which the engine parses far faster than as many rows of VALUES. */
export function jsonRows(columns: readonly Column[], rows: readonly (readonly (string | number | null)[])[]): Plan {
  const row = newColumn("row", ROW);
  return project(
    { kind: "unnest", input: SINGLE_ROW, array: call(PARSE_ROWS, text(JSON.stringify(rows))), column: row },
    columns.map((column, index) => ({ column, expr: convert(call(ELEMENT, row, integer(index + 1)), column.type) })),
  );
}
