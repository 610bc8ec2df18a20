import { call, double, type Expr, integer, nullOf } from "../expr.ts";
import { periodOfUnit } from "../time.ts";
import { BIGINT, DOUBLE, isFloating, isInteger, TIMESTAMP } from "../types.ts";
import { divide } from "./arithmetic.ts";
import { cast, convert } from "./cast.ts";
import { floorTime } from "./clock.ts";
import { alignNumbers, toNumber } from "./coerce.ts";
import { type FunctionEntry, primitive, scalar, textOf, typeOfFirst } from "./entry.ts";
import { equal, when } from "./logic.ts";
import { ceilTime } from "./time.ts";

const ABS = primitive("abs", typeOfFirst, "abs($0)", { fails: "on overflow" });
const ROUND_EXACT = primitive("round", typeOfFirst, "CAST(round($0, $1::INTEGER) AS $T)", {
  fails: "on overflow",
  monotonic: roundRoughly,
});
const TRUNCATE_EXACT = primitive("truncate", typeOfFirst, "CAST(trunc($0, $1::INTEGER) AS $T)");

/** Good enough for bounds: whole numbers only, which is where the exact form can overflow. */
function roundRoughly(value: number, digits: number): number {
  const step = 10 ** Math.max(0, -digits);
  return Number.isInteger(value) ? Math.sign(value) * Math.round(Math.abs(value) / step) * step : Number.NaN;
}

// Druid rounds a double's shortest decimal form, so 1.005 goes up although the double is just below it. Only a
// value that close to a boundary takes the slow way through text.
const viaText = (operation: string): string =>
  `COALESCE(CAST(CAST(${operation}(TRY_CAST(CAST($0 AS VARCHAR) AS DECIMAL(38,18)), $1::INTEGER) AS VARCHAR) AS DOUBLE), $0)`;
const scaled = "abs($0 * pow(10, $1))";
const ROUND_DOUBLE = primitive(
  "round",
  DOUBLE,
  `CASE WHEN isnan($0) THEN 0 WHEN abs(${scaled} - floor(${scaled}) - 0.5) < ${scaled} * 1e-7 ` +
    `THEN ${viaText("round")} ELSE round($0::DOUBLE, $1::INTEGER) + 0 END`,
  { cost: 10 },
);
const TRUNCATE_DOUBLE = primitive(
  "truncate",
  DOUBLE,
  `CASE WHEN abs(${scaled} - round(${scaled})) < ${scaled} * 1e-7 THEN ${viaText("trunc")} ` +
    "ELSE trunc($0::DOUBLE, $1::INTEGER) + 0 END",
  { cost: 10 },
);

function onDoubles(name: string, doc: string): FunctionEntry {
  return scalar({
    names: name.toUpperCase(),
    params: ["x: double"],
    returns: DOUBLE,
    duckdb: `${name}($0)`,
    cost: 5,
    doc,
  });
}

function bitwise(name: string, duckdb: string, doc: string): FunctionEntry {
  return scalar({ names: `BITWISE_${name}`, params: ["a: integer", "b: integer"], returns: BIGINT, duckdb, doc });
}

function rounding(names: "FLOOR" | "CEIL", roundTime: typeof floorTime): FunctionEntry {
  const fn = primitive(names.toLowerCase(), typeOfFirst, `CAST(${names}($0) AS $T)`, {
    monotonic: names === "FLOOR" ? Math.floor : Math.ceil,
    grain: () => 1,
  });
  return {
    names,
    params: ["value: value", "unit?: const text"],
    doc: `Rounds a number ${names === "FLOOR" ? "down" : "up"}, or a time as in \`${names}(__time TO DAY)\`.`,
    bind({ zone }, value, unit?: Expr) {
      if (unit) return roundTime(cast(value, TIMESTAMP, zone), periodOfUnit(textOf(unit) ?? ""), zone);
      const number = toNumber(value);
      return isInteger(number.type)
        ? number
        : call(fn, number.type.kind === "float" ? convert(number, DOUBLE) : number);
    },
  };
}

