// What a query reads on Spark: Parquet files where they lie, and rows that travel with the query.
import type { Read } from "../../plan/plan.ts";
import { parquetFields, type Source } from "../../plan/relation.ts";
import { mapScalars, type SqlType, VARCHAR } from "../../plan/types.ts";
import { parquetType } from "../duckdb/parquet-types.ts";
import { textColumn } from "./arrow.ts";
import type { SparkRelation } from "./protocol.ts";
import { quoteName, quoteText, quoteType } from "./quote.ts";

/** The type with text for each of its scalars. Both engines read the other's text for a value exactly. */
export function textShaped(type: SqlType): SqlType {
  return mapScalars(type, (scalar) => (scalar.kind === "multi" ? scalar : VARCHAR));
}

/** The type in which a source holds a column. */
export function fieldType(source: Source, type: SqlType): SqlType {
  return source.kind === "parquet" ? parquetType(type) : textShaped(type);
}

/** Spark needs a field, even where only the number of rows matters. One that the source lacks is NULL. */
function schemaOf({ source, columns }: Read): string {
  const fields = columns
    .filter(({ field }) => field !== parquetFields.position)
    .map(({ field, column }) => `${quoteName(field)} ${quoteType(fieldType(source, column.type))}`);
  return fields.join(", ") || "absent BOOLEAN";
}

function selecting(input: SparkRelation, ...expressions: string[]): SparkRelation {
  return { project: { input, expressions: expressions.map((text) => ({ sql: { text } })) } };
}

/** With the schema given, Spark runs no job to infer one. */
export function parquetRelation(read: Read, uris: readonly string[]): SparkRelation {
  // Hadoop takes a path for a pattern.
  const paths = uris.map((uri) => uri.replace(/[\\*?[\]{}]/g, "\\$&"));
  const files = { read: { files: { format: "parquet", schema: schemaOf(read), paths } } };
  const isNumbered = read.columns.some(({ field }) => field === parquetFields.position);
  return isNumbered ? selecting(files, "*", `_metadata.row_index AS ${parquetFields.position}`) : files;
}

/** Each batch is a JSON array, of objects with the read's fields. */
export function travellingRelation(read: Read, batches: string[]): SparkRelation {
  const type = quoteText(`ARRAY<STRUCT<${schemaOf(read)}>>`);
  const rows = `inline(from_json(batch, ${type}, map('mode', 'FAILFAST')))`;
  return selecting({ local: { arrow: textColumn("batch", batches) } }, rows);
}

export function withSources(sql: string, sources: ReadonlyMap<string, SparkRelation>): SparkRelation {
  const root = { sql: { text: sql } };
  const references = [...sources].map(([name, input]) => ({ alias: { input, name } }));
  return references.length > 0 ? { with: { root, references } } : root;
}
