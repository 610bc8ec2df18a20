// A workbook stores dates, durations and codes as numbers. Only a cell's format tells what its number means.
import { format, getFormatInfo } from "numfmt";

/** From a number as it is stored to the text of its cell. */
export type NumberText = (stored: string) => string;

const DAY_MS = 86_400_000;
/** Day 1 is 1900-01-01, but day 60 is a February 29 that never was. */
const EPOCH_1900 = Date.UTC(1899, 11, 30);
const FIRST_TRUE_DAY = 61;
const EPOCH_1904 = Date.UTC(1904, 0, 1);
const [FIRST_TIME, LAST_TIME] = [Date.parse("0001-01-01"), Date.parse("9999-12-31T23:59:59.999Z")];
/** A number that shows as a time of day is a sum of hours below this, and above it has a date (from 1927 on). */
const LONGEST_SUM_DAYS = 10_000;

/** Formats that a file names only by number (ECMA-376, 18.8.30), each with one of the same kind. The first range wins. */
const BUILT_IN: readonly (readonly [first: number, last: number, like: string])[] = [
  [46, 46, "[h]:mm"],
  [79, 79, "[h]:mm"],
  [18, 21, "h:mm"],
  [32, 33, "h:mm"],
  [45, 47, "h:mm"],
  [75, 76, "h:mm"],
  [78, 80, "h:mm"],
  [14, 22, "yyyy-mm-dd"],
  [27, 36, "yyyy-mm-dd"],
  [50, 58, "yyyy-mm-dd"],
  [71, 81, "yyyy-mm-dd"],
];

export function builtInFormat(id: number): string {
  return BUILT_IN.find(([first, last]) => first <= id && id <= last)?.[2] ?? "General";
}

export function numberTextFor(code: string, is1904: boolean): NumberText {
  const { type, isDate, maxDecimals, scale } = getFormatInfo(code);
  const symbols = code.replace(/"[^"]*"|[\\_*]./g, "");
  if (/\[(?:h+|m+|s+)\]/i.test(symbols)) return (stored) => durationText(Number(stored));
  if (isDate) {
    return (stored) => {
      const days = Number(stored);
      const isDuration = type === "time" ? days < LONGEST_SUM_DAYS : 0 <= days && days < 1 && !is1904;
      return isDuration ? durationText(days) : (timeText(days, is1904) ?? plainText(stored));
    };
  }
  const isPadded =
    type === "number" && maxDecimals === 0 && scale === 1 && /0.*[0#]/.test(symbols.replace(/\[.*?\]|;.*/g, ""));
  if (!isPadded) return plainText;
  // A format would round any other number.
  return (stored) => {
    const plain = plainText(stored);
    return /^\d{1,15}$/.test(plain) ? format(code, Number(plain), { nbsp: false }).trim() : plain;
  };
}

/** The digits of a whole number are kept as stored, since a double may not hold them. */
export function plainText(stored: string): string {
  const value = Number(stored);
  if (/^-?\d+$/.test(stored) || Number.isNaN(value)) return stored;
  return Math.abs(value) < 2 ** 53 ? String(value) : value.toExponential();
}

function isoText(millis: number): string {
  return new Date(millis).toISOString().replace(/(?:\.000)?Z$/, "");
}

function timeText(days: number, is1904: boolean): string | undefined {
  const epoch = is1904 ? EPOCH_1904 : EPOCH_1900 + (0 < days && days < FIRST_TRUE_DAY ? DAY_MS : 0);
  const millis = epoch + Math.round(days * DAY_MS);
  return FIRST_TIME <= millis && millis <= LAST_TIME ? isoText(millis).replace(/T00:00:00$/, "") : undefined;
}

function durationText(days: number): string {
  const millis = Math.round(Math.abs(days) * DAY_MS);
  const hours = String(Math.floor(millis / 3_600_000)).padStart(2, "0");
  return `${days < 0 ? "-" : ""}${hours}${isoText(millis % 3_600_000).replace(/.*T00/, "")}`;
}
