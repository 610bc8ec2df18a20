// Rows cross between the engines as JSON whose every scalar is text. One engine writes it and the other reads it.
import { MortiseError } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import { printQuery } from "../../engines/duckdb/print-plan.ts";
import type { Session } from "../../engines/duckdb/session.ts";
import { lower } from "../../engines/lower.ts";
import { quoteType } from "../../engines/spark/quote.ts";
import { NOT_ON_SPARK } from "../../engines/spark/refusal.ts";
import { textShaped } from "../../engines/spark/sources.ts";
import { describeBytes } from "../../optimizer/cluster/exchanges.ts";
import { type Column, callWith, type Expr, type Primitive } from "../../plan/expr.ts";
import { primitive } from "../../plan/functions/entry.ts";
import { sparkText } from "../../plan/functions/spark.ts";
import { computed, type Plan, project, type Read } from "../../plan/plan.ts";
import { isTime, mapScalars, type SqlType, sameType, VARCHAR } from "../../plan/types.ts";
import { StageFile } from "../../sources/stage.ts";
import type { Traveller } from "./inputs.ts";

/** Spark writes a plus before a year of five digits, at any depth. */
function textOnSpark(value: string, type: SqlType, depth = 0): string {
  if (isTime(type)) return `ltrim('+', CAST(${value} AS STRING))`;
  if (type.kind === "array")
    return `transform(${value}, item${depth} -> ${textOnSpark(`item${depth}`, type.element, depth + 1)})`;
  if (type.kind !== "struct") return `CAST(${value} AS ${quoteType(textShaped(type))})`;
  const fields = type.fields.map(
    ({ name, type }) => `${sparkText(name)}, ${textOnSpark(`${value}[${sparkText(name)}]`, type, depth)}`,
  );
  return `if(${value} IS NULL, NULL, named_struct(${fields.join(", ")}))`;
}

const hasTime = (type: SqlType): boolean =>
  !sameType(
    type,
    mapScalars(type, (scalar) => (isTime(scalar) ? VARCHAR : scalar)),
  );

const AS_TEXT = primitive("text", VARCHAR, "CAST($0 AS $T)", {
  spark: ({ args: [value] }) => (value && hasTime(value.type) ? textOnSpark("$0", value.type) : "CAST($0 AS $T)"),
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
      throw new MortiseError("UNSUPPORTED", message, { code: NOT_ON_SPARK });
    }
    batches.push(`[${bytes.subarray(1)}]`);
  }
  return batches;
}
