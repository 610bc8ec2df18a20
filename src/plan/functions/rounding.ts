// ROUND and TRUNCATE. Druid rounds a double's shortest decimal form, so 1.005 goes up although the double is just below.
import { type Call, call, type Expr, integer, isLiteral, type Primitive } from "../expr.ts";
import { DOUBLE, decimal, isFloating, type SqlType } from "../types.ts";
import { convert } from "./cast.ts";
import { numberOf, portable, primitive, typeOfFirst } from "./entry.ts";

/** Rounding 9.99 up needs one more digit. */
export function withCarry({ type }: Expr): SqlType {
  return type.kind === "decimal" ? decimal(type.precision + 1, type.scale) : type;
}

const ROUND_EXACT = portable("round", withCarry, "CAST(round(CAST($0 AS $T), $1::INTEGER) AS $T)", {
  fails: "on overflow",
});
const TRUNCATE_EXACT = primitive("truncate", typeOfFirst, "CAST(trunc($0, $1::INTEGER) AS $T)", {
  spark: ({ args }) => {
    const digits = numberOf(args[1]) ?? 0;
    return digits > -38 ? `CAST($0 - $0 % 1e${-digits}BD AS $T)` : undefined;
  },
});

type Scaling = (value: string) => string;

/**
 * `steps` counts units of the last digit kept. A count scaled back is the double nearest to that decimal, so comparing
 * with it decides as the decimal form would. Past 15 digits a double has nothing left to round.
 */
function onDecimalForm(whole: string, steps: (scaled: string, back: Scaling) => string): (call: Call) => string {
  return ({ args }) => {
    const digits = numberOf(args[1]) ?? 0;
    if (digits === 0) return `(${whole} + 0)`;
    const by =
      (operator: string): Scaling =>
      (value) =>
        `(${value} ${operator} 1e${Math.abs(digits)})`;
    const [forth, back] = digits > 0 ? [by("*"), by("/")] : [by("/"), by("*")];
    const scaled = forth("abs($0)");
    return `if(${scaled} < 1e15, sign($0) * ${back(steps(scaled, back))} + 0, $0)`;
  };
}

const rounded = onDecimalForm(
  "round($0)",
  (scaled, back) => `(floor(${scaled}) + (abs($0) >= ${back(`(floor(${scaled}) + 5e-1)`)})::INTEGER)`,
);
const truncated = (whole: string): ((call: Call) => string) =>
  onDecimalForm(whole, (scaled, back) => `(round(${scaled}) - (abs($0) < ${back(`round(${scaled})`)})::INTEGER)`);
const ROUND_DOUBLE = portable("round", DOUBLE, (made) => `if(isnan($0), 0, ${rounded(made)})`, { cost: 5 });
const TRUNCATE_DOUBLE = primitive("truncate", DOUBLE, truncated("trunc($0)"), {
  spark: truncated("if(abs($0) < 1e18, double(bigint($0)), $0)"),
  cost: 5,
});

function rounder(onDoubles: Primitive, exactly: Primitive): (value: Expr, digits: Expr) => Expr {
  return (value, digits) => {
    const given = Math.max(-308, Math.min(308, numberOf(digits) ?? 0));
    const places = isLiteral(digits, null) ? digits : integer(given);
    if (isFloating(value.type)) return call(onDoubles, convert(value, DOUBLE), places);
    const scale = value.type.kind === "decimal" ? value.type.scale : 0;
    return given >= scale && !isLiteral(digits, null) ? value : call(exactly, value, places);
  };
}

export const round = rounder(ROUND_DOUBLE, ROUND_EXACT);
export const truncate = rounder(TRUNCATE_DOUBLE, TRUNCATE_EXACT);
