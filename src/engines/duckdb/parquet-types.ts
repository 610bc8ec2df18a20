// Parquet has no integer of 128 bits, and DuckDB would write one as a DOUBLE. Our files hold it as text.
import { mapScalars, type SqlType, sameType, VARCHAR } from "../../plan/types.ts";
import { quoteType } from "./quote.ts";

export function parquetType(type: SqlType): SqlType {
  return mapScalars(type, (scalar) => (scalar.kind === "largeint" ? VARCHAR : scalar));
}

/** The SQL for a field's value, given the SQL that names the field. */
export function fromParquet(field: string, type: SqlType): string {
  return sameType(parquetType(type), type) ? field : `CAST(${field} AS ${quoteType(type)})`;
}
