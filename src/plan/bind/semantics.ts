// What each dialect means by the words that they share. It is settled here, so a plan means one thing whoever sent it.
import type { Dialect } from "../../sql/dialect.ts";
import { double, type Expr, integer, literal } from "../expr.ts";
import { fitsBigint } from "../functions/arithmetic.ts";
import { cast } from "../functions/cast.ts";
import { addInterval } from "../functions/clock.ts";
import { standardRules, type TypeRules } from "../functions/coerce.ts";
import type { FunctionEntry } from "../functions/entry.ts";
import { mysqlRules } from "../functions/mysql/rules.ts";
import { moveDateTime } from "../functions/mysql/time.ts";
import { functionsByName, mysqlFunctionsByName } from "../functions/table.ts";
import { MICROS, type Period, UTC, type Zone } from "../time.ts";
import { DATE, decimal, LARGEINT, MAX_DECIMAL_PRECISION, type SqlType, TIMESTAMP } from "../types.ts";
import { metricsFunctionsByName } from "./metrics-functions.ts";

export interface Semantics extends TypeRules {
  readonly functions: ReadonlyMap<string, FunctionEntry>;
  /** The zone in which stored times are read, given the session's. */
  valueZone(session: Zone): Zone;
  number(written: string): Expr;
  /** `time + INTERVAL`, for `count` periods. */
  moveTime(time: Expr, period: Period, count: Expr, zone: Zone): Expr;
  /** The kinds of type that can stand as a condition. */
  readonly conditions: readonly SqlType["kind"][];
  /** Without GROUP BY or an aggregate, HAVING filters rows, and does not make them one group. */
  readonly havingFilters: boolean;
  /** Groups have the order of their keys, where a query gives none. See group-order.ts. */
  readonly ordersGroups: boolean;
  /** SELECT DISTINCT gives each value of multi-value text, as GROUP BY does, and not each cell. */
  readonly distinctSplits: boolean;
  /** See unread-text.ts. */
  readonly unreadTextIsUnequal: boolean;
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
  const precision = Math.max(1, whole.length) + fraction.length;
  if (whole.length + fraction.length > MAX_DECIMAL_PRECISION) return double(Number(written));
  const sign = Number(written) < 0 ? "-" : "";
  return literal(`${sign}${whole || "0"}${fraction && `.${fraction}`}`, decimal(precision, fraction.length));
}

function moveTime(time: Expr, period: Period, count: Expr, zone: Zone): Expr {
  const moved = addInterval(cast(time, TIMESTAMP, zone), period, count, zone);
  // A date moved by whole days stays one, where every day is as long as the interval's.
  const isWholeDays = count.kind === "literal" && period.micros % MICROS.DAY === 0n;
  return time.type.kind === "date" && zone.isUniversal && isWholeDays ? cast(moved, DATE, zone) : moved;
}

const ownSemantics: Readonly<Record<"druid" | "mysql", Semantics>> = {
  druid: {
    ...standardRules,
    functions: functionsByName,
    valueZone: (session) => session,
    number: wholeOrDouble,
    moveTime,
    havingFilters: false,
    ordersGroups: true,
    distinctSplits: true,
    unreadTextIsUnequal: true,
    conditions: ["boolean", "null", "bigint"],
    unknownTable: (schema, name, isDefault) => `Object '${name}' not found${isDefault ? "" : ` within '${schema}'`}`,
    codes: {},
  },
  mysql: {
    ...mysqlRules,
    functions: mysqlFunctionsByName,
    valueZone: () => UTC,
    number: exactNumber,
    moveTime: moveDateTime,
    havingFilters: true,
    ordersGroups: false,
    distinctSplits: false,
    unreadTextIsUnequal: false,
    conditions: ["boolean", "null", "bigint", "largeint", "decimal", "float", "double", "varchar", "date", "timestamp"],
    unknownTable: (schema, name) => `Unknown table '${schema}.${name}'`,
    codes: { unknownSchema: "UnknownDatabase", unknownTable: "UnknownTable" },
  },
};

export const semanticsOf: Readonly<Record<Dialect["name"], Semantics>> = {
  ...ownSemantics,
  metrics: { ...ownSemantics.mysql, functions: metricsFunctionsByName },
};
