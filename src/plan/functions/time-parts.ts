import type { Primitive } from "../expr.ts";
import { BIGINT } from "../types.ts";
import { primitive } from "./entry.ts";

/** A TIMESTAMP reaches this many years to either side of year 0, at the most. */
export const YEARS = 300_000;

const partForms: Record<string, readonly [duckdb: string, spark: string, min: number, max: number]> = {
  EPOCH: ["(epoch_us($0) // 1000000)", "unix_micros($0) div 1000000", -1e13, 1e13],
  MILLISECOND: ["(millisecond($0) % 1000)", "pmod(unix_millis($0), 1000)", 0, 999],
  SECOND: ["second($0)", "second($0)", 0, 59],
  MINUTE: ["minute($0)", "minute($0)", 0, 59],
  HOUR: ["hour($0)", "hour($0)", 0, 23],
  DAY: ["day($0)", "day($0)", 1, 31],
  DOW: ["isodow($0)", "weekday($0) + 1", 1, 7],
  ISODOW: ["isodow($0)", "weekday($0) + 1", 1, 7],
  DOY: ["dayofyear($0)", "dayofyear($0)", 1, 366],
  WEEK: ["week($0)", "weekofyear($0)", 1, 53],
  MONTH: ["month($0)", "month($0)", 1, 12],
  QUARTER: ["quarter($0)", "quarter($0)", 1, 4],
  YEAR: ["year($0)", "year($0)", -YEARS, YEARS],
  ISOYEAR: ["year($0)", "year($0)", -YEARS, YEARS],
  DECADE: ["decade($0)", "year($0) div 10", -YEARS, YEARS],
  CENTURY: ["century($0)", "(year($0) + if(year($0) > 0, 99, -100)) div 100", -YEARS, YEARS],
  MILLENNIUM: ["millennium($0)", "(year($0) + if(year($0) > 0, 999, -1000)) div 1000", -YEARS, YEARS],
};
export const parts: ReadonlyMap<string, Primitive> = new Map(
  Object.entries(partForms).map(([unit, [duckdb, spark, min, max]]) => {
    const monotonic = unit.endsWith("YEAR")
      ? (micros: number): number => new Date(Math.floor(micros / 1000)).getUTCFullYear()
      : undefined;
    return [
      unit,
      primitive(unit.toLowerCase(), BIGINT, duckdb, {
        spark: `bigint(${spark})`,
        cost: 3,
        bounds: { min, max },
        monotonic,
      }),
    ];
  }),
);
