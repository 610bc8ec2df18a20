// GENERATE_SERIES of constants as a table, whose size is known and whose rows are made as they are read.
import { call, type Expr, integer, newColumn } from "../expr.ts";
import { primitive } from "../functions/entry.ts";
import { SERIES } from "../functions/mysql/numbers.ts";
import { type Plan, project, SINGLE_ROW } from "../plan.ts";
import type { Relation } from "../relation.ts";
import { arrayOf, BIGINT } from "../types.ts";

/** The engine holds an array whole, so the series is an array of starts, and a short array from each. */
const RUN = 4096n;
/** Further out, the end of a run might overflow. */
const FARTHEST = 2n ** 50n;

/** A start, the last value, the step, and the distance to the end of a whole run. */
const RUN_FROM = primitive(
  "run_from",
  arrayOf(BIGINT),
  "generate_series($0, if($2 > 0, least($0 + $3, $1), greatest($0 + $3, $1)), $2)",
  { spark: "sequence($0, if($2 > 0, least($0 + $3, $1), greatest($0 + $3, $1)), $2)" },
);

export function seriesRelation(array: Expr, name: string): Relation | undefined {
  if (array.kind !== "call" || array.fn !== SERIES) return undefined;
  const [first, last, step] = array.args.map((arg) =>
    arg.kind === "literal" && typeof arg.value === "bigint" && -FARTHEST < arg.value && arg.value < FARTHEST
      ? arg.value
      : undefined,
  );
  if (first === undefined || last === undefined || !step || (last - first) * step < 0n) return undefined;
  const range = { min: Math.min(Number(first), Number(last)), max: Math.max(Number(first), Number(last)) };
  const rows = Number((last - first) / step) + 1;
  const facts = { range, neverNull: true, unique: true };
  return {
    name,
    columns: [{ name, type: BIGINT, facts, estimates: { distinct: rows, nullShare: 0, common: new Map() } }],
    estimatedRows: rows,
    read(columns) {
      const [start, value] = [newColumn("start", BIGINT), newColumn(name, BIGINT)];
      const starts = call(SERIES, integer(first), integer(last), integer(step * RUN));
      const input: Plan = { kind: "unnest", input: SINGLE_ROW, array: starts, column: start };
      const run = call(RUN_FROM, start, integer(last), integer(step), integer(step * (RUN - 1n)));
      return project(
        { kind: "unnest", input, array: run, column: value },
        columns.map(({ column }) => ({ column, expr: value })),
      );
    },
  };
}
