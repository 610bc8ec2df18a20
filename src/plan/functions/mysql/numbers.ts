// Arithmetic in which division by zero is NULL, and DECIMAL stays exact.
import { invalidInput, present } from "../../../base/errors.ts";
import { type Call, call, callWith, type Expr, integer, isLiteral, type Primitive } from "../../expr.ts";
import { UTC } from "../../time.ts";
import {
  arrayOf,
  asDecimal,
  BIGINT,
  DOUBLE,
  decimal,
  isInteger,
  MAX_DECIMAL_PRECISION,
  type SqlType,
} from "../../types.ts";
import { COUNT, SUM } from "../aggregates.ts";
import { DIVIDE, divide, remainder, SUBTRACT } from "../arithmetic.ts";
import { convert } from "../cast.ts";
import { alignNumbers, commonTypeOf, widen } from "../coerce.ts";
import { type FunctionEntry, numberOf, onBoth, oneLine, portable, primitive, scalar, typeOfFirst } from "../entry.ts";
import { arithmetic } from "../operators.ts";
import { round, truncate } from "../rounding.ts";

const NULL_IF_ZERO = portable("null_if_zero", typeOfFirst, "CASE WHEN $0 <> 0 THEN $0 END");

function divisor(value: Expr): Expr {
  return value.kind === "literal" && Number(value.value) !== 0 ? value : call(NULL_IF_ZERO, value);
}

const powerOfTen = (exponent: number): string => `1${"0".repeat(exponent)}`;

/** A DECIMAL's digits as an integer. Moving the point is quicker than text, where the product is sure to fit. */
function digitsOf(place: string, type: SqlType): string {
  const { precision, scale } = asDecimal(type);
  return precision + scale <= MAX_DECIMAL_PRECISION
    ? `CAST(CAST(${place} AS DECIMAL(38,${scale})) * ${powerOfTen(scale)} AS HUGEINT)`
    : `CAST(replace(CAST(${place} AS VARCHAR), '.', '') AS HUGEINT)`;
}

function quotientType({ type }: Expr): SqlType {
  const { scale } = asDecimal(type);
  return decimal(MAX_DECIMAL_PRECISION, scale <= 6 ? scale + 6 : Math.max(12, scale));
}

/** The engine would divide as doubles, so the digits are divided as integers, and rounded away from zero. */
function printQuotient({ args, type }: Call): string {
  const [left, right] = [present(args[0]).type, present(args[1]).type];
  const { scale } = asDecimal(type);
  const shift = scale + asDecimal(right).scale - asDecimal(left).scale;
  return oneLine(`CAST(invoke(lambda n, d: n // d + if(abs(n % d) >= abs(d) - abs(n % d), sign(n) * sign(d), 0),
    ${digitsOf("$0", left)} * '${powerOfTen(shift)}'::HUGEINT, ${digitsOf("$1", right)})::DECIMAL(38,0)
    * '1e-${scale}'::DECIMAL(38,${scale}) AS $T)`);
}

/** Spark would round at a scale of its own choice first, so the whole part and the fraction are each an integer quotient. */
function sparkQuotient({ type }: Call): string | undefined {
  const { scale } = asDecimal(type);
  if (scale > 12) return undefined;
  const fraction = `(abs($0 % $1) * ${powerOfTen(scale)}BD * 2BD + abs($1)) div (abs($1) * 2BD)`;
  return `CAST(CAST(($0 - $0 % $1) / $1 AS DECIMAL(38,0)) + (${fraction}) * if(($0 < 0) = ($1 < 0), 1e-${scale}BD, -1e-${scale}BD) AS $T)`;
}

const DECIMAL_QUOTIENT = primitive("/", quotientType, printQuotient, {
  spark: sparkQuotient,
  fails: "sometimes",
  cost: 80,
});
const DECIMAL_REMAINDER = portable("mod", typeOfFirst, "CAST($0 % $1 AS $T)", { fails: "sometimes", cost: 10 });

function quotient(a: Expr, b: Expr): Expr {
  if (a.type.kind === "decimal") return call(DECIMAL_QUOTIENT, a, divisor(b));
  return call(DIVIDE, convert(a, DOUBLE), divisor(convert(b, DOUBLE)));
}

function modulo(a: Expr, b: Expr): Expr {
  if (a.type.kind !== "decimal") return remainder(a, divisor(b));
  const type = commonTypeOf([a.type, b.type]);
  return call(DECIMAL_REMAINDER, widen(a, type, UTC), divisor(widen(b, type, UTC)));
}

function wholeQuotient(a: Expr, b: Expr): Expr {
  if (isInteger(a.type)) return divide(a, divisor(b));
  // A DECIMAL quotient is rounded, and could reach the next whole number.
  return convert(quotient(a.type.kind === "decimal" ? call(SUBTRACT, a, modulo(a, b)) : a, b), BIGINT);
}

function toDigits(names: string, doc: string, rounder: typeof round): FunctionEntry {
  return {
    names,
    params: ["x: number", "digits?: const integer"],
    doc: `${doc} A DECIMAL gets that scale.`,
    bind(_, value, digits = integer(0)) {
      const rounded = rounder(value, digits);
      const scale = Math.max(0, Math.min(numberOf(digits) ?? 0, MAX_DECIMAL_PRECISION));
      return value.type.kind === "decimal" ? widen(rounded, decimal(MAX_DECIMAL_PRECISION, scale), UTC) : rounded;
    },
  };
}

