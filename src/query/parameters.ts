// The values of `?` placeholders.
import { invalidInput } from "../base/errors.ts";
import { bindLiteral } from "../plan/bind/literals.ts";
import type { Scope } from "../plan/bind/scope.ts";
import { bindType } from "../plan/bind/type-names.ts";
import { double, type Expr, integer, literal, nullOf, text } from "../plan/expr.ts";
import { arrayOfValues } from "../plan/functions/arrays.ts";
import { cast } from "../plan/functions/cast.ts";
import { parseInstant, type Zone } from "../plan/time.ts";
import { BOOLEAN, isInteger, isNumeric, isTime, NULL, type SqlType } from "../plan/types.ts";
import type { Literal } from "../sql/syntax.ts";

/** A value with the name of a SQL type, or one that is read as a literal of the statement's dialect is. */
export type Parameter = { readonly type: string; readonly value?: unknown } | Pick<Literal, "form" | "text">;

const NUMBER = /^[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?$/i;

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

export function bindParameter(parameter: Parameter, index: number, scope: Scope): Expr {
  if ("form" in parameter) {
    if (parameter.form !== "number" || NUMBER.test(parameter.text)) return bindLiteral(parameter, scope);
    throw invalidInput(`Parameter ${index + 1} is not a valid number: '${parameter.text}'`);
  }
  const [{ type, value }, { zone }] = [parameter, scope];
  const constant = constantOf(value, zone);
  const name = type.toUpperCase();
  if (name === "ARRAY" || name === "OTHER" || name === "NULL") return constant;
  const to = bindType({ name, isArray: false });
  if (typeof value === "string" && !spells(value, to, zone))
    throw invalidInput(`Parameter ${index + 1} is not a valid ${name}: '${value}'`);
  return cast(constant, to, zone);
}

/** A cast gives NULL for text that it cannot read, and a filter on that would quietly match nothing. */
function spells(value: string, type: SqlType, zone: Zone): boolean {
  if (isTime(type)) return parseInstant(value, zone) !== undefined;
  if (type.kind === "boolean") return /^(?:true|false)$/i.test(value);
  if (isInteger(type)) return /^[+-]?\d+$/.test(value) && BigInt.asIntN(64, BigInt(value)) === BigInt(value);
  return !isNumeric(type) || NUMBER.test(value);
}
