import { invalidInput, unsupported } from "../../base/errors.ts";
import { call, callWith, type Expr, instant, integer, isLiteral, nullOf, type Primitive, text } from "../expr.ts";
import { fixedMicros, type Period, parseInterval, parsePeriod, parseZone, periodOfUnit, type Zone } from "../time.ts";
import { BIGINT, DATE, TIMESTAMP, VARCHAR } from "../types.ts";
import { divide } from "./arithmetic.ts";
import { cast } from "./cast.ts";
import * as clock from "./clock.ts";
import { type CallContext, type FunctionEntry, numberOf, oneLine, primitive, textOf } from "./entry.ts";
import { translatePattern } from "./joda.ts";
import { AT_LEAST, and, equal, isNull, LESS, when } from "./logic.ts";
import { CONCAT } from "./operators.ts";
import { sparkStrptime } from "./spark-time.ts";

/** A TIMESTAMP reaches this many years to either side of year 0, at the most. */
const YEARS = 300_000;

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
const parts = new Map(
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
// The engine reads a few words, such as "infinity", as the year 1900 under any pattern.
export const strptime = (precision: string): Primitive =>
  primitive(
    "strptime",
    TIMESTAMP,
    oneLine(`CASE WHEN $0 < ':' AND $0 >= '0' OR NOT regexp_matches($0, '(?i)infinity|epoch')
    THEN date_trunc('${precision}', make_timestamp(epoch_us(try_strptime($0, $1)))) END`),
    {
      spark(made) {
        const parsed = sparkStrptime(made);
        return parsed && `date_trunc('${precision}', ${parsed})`;
      },
      cost: 30,
    },
  );
const STRPTIME = strptime("millisecond");
const SPELL_OUT_UTC = primitive("spell_out_utc", VARCHAR, "if(suffix($0, 'Z'), left($0, -1) || '+00', $0)", {
  spark: "if(endswith($0, 'Z'), left($0, length($0) - 1) || '+00', $0)",
  cost: 5,
});
const FRACTION = primitive("fraction", VARCHAR, "rpad(strftime($0, '%f'), $1::INTEGER, '0')", {
  spark: "rpad(date_format($0, 'SSSSSS'), int($1), '0')",
  cost: 25,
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

function formatTime(time: Expr, pattern: string, zone: Zone): Expr {
  const local = clock.toLocal(time, zone);
  const pieces = translatePattern(pattern).map((part) => {
    switch (part.kind) {
      case "format":
        return call(clock.STRFTIME, local, text(part.format));
      case "fraction":
        return call(FRACTION, time, integer(part.digits));
      case "offset":
        return clock.offsetText(time, zone, part.separator);
      default:
        return when(isNull(time), nullOf(VARCHAR), text(zone.name));
    }
  });
  return callWith(CONCAT, pieces);
}

/** ISO 8601 with milliseconds and the zone's offset, as results show a time. */
export function isoText(time: Expr, zone: Zone): Expr {
  const isUtc = zone.isUniversal && zone.offset(0) === 0;
  return formatTime(time, `yyyy-MM-dd'T'HH:mm:ss.SSS${isUtc ? "'Z'" : "ZZ"}`, zone);
}

export function parseTime(value: Expr, pattern: string | undefined, zone: Zone): Expr {
  if (pattern === undefined) return cast(value, TIMESTAMP, zone);
  const translated = translatePattern(pattern);
  const formats = translated.map((part) => {
    if (part.kind === "zone") throw unsupported("TIME_PARSE reads an offset (Z or ZZ), but not a zone's name (ZZZ)");
    return part.kind === "format" ? part.format : part.kind === "offset" ? "%z" : "%f";
  });
  const format = text(formats.join(""));
  if (translated.some(({ kind }) => kind === "offset")) return call(STRPTIME, call(SPELL_OUT_UTC, value), format);
  return clock.fromLocal(call(STRPTIME, value, format), zone);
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
    bind: (context, value, pattern?: Expr, zone?: Expr) => parseTime(value, textOf(pattern), zoneOf(context, zone)),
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
