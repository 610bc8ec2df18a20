// A stored column that meets another type in a later load takes one that holds both, as a datasource's does in Druid.
import { invalidInput } from "../../base/errors.ts";
import { call, callWith, type Expr, nullOf } from "../expr.ts";
import { UTC } from "../time.ts";
import { arrayOf, BIGINT, commonType, isTime, JSON_TYPE, type SqlType, typeName, VARCHAR } from "../types.ts";
import { ARRAY } from "./arrays.ts";
import { widen } from "./coerce.ts";
import { primitive } from "./entry.ts";
import { isNull, when } from "./logic.ts";

/** CAST would stop at seconds. */
const WHOLE_TIME = primitive("text", VARCHAR, "CAST($0 AS VARCHAR)", { cost: 20 });

const isText = ({ kind }: SqlType): boolean => kind === "varchar" || kind === "multi";
const elementOf = (type: SqlType): SqlType => (type.kind === "array" ? type.element : type);

export function evolvedType(name: string, stored: SqlType, arriving: SqlType): SqlType {
  const common = commonType(stored, arriving);
  if (common) return common;
  if (stored.kind === "array" && arriving.kind === "array") return JSON_TYPE;
  if (stored.kind === "struct" || arriving.kind === "struct") return JSON_TYPE;
  if (isTime(stored) || isTime(arriving)) {
    const [a = stored, b = arriving] = [stored, arriving].map((type) => (isTime(type) ? BIGINT : type));
    return evolvedType(name, a, b);
  }
  // Druid refuses this too: it is nearly always a slip, and it would break every filter on the column.
  if (isText(stored) || isText(arriving)) {
    const remedy = isText(stored) ? "ARRAY_TO_MV makes multi-value text" : "MV_TO_ARRAY makes an array";
    throw invalidInput(`Column '${name}' is ${typeName(stored)} in the table, not ${typeName(arriving)}; ${remedy}`);
  }
  const element = commonType(elementOf(stored), elementOf(arriving));
  return element ? arrayOf(element) : JSON_TYPE;
}

/** A value as a segment holds it, in the type that its column has come to have. */
export function evolved(value: Expr, to: SqlType): Expr {
  const { kind } = value.type;
  if (kind === "timestamp" && isText(to)) return widen(call(WHOLE_TIME, value), to, UTC);
  if (to.kind !== "array" || kind === "array" || kind === "null") return widen(value, to, UTC);
  return when(isNull(value), nullOf(to), callWith(ARRAY, [evolved(value, to.element)], to));
}
