import { mapKeeping, updated } from "../../base/collections.ts";
import { argsOf, callWith, type Expr, isCallOf, mapArgs } from "../../plan/expr.ts";
import { factsBelow } from "../../plan/facts.ts";
import { SUM } from "../../plan/functions/aggregates.ts";
import { ADD, MULTIPLY, NARROW_PRECISION, SUBTRACT } from "../../plan/functions/arithmetic.ts";
import { NARROW, WIDEN } from "../../plan/functions/cast.ts";
import type { Plan } from "../../plan/plan.ts";
import { choicesOf, type FactsOf, rangeOf } from "../../plan/ranges.ts";
import { mapExprs } from "../../plan/traverse.ts";
import { decimal } from "../../plan/types.ts";
import type { Rule } from "../rule.ts";

/** Exact arithmetic is typed for the widest values that could occur. Where the stored ranges fit 64 bits, it runs in those. */
export const narrowDecimals: Rule = {
  name: "narrow-decimals",
  rewrite(plan): Plan {
    const facts = factsBelow(plan);
    const visit = (expr: Expr): Expr => {
      const narrow = expr.kind === "call" && !isConversion(expr) && isWide(expr) ? narrowed(expr, facts) : undefined;
      return narrow ? callWith(WIDEN, [narrow], expr.type) : mapArgs(expr, visit);
    };
    const result = mapExprs(plan, visit);
    if (result === plan || result.kind !== "aggregate") return result;
    // A sum is as wide as can be whatever its argument, so that need not be widened first.
    const calls = mapKeeping(result.calls, (call) => {
      const [value] = call.args;
      const inner = call.fn === SUM && value && isWide(value) && isCallOf(value, WIDEN) ? argsOf(value)[0] : undefined;
      return inner?.type.kind === "decimal" && scaleOf(inner) === scaleOf(call.column)
        ? { ...call, args: [inner] }
        : call;
    });
    return updated(result, { calls });
  },
};

const scaleOf = ({ type }: Expr): number => (type.kind === "decimal" ? type.scale : 0);
const isWide = ({ type }: Expr): boolean => type.kind === "decimal" && type.precision > NARROW_PRECISION;
const isConversion = (expr: Expr): boolean => isCallOf(expr, WIDEN) || isCallOf(expr, NARROW);

/** The same value as a 64-bit DECIMAL, if it and every step toward it are sure to fit one. */
function narrowed(expr: Expr, facts: FactsOf): Expr | undefined {
  if (!isWide(expr)) return expr;
  const scale = scaleOf(expr);
  const type = decimal(NARROW_PRECISION, scale);
  if (scale >= NARROW_PRECISION) return undefined;
  if (expr.kind === "literal" && expr.value === null) return { ...expr, type };
  const fits = (value: Expr): boolean => {
    const range = rangeOf(value, facts);
    return range !== undefined && Math.max(-range.min, range.max) < 10 ** (NARROW_PRECISION - 1 - scale);
  };
  if (expr.kind !== "call" || !fits(expr)) return undefined;
  const isArithmetic = [ADD, SUBTRACT, MULTIPLY].includes(expr.fn);
  if (!isArithmetic && !isConversion(expr) && !choicesOf(expr)) return undefined;
  // A sum brings both sides to its own scale first.
  if ((expr.fn === ADD || expr.fn === SUBTRACT) && !expr.args.every(fits)) return undefined;
  const args = expr.args.map((arg) => narrowed(arg, facts));
  return args.every((arg) => arg !== undefined) ? callWith(expr.fn, args, type) : undefined;
}
