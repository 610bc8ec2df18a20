// Where StarRocks converts otherwise than Druid. Times are readings of a wall clock, so no zone comes into it.
import { call, type Expr, isLiteral, type Literal, literal, nullOf, text } from "../../expr.ts";
import {
  BIGINT,
  BOOLEAN,
  type DecimalType,
  DOUBLE,
  isFloating,
  isInteger,
  isNumeric,
  isTime,
  LARGEINT,
  type SqlType,
  sameType,
  VARCHAR,
} from "../../types.ts";
import { convert } from "../cast.ts";
import { oneLine, portable, primitive, typeOfFirst } from "../entry.ts";
import { TRY_PARSE_JSON } from "../json-values.ts";
import {
  DATE_TO_NUMBER,
  DATETIME_TO_NUMBER,
  DATETIME_TO_TEXT,
  NUMBER_TO_DIGITS,
  TEXT_TO_DATETIME,
} from "./wall-clock.ts";

const FLOATING_TO_TEXT = primitive(
  "double_to_text",
  VARCHAR,
  String.raw`regexp_replace(CAST($0 AS VARCHAR), '\.0$', '')`,
  {
    cost: 40,
  },
);
const TEXT_TO_LARGEINT = primitive(
  "text_to_largeint",
  LARGEINT,
  oneLine(String.raw`CASE WHEN regexp_full_match($0, ' *[+-]?\d+(\.\d*)? *')
    THEN TRY_CAST(split_part($0, '.', 1) AS HUGEINT) END`),
  { cost: 40 },
);
const TRIMMED = primitive("trim", VARCHAR, "trim($0, ' ')", {
  spark: "trim($0)",
  cost: 5,
  fold: (value: string) => value.replace(/^ +|(?<! ) +$/g, ""),
});
const LOWERED = primitive("lower", VARCHAR, "lower(trim($0, ' '))", { spark: "lower(trim($0))", cost: 15 });
/** A value, and the least and the greatest that are kept. */
const WITHIN = portable("within", typeOfFirst, "CASE WHEN $0 BETWEEN $1 AND $2 THEN $0 END", {
  fold: (value: bigint, least: bigint, most: bigint) => (value >= least && value <= most ? value : null),
});

export function mysqlCast(value: Expr, to: SqlType): Expr {
  const from = value.type;
  if (sameType(from, to) || from.kind === "null" || isLiteral(value, null)) return convert(value, to);
  if (from.kind === "boolean" && to.kind !== "bigint" && to.kind !== "json")
    return mysqlCast(mysqlCast(value, BIGINT), to);
  const constant = value.kind === "literal" && !isTime(from) ? castConstant(value, to) : undefined;
  if (constant) return constant;
  if (isTime(to) && from.kind === "varchar") return convert(call(TEXT_TO_DATETIME, value), to);
  if (isTime(to) && isNumeric(from)) return mysqlCast(call(NUMBER_TO_DIGITS, mysqlCast(value, BIGINT)), to);
  if (isTime(from) && (isNumeric(to) || to.kind === "boolean")) {
    return convert(call(from.kind === "date" ? DATE_TO_NUMBER : DATETIME_TO_NUMBER, value), to);
  }
  if (to.kind === "varchar" && from.kind === "timestamp") return call(DATETIME_TO_TEXT, value);
  if (to.kind === "varchar" && isFloating(from)) return call(FLOATING_TO_TEXT, value);
  if (from.kind !== "varchar") return convert(value, to);
  if (to.kind === "json") return call(TRY_PARSE_JSON, value);
  if (to.kind === "largeint") return call(TEXT_TO_LARGEINT, value);
  if (to.kind === "boolean") return convert(convert(call(LOWERED, value), DOUBLE), BOOLEAN);
  return convert(isNumeric(to) ? call(TRIMMED, value) : value, to);
}

/** NULL unless the BIGINT fits a signed integer of so many bits. */
export function withinBits(value: Expr, bits: number): Expr {
  const bound = 2n ** BigInt(bits - 1);
  return within(value, -bound, bound - 1n);
}

/** NULL unless an integer or a time is in this range. */
export function within(value: Expr, least: bigint, most: bigint): Expr {
  return call(WITHIN, value, literal(least, value.type), literal(most, value.type));
}

const truthValues = new Map([
  ["true", "1"],
  ["false", "0"],
]);
const numberText = /^ *([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,3}))? *$/i;

/** A number's text in units of 10^-scale, cut toward zero. */
function unitsOf(written: string, scale: number): bigint | undefined {
  const [, sign, whole, fraction = "", exponent = "0"] = numberText.exec(written) ?? [];
  if (whole === undefined) return undefined;
  const shift = scale + Number(exponent) - fraction.length;
  const digits = BigInt(`${sign}${whole}${fraction}`);
  return shift >= 0 ? digits * 10n ** BigInt(shift) : digits / 10n ** BigInt(-shift);
}

/** Rounds tenths of the last place away from zero. */
function decimalOf(tenths: bigint, type: DecimalType): Literal {
  const units = ((tenths < 0n ? -tenths : tenths) + 5n) / 10n;
  if (units >= 10n ** BigInt(type.precision)) return nullOf(type);
  const digits = String(units).padStart(type.scale + 1, "0");
  const point = digits.length - type.scale;
  const sign = tenths < 0n && units > 0n ? "-" : "";
  return literal(`${sign}${digits.slice(0, point)}${type.scale > 0 ? "." : ""}${digits.slice(point)}`, type);
}

/** Constants stay constants, which hints, estimates and long lists of VALUES need. */
function castConstant({ value, type }: Literal, to: SqlType): Literal | undefined {
  const given = String(value);
  if (to.kind === "varchar") return isFloating(type) ? undefined : text(given);
  if (!isNumeric(to) && to.kind !== "boolean") return undefined;
  const written = truthValues.get(given.toLowerCase()) ?? given;
  const units = unitsOf(written, to.kind === "decimal" ? to.scale + 1 : 0);
  if (units === undefined) return type.kind === "varchar" ? nullOf(to) : undefined;
  if (to.kind === "boolean") return literal(Number(written) !== 0, to);
  if (to.kind === "decimal") return decimalOf(units, to);
  if (isInteger(to)) return literal(BigInt.asIntN(to.kind === "bigint" ? 64 : 128, units) === units ? units : null, to);
  const number = to.kind === "float" ? Math.fround(Number(written)) : Number(written);
  return literal(Number.isFinite(number) ? number : null, to);
}
