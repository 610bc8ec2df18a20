// Parquet has no integer of 128 bits, and DuckDB would write one as a DOUBLE. Our files hold it as text.
import { arrayOf, type SqlType, sameType, VARCHAR } from "../../plan/types.ts";
import { quoteType } from "./quote.ts";

export function parquetType(type: SqlType): SqlType {
  if (type.kind === "array") return arrayOf(parquetType(type.element));
  if (type.kind === "struct")
    return { ...type, fields: type.fields.map((field) => ({ ...field, type: parquetType(field.type) })) };
  return type.kind === "largeint" ? VARCHAR : type;
}

/** The SQL for a field's value, given the SQL that names the field. */
export function fromParquet(field: string, type: SqlType): string {
  return sameType(parquetType(type), type) ? field : `CAST(${field} AS ${quoteType(type)})`;
}
