// Implicit conversions: what several values become so that they can be compared, combined or chosen between.
import { invalidInput } from "../../base/errors.ts";
import { callWith, type Expr, isLiteral, literal } from "../expr.ts";
import type { Zone } from "../time.ts";
import {
  asDecimal,
  BIGINT,
  commonType,
  DATE,
  DOUBLE,
  decimal,
  FLOAT,
  isFloating,
  isInteger,
  isNested,
  isNumeric,
  isTime,
  MAX_DECIMAL_PRECISION,
  NULL,
  type SqlType,
  TIMESTAMP,
  typeName,
} from "../types.ts";
import { cast, convert, holdsEvery, NARROW } from "./cast.ts";
import { scalarText } from "./json-values.ts";

/** The conversions in which dialects differ. */
export interface TypeRules {
  cast(value: Expr, to: SqlType, zone: Zone): Expr;
  commonType(a: SqlType, b: SqlType): SqlType | undefined;
  toNumber(value: Expr): Expr;
}

export const standardRules: TypeRules = { cast, commonType, toNumber };

export function commonTypeOf(types: Iterable<SqlType>, rules = standardRules): SqlType {
  let result = NULL;
  for (const type of types) {
    const common = rules.commonType(result, type);
    if (!common) throw invalidInput(`${typeName(result)} and ${typeName(type)} have no common type`);
    result = common;
  }
  return result;
}

/** As `cast`, to a common type: a DECIMAL that the widest one cannot hold is an overflow, and not NULL. */
export function widen(value: Expr, to: SqlType, zone: Zone, rules = standardRules): Expr {
  const converted = rules.cast(value, to, zone);
  const isKnownToFit = converted.kind === "literal" && (converted.value !== null || isLiteral(value, null));
  const mayOverflow = to.kind === "decimal" && isNumeric(value.type) && !holdsEvery(to, value.type);
  return mayOverflow && !isKnownToFit ? callWith(NARROW, [value], to) : converted;
}

/** Converts values to their common type. */
export function unify(values: readonly Expr[], zone: Zone, rules = standardRules): Expr[] {
  const exact = keepDecimalsExact(values);
  const type = commonTypeOf(
    exact.map((value) => value.type),
    rules,
  );
  return exact.map((value) => widen(value, type, zone, rules));
}

/** Beside a stored DECIMAL, a constant such as 0.05 is the DECIMAL that was written, not the double nearest to it. */
function keepDecimalsExact(values: readonly Expr[], readsText = false): readonly Expr[] {
  if (!values.some((value) => value.type.kind === "decimal")) return values;
  return values.map((value) => {
    if (value.kind !== "literal" || !(isNumeric(value.type) || (readsText && value.type.kind === "varchar")))
      return value;
    if (value.type.kind === "decimal") return value;
    // Fifteen digits undo the error that folding 0.06 - 0.01 in doubles leaves.
    const written = String(typeof value.value === "number" ? Number(value.value.toPrecision(15)) : value.value);
    const [, whole, fraction = ""] = /^-?(\d+)(?:\.(\d+))?$/.exec(written) ?? [];
    const fits = whole && whole.length + fraction.length <= MAX_DECIMAL_PRECISION;
    return fits ? literal(written, decimal(whole.length + fraction.length, fraction.length)) : value;
  });
}

export function toNumber(value: Expr): Expr {
  const { type } = value;
  if (isNumeric(type)) return value;
  if (isTime(type) || isNested(type)) throw invalidInput(`Expected a number but found ${typeName(type)}`);
  return convert(value, type.kind === "varchar" ? DOUBLE : BIGINT);
}

/** Brings the arguments of an arithmetic operator into one family: integers, decimals or doubles. */
export function alignNumbers(a: Expr, b: Expr): [Expr, Expr] {
  const values = keepDecimalsExact([a, b]);
  const types = values.map((value) => value.type);
  const target = (type: SqlType): SqlType =>
    types.some(isFloating) ? DOUBLE : types.every(isInteger) ? commonTypeOf(types) : asDecimal(type);
  const [left = a, right = b] = values.map((value) => convert(value, target(value.type)));
  return [left, right];
}

const isJson = ({ type }: Expr): boolean => type.kind === "json";

/** Converts values that are to be compared. Unlike in `unify`, text and JSON give way to the type that they meet. */
export function comparable(values: readonly Expr[], zone: Zone, rules = standardRules): Expr[] {
  if (values.every(({ type }) => type === values[0]?.type)) return [...values];
  if (values.some(isJson) && values.some((value) => !isJson(value) && !isNested(value.type) && value.type !== NULL)) {
    const scalars = values.map((value) => (isJson(value) ? scalarText(value) : value));
    return comparable(scalars, zone, rules);
  }
  const exact = keepDecimalsExact(values, true);
  const type = comparisonType(exact, rules);
  return exact.map((value) => {
    const converted = widen(value, type, zone, rules);
    if (isTime(type) && isLiteral(converted, null) && value.kind === "literal" && value.value !== null) {
      throw invalidInput(`'${value.value}' is not a time; write it as in '2024-01-31' or '2024-01-31 09:30:00'`);
    }
    return converted;
  });
}

function comparisonType(values: readonly Expr[], rules: TypeRules): SqlType {
  const typed = values.filter(({ type }) => type.kind !== "null" && type.kind !== "varchar");
  const texts = values.filter(({ type }) => type.kind === "varchar");
  if (typed.length === 0) return commonTypeOf(values.map(({ type }) => type));
  if (typed.some(({ type }) => isTime(type))) {
    const isDay = (value: Expr): boolean =>
      value.type.kind === "date" || (value.kind === "literal" && /^\d{4}-\d\d-\d\d$/.test(String(value.value)));
    return [...typed, ...texts].every(isDay) ? DATE : TIMESTAMP;
  }
  // The FLOAT nearest to 0.1 is not the DOUBLE nearest to it, so a constant takes the column's precision.
  const variables = values.filter((value) => value.kind !== "literal");
  if (variables.length > 0 && variables.every(({ type }) => type.kind === "float")) return FLOAT;
  const type = commonTypeOf(
    typed.map((value) => value.type),
    rules,
  );
  if (texts.length === 0 || !isNumeric(type)) return type;
  const whole = type.kind === "largeint" ? /^-?\d{1,39}$/ : /^-?\d{1,18}$/;
  const isWhole = (value: Expr): boolean => value.kind === "literal" && whole.test(String(value.value));
  if (isInteger(type) && texts.every(isWhole)) return type;
  // Doubles would take neighbouring 64-bit ids for equal.
  const fitsDouble = (value: Expr): boolean => value.kind === "literal" && Math.abs(Number(value.value)) < 2 ** 53;
  return isInteger(type) && !typed.every(fitsDouble) ? decimal(38, 18) : DOUBLE;
}
