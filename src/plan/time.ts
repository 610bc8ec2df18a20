// Constants that have to do with time: zones, ISO 8601 instants, periods and intervals.
import { DateTime, Duration, FixedOffsetZone, IANAZone, Interval, type Zone as LuxonZone } from "luxon";
import { invalidInput } from "../base/errors.ts";

export const MICROS = {
  MILLISECOND: 1000n,
  SECOND: 1_000_000n,
  MINUTE: 60_000_000n,
  HOUR: 3_600_000_000n,
  DAY: 86_400_000_000n,
  WEEK: 604_800_000_000n,
} as const;

export type Zone = LuxonZone;

export const UTC: Zone = FixedOffsetZone.utcInstance;

export function parseZone(name: string): Zone {
  if (/^(Etc\/)?(UTC|GMT|Z)$/i.test(name)) return UTC;
  const offset = /^([+-](?:[01]\d|2[0-3])):?([0-5]\d)?$/.exec(name);
  if (offset) return FixedOffsetZone.parseSpecifier(`UTC${offset[1]}:${offset[2] ?? "00"}`);
  if (!IANAZone.isValidZone(name)) throw invalidInput(`Unknown time zone '${name}'; use a name such as 'Europe/Paris'`);
  return IANAZone.create(name);
}

export const ISO_OFFSET: string = String.raw`(Z|[+-]\d\d(:?\d\d)?)`;
/** ISO 8601, with a `T` or a space and any trailing parts left out. JavaScript and the engine read it alike. */
export const ISO_INSTANT: string = String.raw`\d{4}(-\d\d?(-\d\d?([T ]\d\d?(:\d\d?(:\d\d?(\.\d+)?)?)? ?${ISO_OFFSET}?)?)?)?`;
const isoInstant = new RegExp(`^${ISO_INSTANT}$`);
const namesOffset = new RegExp(`T.*${ISO_OFFSET}$`);

/** Joda takes one digit where ISO 8601 wants two. */
function strictIso(instant: string): string {
  return instant
    .replace(/^([^T ]*) /, "$1T")
    .replace(" ", "")
    .replace(/(?<=[-T:])\d(?!\d)/g, "0$&");
}

/** Reads `ISO_INSTANT` as milliseconds since 1970. `zone` applies where the text has no offset. */
export function parseInstant(text: string, zone: Zone): number | undefined {
  if (!isoInstant.test(text.trim())) return undefined;
  const padded = strictIso(text.trim());
  const time = DateTime.fromISO(padded, { zone: UTC });
  if (!time.isValid) return undefined;
  return namesOffset.test(padded) ? time.toMillis() : fromWallClock(time.toMillis(), zone);
}

const DAY_MILLIS = 86_400_000;

/** When the zone's clocks show `reading`: the first time, if they show it twice, and just after, if they skip it. */
export function fromWallClock(reading: number, zone: Zone): number {
  const offsetAt = (millis: number): number => Math.round(zone.offset(millis) * 60_000);
  const [before, after] = [offsetAt(reading - DAY_MILLIS), offsetAt(reading + DAY_MILLIS)];
  return reading - ([before, after].find((offset) => offsetAt(reading - offset) === offset) ?? before);
}

/** Reads `start/end`, `start/period` or `period/end`, as milliseconds. The end is exclusive. */
export function parseInterval(text: string, zone: Zone): { start: number; end: number } {
  const parts = text.split("/").map((part) => (isoInstant.test(part) ? strictIso(part) : part));
  const interval = Interval.fromISO(parts.join("/"), { zone });
  if (!interval.isValid) throw invalidInput(`'${text}' is not an ISO 8601 interval, such as '2024-01-01/P1M'`);
  return { start: interval.start.toMillis(), end: interval.end.toMillis() };
}

/** A length of time. Months and days follow the calendar, so their length depends on where they start. */
export interface Period {
  readonly months: bigint;
  readonly days: bigint;
  readonly micros: bigint;
  /** It is exactly one week, and so starts on a Monday. */
  readonly isWeek: boolean;
}

export function parsePeriod(text: string): Period {
  const duration = Duration.fromISO(text.toUpperCase());
  const { years, months, weeks, days, hours, minutes, seconds, milliseconds } = duration;
  if (!duration.isValid || ![years, months, weeks, days, hours, minutes].every(Number.isSafeInteger)) {
    throw invalidInput(`'${text}' is not an ISO 8601 period, such as 'PT5M' or 'P1D'`);
  }
  return checkedPeriod({
    months: BigInt(years * 12 + months),
    days: BigInt(weeks * 7 + days),
    micros: BigInt(Math.round(((hours * 60 + minutes) * 60 + seconds) * 1000 + milliseconds)) * 1000n,
    isWeek: text.toUpperCase() === "P1W",
  });
}

const LONGEST_YEARS = 10_000;

export function checkedPeriod(period: Period): Period {
  const parts = [Number(period.months) / 12, Number(period.days) / 366, Number(period.micros / MICROS.DAY) / 366];
  if (parts.every((years) => Math.abs(years) <= LONGEST_YEARS)) return period;
  throw invalidInput(`A period or an interval can be at most ${LONGEST_YEARS} years long`);
}

const unitPeriods: ReadonlyMap<string, string> = new Map([
  ["MILLISECOND", "PT0.001S"],
  ["SECOND", "PT1S"],
  ["MINUTE", "PT1M"],
  ["HOUR", "PT1H"],
  ["DAY", "P1D"],
  ["WEEK", "P1W"],
  ["MONTH", "P1M"],
  ["QUARTER", "P3M"],
  ["YEAR", "P1Y"],
  ["DECADE", "P10Y"],
  ["CENTURY", "P100Y"],
  ["MILLENNIUM", "P1000Y"],
]);

export function periodOfUnit(unit: string): Period {
  const period = unitPeriods.get(unit.toUpperCase().replace(/S$/, ""));
  if (!period) throw invalidInput(`Unknown time unit '${unit}'; the units are ${[...unitPeriods.keys()].join(", ")}`);
  return parsePeriod(period);
}

/** The length of a period's days and time, with each day 24 hours long. */
export function fixedMicros({ days, micros }: Period): bigint {
  return days * MICROS.DAY + micros;
}

export function floorDivide(value: bigint, divisor: bigint): bigint {
  return value / divisor - (value % divisor < 0n ? 1n : 0n);
}

export function calendarTime(micros: bigint, zone: Zone = UTC): DateTime {
  return DateTime.fromMillis(Number(floorDivide(micros, 1000n)), { zone });
}

/** `time` in microseconds, with the part of `source` that is finer than a millisecond. */
export function microsOf(time: DateTime, source = 0n): bigint | undefined {
  return time.isValid ? BigInt(time.toMillis()) * 1000n + (source - floorDivide(source, 1000n) * 1000n) : undefined;
}
