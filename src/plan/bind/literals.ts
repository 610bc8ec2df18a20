// Literals, intervals and type names.
import { invalidInput, type Span, unsupported } from "../../base/errors.ts";
import { suggestion } from "../../base/suggest.ts";
import type * as syntax from "../../sql/syntax.ts";
import { double, type Expr, instant, integer, literal, nullOf, text } from "../expr.ts";
import { fitsBigint } from "../functions/arithmetic.ts";
import { cast } from "../functions/cast.ts";
import { checkedPeriod, fixedMicros, type Period, parseInstant, periodOfUnit, type Zone } from "../time.ts";
import { arrayOf, BIGINT, BOOLEAN, DATE, DOUBLE, FLOAT, NULL, type SqlType, TIMESTAMP, VARCHAR } from "../types.ts";

export function bindLiteral({ form, text: written, at }: syntax.Literal, zone: Zone): Expr {
  switch (form) {
    case "null":
      return nullOf(NULL);
    case "boolean":
      return literal(written === "TRUE", BOOLEAN);
    case "string":
      return text(written);
    case "number":
      return bindNumber(written);
    case "timestamp":
    case "date": {
      const millis = parseInstant(written, zone);
      if (millis === undefined) throw invalidInput(`'${written}' is not a valid ${form.toUpperCase()}`, at);
      return form === "date" ? cast(instant(millis), DATE, zone) : instant(millis);
    }
  }
}

function bindNumber(written: string): Expr {
  if (/^\d{1,15}$/.test(written)) return integer(Number(written));
  const whole = /^-?\d{1,40}$/.test(written) ? BigInt(written) : undefined;
  return whole !== undefined && fitsBigint(whole) ? integer(whole) : double(Number(written));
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

const typesByName: ReadonlyMap<string, SqlType> = new Map([
  ...["VARCHAR", "CHAR", "CHARACTER", "STRING", "TEXT"].map((name) => [name, VARCHAR] as const),
  ...["BIGINT", "INTEGER", "INT", "SMALLINT", "TINYINT", "LONG"].map((name) => [name, BIGINT] as const),
  // Druid computes DECIMAL and REAL as doubles.
  ...["DOUBLE", "REAL", "DECIMAL", "NUMERIC"].map((name) => [name, DOUBLE] as const),
  ["FLOAT", FLOAT],
  ["BOOLEAN", BOOLEAN],
  ["TIMESTAMP", TIMESTAMP],
  ["DATE", DATE],
]);

export function bindType({ name, isArray, at }: { name: string; isArray: boolean; at?: Span }): SqlType {
  if (name === "JSON" || name === "TYPE") throw unsupported("JSON and other complex types are not supported", at);
  const type = typesByName.get(name);
  if (!type) throw invalidInput(`Unknown type '${name}'${suggestion(name, typesByName.keys())}`, at);
  return isArray ? arrayOf(type) : type;
}
