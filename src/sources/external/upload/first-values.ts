import { printQuery } from "../../../engines/duckdb/print-plan.ts";
import { call, newColumn, TRUE } from "../../../plan/expr.ts";
import { computed, type Plan, project } from "../../../plan/plan.ts";
import { diagnose, SHOWN } from "../diagnose.ts";
import { fileRelation } from "../file-relation.ts";
import type { Workspace } from "../workspace.ts";
import type { Inspected } from "./described.ts";

/** The first rows, with each value as text. */
export function firstValues(
  { columns, files }: Inspected,
  count: number,
  workspace: Workspace,
): Promise<(string | null)[][]> {
  const scanned = columns.map(({ name, type }, index) => ({ index, column: newColumn(name, type) }));
  const items = scanned.map(({ column }) => computed(column.name, call(SHOWN, column)));
  const input = project(fileRelation(columns, () => files).read(scanned, TRUE), items);
  const first: Plan = { kind: "limit", input, count: BigInt(count), offset: 0n };
  const query = printQuery(
    first,
    items.map(({ column }) => column),
  );
  return workspace.rows<(string | null)[]>(query).catch(async (error) => {
    throw (await diagnose(error, columns, files, workspace)) ?? error;
  });
}