function safeDivide(a: Expr, b: Expr): Expr {
  const zero = convert(integer(0), b.type);
  const quotient = divide(a, b);
  const byZero = isInteger(a.type)
    ? nullOf(a.type)
    : when(equal(a, convert(integer(0), a.type)), double(0), nullOf(DOUBLE));
  return when(equal(b, zero), byZero, quotient);
}

export const numericFunctions: readonly FunctionEntry[] = [
  { names: "ABS", params: ["x: number"], doc: "Absolute value.", bind: (_, value) => call(ABS, value) },
  rounding("FLOOR", floorTime),
  rounding("CEIL", ceilTime),
  {
    names: "ROUND",
    params: ["x: number", "digits?: const integer"],
    doc: "Rounds half away from zero, on the decimal form: 1.005 at 2 digits is 1.01. NaN gives 0.",
    bind: (_, value, digits = integer(0)) => call(isFloating(value.type) ? ROUND_DOUBLE : ROUND_EXACT, value, digits),
  },
  {
    names: "TRUNCATE, TRUNC",
    params: ["x: number", "digits?: const integer"],
    doc: "Cuts off the digits after the given place.",
    bind: (_, value, digits = integer(0)) =>
      call(isFloating(value.type) ? TRUNCATE_DOUBLE : TRUNCATE_EXACT, value, digits),
  },
  { names: "DIV", params: ["a: integer", "b: integer"], doc: "Integer quotient.", bind: (_, a, b) => divide(a, b) },
  {
    names: "SAFE_DIVIDE",
    params: ["a: number", "b: number"],
    doc: "`a / b`, or NULL when `b` is 0. For doubles, 0 / 0 is 0.",
    bind: (_, a, b) => safeDivide(...alignNumbers(a, b)),
  },
  { names: "PI", params: [], doc: "The constant π.", bind: () => double(Math.PI) },
  scalar({
    names: "POWER",
    params: ["x: double", "y: double"],
    returns: DOUBLE,
    duckdb: "pow($0, $1)",
    cost: 10,
    doc: "`x` to the power `y`.",
  }),
  scalar({
    names: "ATAN2",
    params: ["y: double", "x: double"],
    returns: DOUBLE,
    duckdb: "atan2($0, $1)",
    cost: 10,
    doc: "The angle of the point (`x`, `y`).",
  }),
  onDoubles("exp", "e to the power `x`."),
  onDoubles("ln", "Natural logarithm."),
  onDoubles("log10", "Logarithm to base 10."),
  onDoubles("sqrt", "Square root."),
  onDoubles("sin", "Sine."),
  onDoubles("cos", "Cosine."),
  onDoubles("tan", "Tangent."),
  onDoubles("cot", "Cotangent."),
  onDoubles("asin", "Arc sine."),
  onDoubles("acos", "Arc cosine."),
  onDoubles("atan", "Arc tangent."),
  onDoubles("degrees", "Radians to degrees."),
  onDoubles("radians", "Degrees to radians."),
  bitwise("AND", "($0 & $1)", "Bits set in both."),
  bitwise("OR", "($0 | $1)", "Bits set in either."),
  bitwise("XOR", "xor($0, $1)", "Bits set in exactly one."),
  bitwise("SHIFT_LEFT", "CAST(CAST($0 AS BIT) << CAST($1 & 63 AS INTEGER) AS BIGINT)", "Shifts `a` left by `b` bits."),
  bitwise("SHIFT_RIGHT", "($0 >> ($1 & 63))", "Shifts `a` right by `b` bits, keeping its sign."),
  scalar({
    names: "BITWISE_COMPLEMENT",
    params: ["a: integer"],
    returns: BIGINT,
    duckdb: "(~ $0)",
    doc: "Flips every bit.",
  }),
];
