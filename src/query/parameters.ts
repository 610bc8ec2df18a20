// The values of `?` placeholders.
import { invalidInput } from "../base/errors.ts";
import { bindType } from "../plan/bind/literals.ts";
import { double, type Expr, integer, isLiteral, literal, nullOf, text } from "../plan/expr.ts";
import { arrayOfValues } from "../plan/functions/arrays.ts";
import { cast } from "../plan/functions/cast.ts";
import type { Zone } from "../plan/time.ts";
import { BOOLEAN, NULL } from "../plan/types.ts";

export interface Parameter {
  /** A SQL type's name. */
  readonly type: string;
  readonly value?: unknown;
}

function constantOf(value: unknown, zone: Zone): Expr {
  if (value === null || value === undefined) return nullOf(NULL);
  if (Array.isArray(value))
    return arrayOfValues(
      value.map((item) => constantOf(item, zone)),
      zone,
    );
  if (typeof value === "boolean") return literal(value, BOOLEAN);
  if (typeof value === "bigint" || Number.isSafeInteger(value)) return integer(value as bigint | number);
  if (typeof value === "number") return double(value);
  if (typeof value === "string") return text(value);
  throw invalidInput("A parameter's value cannot be an object");
}

export function bindParameter({ type, value }: Parameter, index: number, zone: Zone): Expr {
  const constant = constantOf(value, zone);
  const name = type.toUpperCase();
  if (name === "ARRAY" || name === "OTHER" || name === "NULL") return constant;
  const converted = cast(constant, bindType({ name, isArray: false }), zone);
  if (isLiteral(converted, null) && !isLiteral(constant, null))
    throw invalidInput(`Parameter ${index + 1} is not a valid ${name}: '${value}'`);
  return converted;
}
