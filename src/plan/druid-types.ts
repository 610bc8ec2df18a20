// How Druid's API names a type: in SQL, natively, and by its JDBC number.
import type { SqlType } from "./types.ts";

export interface DruidType {
  readonly sql: string;
  readonly native: string;
  readonly jdbc: number;
}

const text: DruidType = { sql: "VARCHAR", native: "STRING", jdbc: 12 };
const long: DruidType = { sql: "BIGINT", native: "LONG", jdbc: -5 };
const exact: DruidType = { sql: "DECIMAL", native: "DOUBLE", jdbc: 3 };
const complex: DruidType = { sql: "COMPLEX<json>", native: "COMPLEX<json>", jdbc: 1111 };

const plainTypes: Record<Exclude<SqlType["kind"], "array">, DruidType> = {
  null: text,
  varchar: text,
  multi: text,
  bigint: long,
  code: long,
  largeint: exact,
  decimal: exact,
  float: { sql: "FLOAT", native: "FLOAT", jdbc: 6 },
  double: { sql: "DOUBLE", native: "DOUBLE", jdbc: 8 },
  boolean: { sql: "BOOLEAN", native: "LONG", jdbc: 16 },
  date: { sql: "DATE", native: "LONG", jdbc: 91 },
  timestamp: { sql: "TIMESTAMP", native: "LONG", jdbc: 93 },
  struct: complex,
  json: complex,
};

export function druidType(type: SqlType): DruidType {
  if (type.kind !== "array") return plainTypes[type.kind];
  return { sql: "ARRAY", native: `ARRAY<${druidType(type.element).native}>`, jdbc: 2003 };
}