function toWhole(names: string, duckdb: string, doc: string): FunctionEntry {
  // Spark's own rounding takes a double that is out of range to the nearest BIGINT.
  const spark = `if(abs($0) < 1e18, bigint(${duckdb}($0)), bigint($0))`;
  const fn = primitive(duckdb, BIGINT, `CAST(${duckdb}($0) AS BIGINT)`, { spark, fails: "on overflow" });
  return { names, params: ["x: number"], doc, bind: (_, x) => (isInteger(x.type) ? x : call(fn, x)) };
}

/** NULL outside `domain`, where the engine would give NaN or fail. */
function partial(names: string, duckdb: string, domain: string, doc: string): FunctionEntry {
  return scalar({
    names,
    params: ["x: double"],
    returns: DOUBLE,
    ...onBoth(`CASE WHEN ${domain} THEN ${duckdb}($0) END`),
    cost: 5,
    doc: `${doc}, or NULL if it has none.`,
  });
}

function bitwise(names: string, duckdb: string, doc: string, form = duckdb): FunctionEntry {
  const fn = primitive(names.toLowerCase(), typeOfFirst, duckdb, {
    spark: ({ type }) => (type.kind === "bigint" ? form : undefined),
  });
  const whole = (value: Expr): Expr => (isInteger(value.type) ? value : convert(value, BIGINT));
  return arithmetic(names, doc, (a, b) => callWith(fn, alignNumbers(whole(a), whole(b))));
}

export const SERIES: Primitive = primitive("series", arrayOf(BIGINT), "generate_series($*)", {
  spark:
    "if($0 + 0D + $1 + $2 IS NOT NULL AND ($2 = 0 OR $0 <> $1 AND ($0 < $1) <> ($2 > 0)), CAST(array() AS $T), sequence($*))",
  cost: 100,
  fails: "sometimes",
});

export const mysqlNumbers: readonly FunctionEntry[] = [
  arithmetic(
    "/, DIVIDE",
    "Quotient; NULL for a zero `b`. A DOUBLE, unless a side is DECIMAL: then it has 6 more places than `a`, up to 12.",
    quotient,
  ),
  arithmetic("DIV", "Whole quotient, toward zero, written `a DIV b`. NULL for a zero `b`.", wholeQuotient),
  arithmetic("%, MOD, FMOD", "Remainder, with the sign of `a`. NULL for a zero `b`.", modulo),
  toDigits("ROUND", "Rounds half away from zero, to `digits` places.", round),
  toDigits("TRUNCATE", "Cuts to `digits` places.", truncate),
  toWhole("FLOOR", "floor", "Rounds down, to an integer."),
  toWhole("CEIL, CEILING", "ceil", "Rounds up, to an integer."),
  scalar({
    names: "SIGN",
    params: ["x: double"],
    returns: BIGINT,
    duckdb: "sign($0)::BIGINT",
    spark: "bigint(nanvl(sign($0), 0))",
    doc: "-1, 0 or 1.",
  }),
  partial("SQRT", "sqrt", "$0 >= 0", "Square root"),
  partial("LN", "ln", "$0 > 0", "Natural logarithm"),
  partial("LOG2", "log2", "$0 > 0", "Logarithm to base 2"),
  partial("LOG10", "log10", "$0 > 0", "Logarithm to base 10"),
  partial("EXP", "exp", "exp($0) < 'inf'::DOUBLE", "The finite power of e"),
  partial("COT", "cot", "$0 <> 0", "Cotangent"),
  partial("ASIN", "asin", "abs($0) <= 1", "Arc sine"),
  partial("ACOS", "acos", "abs($0) <= 1", "Arc cosine"),
  scalar({
    names: "LOG",
    params: ["base: double", "x?: double"],
    returns: DOUBLE,
    ...onBoth(({ args }) =>
      args.length > 1
        ? "CASE WHEN $0 > 0 AND $0 <> 1 AND $1 > 0 THEN ln($1) / ln($0) END"
        : "CASE WHEN $0 > 0 THEN ln($0) END",
    ),
    cost: 10,
    doc: "Logarithm of `x` to `base`. With one argument, LN.",
  }),
  scalar({
    names: "POW, POWER",
    params: ["x: double", "y: double"],
    returns: DOUBLE,
    duckdb: "CASE WHEN isfinite(pow($*)) THEN pow($*) END",
    spark:
      "CASE WHEN $1 IS NOT NULL AND ($0 = 1 OR $0 = -1 AND abs($1) = double('inf')) THEN 1D WHEN abs(pow($*)) < double('inf') THEN pow($*) END",
    cost: 20,
    doc: "`x` to the power `y`, or NULL if that is no finite number.",
  }),
  bitwise("BITAND", "($0 & $1)", "Bitwise AND, also written `a & b`."),
  bitwise("BITOR", "($0 | $1)", "Bitwise OR, also written `a | b`."),
  bitwise("BITXOR", "xor($*)", "Bitwise XOR, also written `a ^ b`.", "($0 ^ $1)"),
  scalar({ names: "BITNOT", params: ["a: integer"], returns: BIGINT, ...onBoth("(~ $0)"), doc: "Also written `~a`." }),
  {
    names: "GENERATE_SERIES",
    params: ["first: integer", "last: integer", "step?: integer"],
    doc: "The integers from `first` to `last`: an array, or in FROM a table with the column `generate_series`.",
    bind(_, first, last, step = integer(1)) {
      if (isLiteral(step, 0n)) throw invalidInput("The step of GENERATE_SERIES cannot be 0");
      return call(SERIES, first, last, step);
    },
  },
  {
    names: "AVG",
    kind: "aggregate",
    params: ["x: number"],
    doc: "The sum divided by the count, as `/` does it.",
    bind(context, given) {
      const value = given.type.kind === "float" ? convert(given, DOUBLE) : given;
      return quotient(...alignNumbers(context.aggregate(SUM, value), context.aggregate(COUNT, value)));
    },
  },
];
