// What each dialect means by the words that they share. It is settled here, so a plan means one thing whoever sent it.
import type { Dialect } from "../../sql/dialect.ts";
import { double, type Expr, integer, literal } from "../expr.ts";
import { fitsBigint } from "../functions/arithmetic.ts";
import { cast } from "../functions/cast.ts";
import { mysqlCast } from "../functions/mysql/cast.ts";
import { UTC, type Zone } from "../time.ts";
import { decimal, LARGEINT, MAX_DECIMAL_PRECISION, type SqlType } from "../types.ts";

export interface Semantics {
  /** The zone in which stored times are read, given the session's. */
  valueZone(session: Zone): Zone;
  number(written: string): Expr;
  cast(value: Expr, to: SqlType, zone: Zone): Expr;
  /** The kinds of type that can stand as a condition. */
  readonly conditions: readonly SqlType["kind"][];
  unknownTable(schema: string, name: string, isDefault: boolean): string;
  /** The codes that the dialect's clients tell these faults by. */
  readonly codes: { readonly unknownSchema?: string; readonly unknownTable?: string };
}

function wholeOrDouble(written: string): Expr {
  if (/^\d{1,15}$/.test(written)) return integer(Number(written));
  const whole = /^-?\d{1,40}$/.test(written) ? BigInt(written) : undefined;
  return whole !== undefined && fitsBigint(whole) ? integer(whole) : double(Number(written));
}

/** Exact, unless it has an exponent or more digits than any exact type. */
function exactNumber(written: string): Expr {
  const [, whole, fraction = ""] = /^-?0*(\d*)(?:\.(\d*))?$/.exec(written) ?? [];
  if (whole === undefined) return double(Number(written));
  if (!written.includes(".") && whole.length <= 39) {
    const value = BigInt(written);
    if (BigInt.asIntN(128, value) === value) return fitsBigint(value) ? integer(value) : literal(value, LARGEINT);
  }
  const precision = Math.max(1, whole.length + fraction.length);
  if (precision > MAX_DECIMAL_PRECISION) return double(Number(written));
  const sign = Number(written) < 0 ? "-" : "";
  return literal(`${sign}${whole || "0"}${fraction && `.${fraction}`}`, decimal(precision, fraction.length));
}

export const semanticsOf: Readonly<Record<Dialect["name"], Semantics>> = {
  druid: {
    valueZone: (session) => session,
    number: wholeOrDouble,
    cast,
    conditions: ["boolean", "null", "bigint"],
    unknownTable: (schema, name, isDefault) => `Object '${name}' not found${isDefault ? "" : ` within '${schema}'`}`,
    codes: {},
  },
  mysql: {
    valueZone: () => UTC,
    number: exactNumber,
    cast: mysqlCast,
    conditions: ["boolean", "null", "bigint", "largeint", "decimal", "float", "double", "varchar", "date", "timestamp"],
    unknownTable: (schema, name) => `Unknown table '${schema}.${name}'`,
    codes: { unknownSchema: "UnknownDatabase", unknownTable: "UnknownTable" },
  },
};
