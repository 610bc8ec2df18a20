// Times written and read by a Joda pattern.

import { present, unsupported } from "../../base/errors.ts";
import { call, callWith, type Expr, instant, integer, nullOf, type Primitive, text } from "../expr.ts";
import type { Zone } from "../time.ts";
import { BIGINT, TIMESTAMP, VARCHAR } from "../types.ts";
import { divide, remainder } from "./arithmetic.ts";
import { cast, convert } from "./cast.ts";
import * as clock from "./clock.ts";
import { oneLine, portable, primitive } from "./entry.ts";
import { PRINTF } from "./format.ts";
import { type PatternPart, translatePattern } from "./joda.ts";
import { COALESCE, equal, isNull, when } from "./logic.ts";
import { CONCAT } from "./operators.ts";
import { sparkText } from "./spark.ts";
import { sparkStrptime } from "./spark-time.ts";
import { parts } from "./time-parts.ts";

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
/** The engine would round them, perhaps up to the next second. */
const WITHOUT_NANOS = primitive("without_nanos", VARCHAR, String.raw`regexp_replace($0, '([.,]\d{6})\d{1,3}', '\1')`, {
  spark: `regexp_replace($0, ${sparkText(String.raw`^(?s)(.*?[.,]\d{6})\d{1,3}`)}, ${sparkText("$1")})`,
  cost: 60,
});
const FRACTION = primitive("fraction", VARCHAR, "rpad(strftime($0, '%f'), $1::INTEGER, '0')", {
  spark: "rpad(date_format($0, 'SSSSSS'), int($1), '0')",
  cost: 25,
});

const OFFSET_TEXT = primitive(
  "offset_text",
  VARCHAR,
  "printf('%s%02d%s%02d', if($0 < 0, '-', '+'), abs($0) // 3600000000, $1, abs($0) // 60000000 % 60)",
  {
    spark:
      "CASE WHEN $0 IS NOT NULL THEN printf('%s%02d%s%02d', if($0 < 0, '-', '+'), abs($0) div 3600000000, $1, abs($0) div 60000000 % 60) END",
    cost: 50,
  },
);

/** The zone's offset at `time`, as in `-08:00`. */
function offsetText(time: Expr, zone: Zone, separator: string): Expr {
  return call(OFFSET_TEXT, call(clock.MICROS_BETWEEN, time, clock.toLocal(time, zone)), text(separator));
}

const WITH_Z_FOR_UTC = portable("z_for_utc", VARCHAR, "replace($0, '+00:00', 'Z')", { cost: 10 });

function numberFor({ letter, digits, format }: PatternPart & { kind: "number" }, local: Expr): Expr {
  const part = (unit: string): Expr => call(present(parts.get(unit)), local);
  const written = (by: string): Expr => convert(call(clock.STRFTIME, local, text(by)), BIGINT);
  if (letter === "k") return when(equal(part("HOUR"), integer(0)), integer(24), part("HOUR"));
  if (letter === "K") return remainder(part("HOUR"), integer(12));
  if (letter === "C") return divide(part("YEAR"), integer(100));
  return letter === "x" && digits === 2 ? remainder(written("%G"), integer(100)) : written(present(format));
}

export function formatTime(time: Expr, pattern: string, zone: Zone): Expr {
  const local = clock.toLocal(time, zone);
  const pieces = translatePattern(pattern).map((part) => {
    switch (part.kind) {
      case "format":
        return call(clock.STRFTIME, local, text(part.format));
      case "number":
        return call(PRINTF, text(`%0${part.digits}d`), numberFor(part, local));
      case "fraction":
        return call(FRACTION, time, integer(part.digits));
      case "offset":
        return offsetText(time, zone, part.separator);
      default:
        return when(
          isNull(time),
          nullOf(VARCHAR),
          text(zone.isUniversal && zone.offset(0) !== 0 ? zone.formatOffset(0, "short") : zone.name),
        );
    }
  });
  return callWith(CONCAT, pieces);
}

