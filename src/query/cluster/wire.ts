// Rows cross between the engines as JSON whose every scalar is text. One engine writes it and the other reads it.
import { MortiseError } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import { printQuery } from "../../engines/duckdb/print-plan.ts";
import type { Session } from "../../engines/duckdb/session.ts";
import { lower } from "../../engines/lower.ts";
import { textShaped } from "../../engines/spark/sources.ts";
import { describeBytes } from "../../optimizer/cluster/exchanges.ts";
import { type Column, callWith, type Expr, type Primitive } from "../../plan/expr.ts";
import { primitive } from "../../plan/functions/entry.ts";
import { computed, type Plan, project, type Read } from "../../plan/plan.ts";
import { isTime, VARCHAR } from "../../plan/types.ts";
import { StageFile } from "../../sources/stage.ts";
import type { Traveller } from "./inputs.ts";

const AS_TEXT = primitive("text", VARCHAR, "CAST($0 AS $T)", {
  // Spark writes a plus before a year of five digits.
  spark: ({ args: [value] }) => (value && isTime(value.type) ? "ltrim('+', CAST($0 AS STRING))" : "CAST($0 AS $T)"),
});

const fieldsOf = (args: readonly Expr[], prefix: string): string =>
  args.map((_, place) => `'${prefix}${place}', $${place}`).join(", ");

/** From the embedded engine, an item of an array. From Spark, a line as a `StageFile` holds it. */
const ROW: Primitive = primitive("row", VARCHAR, ({ args }) => `(',' || json_object(${fieldsOf(args, "f")}))`, {
  spark: ({ args }) =>
    `concat(to_json(named_struct(${fieldsOf(args, "") || "'0', NULL"}), map('ignoreNullFields', 'false')), '\\n')`,
  seesNulls: true,
});

export function asLines(rows: Plan, columns: readonly Column[]): { plan: Plan; columns: [Column] } {
  const texts = columns.map((column) => callWith(AS_TEXT, [column], textShaped(column.type)));
  const line = computed("line", callWith(ROW, texts));
  return { plan: project(rows, [line]), columns: [line.column] };
}

export function fromLines(path: string, columns: readonly Column[]): Plan {
  return lower(new StageFile(path).scan("results", columns, 0));
}

/** A traveller's rows, as JSON arrays. `luggage` counts all that one query takes along. */
export async function packed(
  { name, rows }: Traveller,
  read: Read,
  session: Session,
  luggage: { bytes: number },
): Promise<string[]> {
  const { plan, columns } = asLines(
    rows,
    read.columns.map(({ column }) => column),
  );
  const batches: string[] = [];
  for await (const bytes of session.streamText(printQuery(plan, columns))) {
    luggage.bytes += bytes.length;
    if (luggage.bytes > limits.sparkTravellingBytes) {
      const most = describeBytes(limits.sparkTravellingBytes);
      const message = `'${name}' cannot run on Spark: the workers cannot read it, and only ${most} can travel with a query. Load it into a table on a store that they share`;
      throw new MortiseError("UNSUPPORTED", message);
    }
    batches.push(`[${bytes.subarray(1)}]`);
  }
  return batches;
}
