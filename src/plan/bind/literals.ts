// Literals and intervals.
import { invalidInput } from "../../base/errors.ts";
import type * as syntax from "../../sql/syntax.ts";
import { type Expr, isLiteral, literal, nullOf, text } from "../expr.ts";
import { checkedPeriod, fixedMicros, type Period, periodOfUnit } from "../time.ts";
import { BOOLEAN, DATE, NULL, TIMESTAMP } from "../types.ts";
import type { Scope } from "./scope.ts";

export function bindLiteral(
  { form, text: written, at }: Pick<syntax.Literal, "form" | "text"> & Partial<syntax.Literal>,
  scope: Scope,
): Expr {
  switch (form) {
    case "null":
      return nullOf(NULL);
    case "boolean":
      return literal(written === "TRUE", BOOLEAN);
    case "string":
      return text(written);
    case "number":
      return scope.semantics.number(written);
    case "timestamp":
    case "date": {
      const time = scope.cast(text(written), TIMESTAMP);
      if (isLiteral(time, null)) throw invalidInput(`'${written}' is not a valid ${form.toUpperCase()}`, at);
      return form === "date" ? scope.cast(time, DATE) : time;
    }
  }
}

const compoundUnits = [
  ["YEAR", "MONTH"],
  ["DAY", "HOUR", "MINUTE", "SECOND"],
];

/** The length of `INTERVAL 'written' unit [TO endUnit]`. */
export function intervalPeriod(written: string, { unit, endUnit = unit, at }: syntax.Interval): Period {
  const family = compoundUnits.find((units) => units.includes(unit)) ?? [unit];
  const units = family.slice(family.indexOf(unit), family.indexOf(endUnit) + 1);
  const sign = written.trim().startsWith("-") ? -1n : 1n;
  const amounts = written.trim().replace(/^[+-]/, "").split(/[-: ]/);
  const isValid = (amount: string, index: number): boolean =>
    (units[index] === "SECOND" ? /^\d{1,12}(\.\d+)?$/ : /^\d{1,12}$/).test(amount);
  if (amounts.length !== units.length || !amounts.every(isValid)) {
    throw invalidInput(`'${written}' is not an interval of ${unit}${endUnit === unit ? "" : ` TO ${endUnit}`}`, at);
  }
  let [months, micros] = [0n, 0n];
  for (const [index, name] of units.entries()) {
    const step = periodOfUnit(name);
    const thousandths = sign * BigInt(Math.round(Number(amounts[index]) * 1000));
    months += (step.months * thousandths) / 1000n;
    micros += (fixedMicros(step) * thousandths) / 1000n;
  }
  return checkedPeriod({ months, days: 0n, micros, isWeek: false });
}
