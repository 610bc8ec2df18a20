// The embedded engine's strftime formats, written and read on Spark.
import type { Call } from "../expr.ts";
import { textOf } from "./entry.ts";
import { sparkText } from "./spark.ts";

const pieces = /%-?.|[^%']+|'/gs;

const letters: Readonly<Record<string, string>> = {
  "%Y": "yyyy",
  "%y": "yy",
  "%m": "MM",
  "%-m": "M",
  "%b": "MMM",
  "%B": "MMMM",
  "%d": "dd",
  "%-d": "d",
  "%j": "DDD",
  "%-j": "D",
  "%a": "EEE",
  "%A": "EEEE",
  "%p": "a",
  "%H": "HH",
  "%-H": "H",
  "%I": "hh",
  "%-I": "h",
  "%M": "mm",
  "%-M": "m",
  "%S": "ss",
  "%-S": "s",
  "%g": "SSS",
  "%f": "SSSSSS",
};

/** What Spark's patterns have no letter for. */
const computed: Readonly<Record<string, string>> = {
  "%V": "lpad(weekofyear($0), 2, '0')",
  "%U": "lpad((dayofyear($0) + 7 - dayofweek($0)) div 7, 2, '0')",
  "%G": "lpad(extract(YEAROFWEEK FROM $0), 4, '0')",
  "%u": "string(weekday($0) + 1)",
  "%w": "string(dayofweek($0) - 1)",
  "%%": "'%'",
  "'": sparkText("'"),
};

export function sparkStrftime({ args }: Call): string | undefined {
  const parts: string[] = [];
  let pattern = "";
  const flush = (): void => {
    if (pattern) parts.push(`date_format($0, ${sparkText(pattern)})`);
    pattern = "";
  };
  for (const [piece] of (textOf(args[1]) ?? "").matchAll(pieces)) {
    const [field, expression] = [letters[piece], computed[piece]];
    if (piece.startsWith("%") && !field && !expression) return undefined;
    // Two runs of one letter would read as one longer run.
    if (expression || (field && pattern.endsWith(field.charAt(0)))) flush();
    if (expression) parts.push(expression);
    else pattern += field ?? `'${piece}'`;
  }
  flush();
  return `CASE WHEN $0 IS NOT NULL THEN concat(${parts.join(", ")}) END`;
}

const months = "January February March April May June July August September October November December".split(" ");
const weekdays = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split(" ");
const oneOf = (names: readonly string[], length?: number): string =>
  `(?i:${names.map((name) => name.slice(0, length)).join("|")})`;
const digits = (most: number): string => `\\d{1,${most}}+`;

/** The text that each field takes. Spark's own parser wants every digit, and so is of no use. */
const shapes: Readonly<Record<string, string>> = {
  ...Object.fromEntries([..."ymdHIMS"].map((letter) => [letter, digits(2)])),
  Y: digits(4),
  g: digits(3),
  f: digits(6),
  b: oneOf(months, 3),
  B: oneOf(months),
  a: oneOf(weekdays, 3),
  A: oneOf(weekdays),
  p: "(?i:AM|PM)",
  z: String.raw`[+-]\d\d(?::?\d\d)?`,
};

function timeOfFields(field: (letter: string) => string | undefined): string {
  const number = (letter: string): string | undefined => field(letter) && `int(${field(letter)})`;
  const [name, fraction, offset] = [field("b") ?? field("B"), field("g") ?? field("f"), field("z")];
  const year = number("Y") ?? (field("y") ? `(${number("y")} + 31) % 100 + 1969` : "1900");
  const month = name
    ? `array_position(array(${months.map((each) => `'${each.slice(0, 3)}'`)}), initcap(left(${name}, 3)))`
    : (number("m") ?? "1");
  const clockHour = number("I") && `if(${number("I")} BETWEEN 1 AND 12, ${number("I")}, NULL)`;
  const hour = clockHour ? `${clockHour} % 12 + if(upper(${field("p")}) = 'PM', 12, 0)` : (number("H") ?? "0");
  const second = field("S") ? `nullif(${number("S")}, 60)` : "0";
  const time = `try_make_timestamp(${year}, int(${month}), ${number("d") ?? 1}, ${hour}, ${number("M") ?? 0}, ${second})`;
  const micros = fraction ? ` + int(rpad(${fraction}, 6, '0'))` : "";
  const hhmm = `int(rpad(replace(${offset}, ':', ''), 5, '0'))`;
  return `timestamp_micros(unix_micros(${time})${micros}${offset ? ` - (${hhmm} div 100 * 60 + ${hhmm} % 100) * 60000000` : ""})`;
}

export function sparkStrptime({ args }: Call): string | undefined {
  const fields: string[] = [];
  const parts = Array.from((textOf(args[1]) ?? "").matchAll(/%-?(.)|\s+|./gsu), ([piece, letter]) => {
    if (letter && letter !== "%") {
      fields.push(letter);
      return `(${shapes[letter]})`;
    }
    return piece.trim() === "" ? "\\s++" : `\\x{${piece.codePointAt(0)?.toString(16)}}`;
  });
  const isPlain = fields.every((letter) => letter in shapes) && new Set(fields).size === fields.length;
  const rivals = ["Yy", "mbB", "HI", "gf"].some((kind) => fields.filter((letter) => kind.includes(letter)).length > 1);
  if (!isPlain || rivals || fields.includes("I") !== fields.includes("p")) return undefined;
  const whole = sparkText(`^\\s*+${parts.join("")}\\s*\\z`);
  const time = timeOfFields((letter) =>
    fields.includes(letter) ? `regexp_extract($0, ${whole}, ${fields.indexOf(letter) + 1})` : undefined,
  );
  return `CASE WHEN $0 RLIKE ${whole} THEN ${time} END`;
}
