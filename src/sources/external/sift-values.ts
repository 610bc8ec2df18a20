// Sets aside the rows that hold a value which its column cannot take.
import { present } from "../../base/errors.ts";
import { printQuery } from "../../engines/duckdb/print-plan.ts";
import { call, callWith, type Expr, integer, nullOf } from "../../plan/expr.ts";
import { primitive } from "../../plan/functions/entry.ts";
import { CASE, or } from "../../plan/functions/logic.ts";
import { ascending, computed, filter, project } from "../../plan/plan.ts";
import { VARCHAR } from "../../plan/types.ts";
import type { BadRows } from "./bad-rows.ts";
import { SHOWN, valueFault } from "./diagnose.ts";
import { numberedFields } from "./file-relation.ts";
import { type InputColumn, type OpenedFile, rowFinder } from "./opened-file.ts";
import type { Workspace } from "./workspace.ts";

const JSON_LINE = primitive("json_line", VARCHAR, "(json_array($*)::VARCHAR || chr(10))", { seesNulls: true });

/** The same file without those rows, whichever of its columns a query then reads. */
export async function siftValues(
  file: OpenedFile,
  columns: readonly InputColumn[],
  workspace: Workspace,
  badRows: BadRows,
): Promise<OpenedFile> {
  const every = columns.map((_, index) => ({ index }));
  const { rows, fields, position } = numberedFields(file, every);
  const tests = fields.flatMap(({ index, field, stored }) => {
    const { isBad, fault } = field.convert(stored);
    return isBad ? { column: columns[index], stored, isBad, fault } : [];
  });
  if (tests.length === 0) return file;
  const arms = tests.flatMap(({ isBad, stored }, place): Expr[] => [
    isBad,
    call(JSON_LINE, position, integer(place), call(SHOWN, stored)),
  ]);
  const line = computed("line", callWith(CASE, [...arms, nullOf(VARCHAR)], VARCHAR));
  const bad = filter(rows, or(tests.map(({ isBad }) => isBad)));
  const query = printQuery(project({ kind: "sort", input: bad, keys: [ascending(position)] }, [line]), [line.column]);
  const [finder, before] = [rowFinder(file), badRows.count];
  await workspace
    .using(async (session) => {
      for await (const lines of session.streamText(query)) {
        for (const json of lines.toString().trimEnd().split("\n")) {
          const [row, place, value] = JSON.parse(json) as [number, number, string | null];
          const { column, fault } = present(tests[place]);
          badRows.add(file.label, await finder.at(row), valueFault(value, column, fault));
        }
      }
    })
    .finally(finder.close);
  return badRows.count > before ? { ...file, badValues: "dropped" } : file;
}
