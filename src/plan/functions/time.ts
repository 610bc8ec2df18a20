import { invalidInput } from "../../base/errors.ts";
import { call, type Expr, instant, integer, isLiteral } from "../expr.ts";
import { fixedMicros, type Period, parseInterval, parsePeriod, parseZone, periodOfUnit, type Zone } from "../time.ts";
import { BIGINT, DATE } from "../types.ts";
import { divide } from "./arithmetic.ts";
import { cast } from "./cast.ts";
import * as clock from "./clock.ts";
import { type CallContext, type FunctionEntry, numberOf, primitive, textOf } from "./entry.ts";
import { AT_LEAST, and, equal, LESS, when } from "./logic.ts";
import { parts, YEARS } from "./time-parts.ts";
import { formatTime, isoText, parseTime } from "./time-text.ts";

/** Months from an earlier time to a later one. A month that lacks the first one's day ends on its last. */
function sparkMonths(from: string, to: string): string {
  const months = `(year(${to}) - year(${from})) * 12 + month(${to}) - month(${from})`;
  return `(${months} - int(timestampadd(MONTH, ${months}, ${from}) > ${to}))`;
}

const MONTHS_BETWEEN = primitive("months_between", BIGINT, "date_sub('month', $0, $1)", {
  spark: `bigint(if($0 <= $1, ${sparkMonths("$0", "$1")}, -${sparkMonths("$1", "$0")}))`,
  cost: 25,
  bounds: { min: -24 * YEARS, max: 24 * YEARS },
});
function zoneOf(context: CallContext, name: Expr | undefined): Zone {
  const given = textOf(name);
  return given === undefined ? context.zone : parseZone(given);
}

export function ceilTime(time: Expr, period: Period, zone: Zone, origin?: Expr): Expr {
  const floor = clock.floorTime(time, period, zone, origin);
  return when(equal(floor, time), time, clock.shiftTime(floor, period, integer(1), zone));
}

function rounding(names: string, direction: string, round: typeof ceilTime): FunctionEntry {
  return {
    names,
    params: ["time: time", "period: const text", "origin?: time", "zone?: const text"],
    doc: `Rounds ${direction} to an ISO 8601 period. \`P1W\` starts on Monday; other periods count from \`origin\`, or 1970.`,
    bind(context, time, period, origin?: Expr, zone?: Expr) {
      const start = origin && !isLiteral(origin, null) ? origin : undefined;
      return round(time, parsePeriod(textOf(period) ?? "NULL"), zoneOf(context, zone), start);
    },
  };
}

export const timeFunctions: readonly FunctionEntry[] = [
  {
    names: "CURRENT_TIMESTAMP, LOCALTIMESTAMP",
    params: ["digits?: const integer"],
    doc: "When the query started, or `sqlCurrentTimestamp` from its context.",
    bind: ({ now }, digits?: Expr) =>
      instant(now - (now % 10 ** Math.min(3, Math.max(0, 3 - (numberOf(digits) ?? 3))))),
  },
  { names: "CURRENT_DATE", params: [], doc: "Today.", bind: ({ now, zone }) => cast(instant(now), DATE, zone) },
  rounding("TIME_FLOOR", "down", clock.floorTime),
  rounding("TIME_CEIL", "up", ceilTime),
  {
    names: "DATE_TRUNC",
    params: ["unit: const text", "time: time"],
    doc: "Rounds down to a unit such as `'day'`.",
    bind: ({ zone }, unit, time) => clock.floorTime(time, periodOfUnit(textOf(unit) ?? ""), zone),
  },
  {
    names: "TIME_SHIFT",
    params: ["time: time", "period: const text", "count: integer", "zone?: const text"],
    doc: "Moves by `count` periods, along the calendar.",
    bind: (context, time, period, count, zone?: Expr) =>
      clock.shiftTime(time, parsePeriod(textOf(period) ?? ""), count, zoneOf(context, zone)),
  },
  {
    names: "TIMESTAMPADD",
    params: ["unit: const text", "count: integer", "time: time"],
    doc: "`time + INTERVAL count unit`. A day is always 24 hours.",
    bind: ({ zone }, unit, count, time) => clock.addInterval(time, periodOfUnit(textOf(unit) ?? ""), count, zone),
  },
  {
    names: "TIMESTAMPDIFF",
    params: ["unit: const text", "from: time", "to: time"],
    doc: "Whole units elapsed, toward zero.",
    bind({ zone }, unit, from, to) {
      const period = periodOfUnit(textOf(unit) ?? "");
      if (period.months === 0n) return divide(call(clock.MICROS_BETWEEN, from, to), integer(fixedMicros(period)));
      return divide(call(MONTHS_BETWEEN, clock.toLocal(from, zone), clock.toLocal(to, zone)), integer(period.months));
    },
  },
  {
    names: "TIME_EXTRACT",
    params: ["time: time", "unit: const text", "zone?: const text"],
    doc: `One of ${[...parts.keys()].join(", ")}. DOW is 1 on Monday. Also written \`EXTRACT(unit FROM time)\`.`,
    bind(context, time, unit, zone?: Expr) {
      const name = (textOf(unit) ?? "").toUpperCase();
      const part = parts.get(name);
      if (!part) throw invalidInput(`Cannot extract '${name}'; the units are ${[...parts.keys()].join(", ")}`);
      return call(part, name === "EPOCH" ? time : clock.toLocal(time, zoneOf(context, zone)));
    },
  },
  {
    names: "TIME_PARSE",
    params: ["value: text", "pattern?: const text", "zone?: const text"],
    doc: "Reads ISO 8601, or a Joda pattern. NULL if the text does not fit.",
    bind: (context, value, pattern?: Expr, zone?: Expr) =>
      parseTime(value, textOf(pattern), zoneOf(context, zone), () => context.now),
  },
  {
    names: "TIME_FORMAT",
    params: ["time: time", "pattern?: const text", "zone?: const text"],
    doc: "Writes ISO 8601, or a Joda pattern.",
    bind(context, time, pattern?: Expr, zone?: Expr) {
      const given = textOf(pattern);
      return given === undefined
        ? isoText(time, zoneOf(context, zone))
        : formatTime(time, given, zoneOf(context, zone));
    },
  },
  {
    names: "TIME_IN_INTERVAL",
    params: ["time: time", "interval: const text"],
    doc: "Whether the time is in an ISO 8601 interval such as `'2024-01-01/P1M'`, whose end is excluded.",
    bind({ zone }, time, interval) {
      const { start, end } = parseInterval(textOf(interval) ?? "", zone);
      return and([call(AT_LEAST, time, instant(start)), call(LESS, time, instant(end))]);
    },
  },
  {
    names: "MILLIS_TO_TIMESTAMP",
    params: ["millis: integer"],
    doc: "The time that many milliseconds after 1970.",
    bind: (_, millis) => call(clock.FROM_MILLIS, millis),
  },
  {
    names: "TIMESTAMP_TO_MILLIS",
    params: ["time: time"],
    doc: "Milliseconds since 1970.",
    bind: (_, time) => call(clock.TO_MILLIS, time),
  },
];