/** ISO 8601 with milliseconds and the zone's offset, as results show a time. */
export function isoText(time: Expr, zone: Zone): Expr {
  const isUtc = zone.isUniversal && zone.offset(0) === 0;
  const written = formatTime(time, `yyyy-MM-dd'T'HH:mm:ss.SSS${isUtc ? "'Z'" : "ZZ"}`, zone);
  return zone.isUniversal ? written : call(WITH_Z_FOR_UTC, written);
}

function formatToRead(part: PatternPart): string {
  if (part.kind === "zone") throw unsupported("TIME_PARSE reads an offset (Z or ZZ), but not a zone's name (ZZZ)");
  if (part.kind === "offset") return "%z";
  if (part.kind === "fraction") return "%f";
  if (part.kind === "number" && !part.format)
    throw unsupported(`TIME_PARSE cannot read '${part.letter.repeat(part.digits)}'`);
  return present(part.format);
}

/** Joda takes a year of two digits to be less than this far ahead. The engine's century starts in 1969. */
const YEARS_AHEAD = 20;

function inJodasCentury(time: Expr, now: number): Expr {
  const limit = instant(Date.UTC(new Date(now).getUTCFullYear() + YEARS_AHEAD, 0));
  return call(BEFORE_LIMIT, time, limit);
}

const BEFORE_LIMIT = portable("before_limit", TIMESTAMP, "if($0 < $1, $0, $0 - INTERVAL 100 YEAR)", {
  fails: "on overflow",
  cost: 15,
});

const swapped = (format: string, pairs: Record<string, string>): string =>
  format.replace(/%./gs, (field) => pairs[field] ?? field);

export function parseTime(value: Expr, pattern: string | undefined, zone: Zone, now: () => number): Expr {
  if (pattern === undefined) return cast(value, TIMESTAMP, zone);
  const own = translatePattern(pattern).map(formatToRead).join("");
  const has = (letters: string): boolean =>
    Array.from(own.matchAll(/%-?(.)/gs)).some(([, letter = ""]) => letters.includes(letter));
  // Where the pattern leaves them out, the engine would take the year 1900, and 12 o'clock for noon.
  const implied = [
    ...(has("YyG") ? [] : [["%Y|", has("mbBdj") ? "2000|" : "1970|"] as const]),
    ...(has("I") && !has("p") ? [["%p|", "AM|"] as const] : []),
  ];
  const format = implied.map(([field]) => field).join("") + own;
  const inMicros = pattern.includes("S".repeat(7)) ? call(WITHOUT_NANOS, value) : value;
  const given = has("z") ? call(SPELL_OUT_UTC, inMicros) : inMicros;
  const whole = implied.length > 0 ? call(CONCAT, ...implied.map(([, written]) => text(written)), given) : given;
  // Joda reads a name in full or in short, and a whole year for `yy` unless another number follows at once.
  // Beside an hour of the whole day, it pays no heed to AM or PM.
  const halves = has("H") ? ["AM", "PM", "am", "pm"].map((half) => swapped(format, { "%p": half })) : [format];
  const names = halves
    .flatMap((each) => [each, swapped(each, { "%b": "%B", "%B": "%b" })])
    .flatMap((each) => [each, swapped(each, { "%a": "%A", "%A": "%a" })]);
  const years = has("y") && !/%y%-?[mdHIMSj]/.test(own) ? names.map((each) => swapped(each, { "%y": "%Y" })) : [];
  const firstOf = (formats: string[]): Expr[] => [...new Set(formats)].map((each) => call(STRPTIME, whole, text(each)));
  const readings = [
    ...firstOf(names).map((time) => (has("y") ? inJodasCentury(time, now()) : time)),
    ...firstOf(years),
  ];
  const time = readings.length > 1 ? callWith(COALESCE, readings) : present(readings[0]);
  return has("z") ? time : clock.fromLocal(time, zone);
}
