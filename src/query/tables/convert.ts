// Bringing a value to the declared type of the column that stores it.
import { MortiseError } from "../../base/errors.ts";
import { applyFunction } from "../../plan/bind/call.ts";
import type { Scope } from "../../plan/bind/scope.ts";
import { call, callWith, type Expr, integer, nullOf, text } from "../../plan/expr.ts";
import { primitive } from "../../plan/functions/entry.ts";
import { and, coalesce, failure, isNotNull, isNull, when } from "../../plan/functions/logic.ts";
import { withinBits } from "../../plan/functions/mysql/cast.ts";
import { CONCAT } from "../../plan/functions/operators.ts";
import { TIME_COLUMN } from "../../plan/relation.ts";
import { NULL, typeName, VARCHAR } from "../../plan/types.ts";
import type { NewColumn } from "../../storage/catalog.ts";

const WITHIN_BYTES = primitive("within_bytes", VARCHAR, "CASE WHEN strlen($0) <= $1 THEN $0 END", {
  fold: (value: string, most: bigint) => (Buffer.byteLength(value) <= most ? value : null),
});
const SHOWN = primitive("shown", VARCHAR, "left(CAST($0 AS VARCHAR), 60)");

export function isRequired({ name, declared }: NewColumn): boolean {
  return declared ? declared.notNull : name === TIME_COLUMN;
}

export function typeTextOf({ type, declared }: NewColumn): string {
  return declared?.typeText ?? typeName(type).toLowerCase();
}

export function defaultOf({ declared }: NewColumn, scope: Scope): Expr {
  const given = declared?.default;
  return !given
    ? nullOf(NULL)
    : given === "now"
      ? applyFunction("NOW", [], { scope, clause: "DEFAULT" })
      : text(given.text);
}

/** As CAST converts it, and NULL if the column cannot hold that. */
export function converted(value: Expr, column: NewColumn, scope: Scope): Expr {
  const { bits, bytes } = column.declared ?? {};
  const result = inType(value, column, scope);
  if (bits) return withinBits(result, bits);
  return bytes ? call(WITHIN_BYTES, result, integer(bytes)) : result;
}

function inType(value: Expr, column: NewColumn, scope: Scope): Expr {
  try {
    return scope.cast(value, column.type);
  } catch (error) {
    if (!(error instanceof MortiseError)) throw error;
    throw new MortiseError(error.category, `Column '${column.name}' cannot hold it: ${error.reason}`);
  }
}

export function wasLost(value: Expr, result: Expr): Expr {
  return and([isNotNull(value), isNull(result)]);
}

/** As `converted`, but a value that would become NULL fails the statement. `place` opens the message. */
export function convertedOrFail(value: Expr, column: NewColumn, scope: Scope, place: Expr): Expr {
  const result = converted(value, column, scope);
  if (result === value) return value;
  const rest = `' does not fit column '${column.name}', which is ${typeTextOf(column)}`;
  const message = callWith(CONCAT, [place, text("'"), call(SHOWN, value), text(rest)]);
  return coalesce(result, when(isNull(value), nullOf(column.type), failure("ValueDoesNotFit", message, column.type)));
}

/** Fails the statement on a NULL, if the column takes none. */
export function required(value: Expr, column: NewColumn, place: Expr): Expr {
  if (!isRequired(column) || (value.kind === "literal" && value.value !== null)) return value;
  const message = call(CONCAT, place, text(`'${column.name}' cannot be NULL`));
  return coalesce(value, failure("NullNotAllowed", message, column.type));
}
