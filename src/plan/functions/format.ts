// Values as text for people: Java's format strings, and sizes with units.

import { invalidInput } from "../../base/errors.ts";
import { call, callWith, type Expr, integer, nullOf, type Primitive, text } from "../expr.ts";
import type { Zone } from "../time.ts";
import { BIGINT, DOUBLE, TIMESTAMP, VARCHAR } from "../types.ts";
import { cast } from "./cast.ts";
import { STRFTIME, toLocal } from "./clock.ts";
import { type FunctionEntry, numberOf, portable, primitive, textOf } from "./entry.ts";
import { coalesce } from "./logic.ts";
import { CONCAT } from "./operators.ts";
import { round } from "./rounding.ts";
import { UPPER } from "./text.ts";

const sparkPrintf = "CASE WHEN $1 IS NOT NULL THEN printf($0, $1) END";
// Past 15 digits, Java and the embedded engine write a double differently.
const PRINTF_DOUBLE = primitive("string_format", VARCHAR, "printf($0, $1)", { cost: 50 });
export const PRINTF: Primitive = primitive("printf", VARCHAR, "printf($0, $1)", { spark: sparkPrintf, cost: 50 });
const PRINTF_UNSIGNED = primitive("printf", VARCHAR, "printf($0, CAST(CAST($1 AS BIT) AS UBIGINT))", {
  spark: sparkPrintf,
  cost: 70,
});
const CUT = portable("cut", VARCHAR, "left($0, $1::INTEGER)", { cost: 10 });
const PAD = portable(
  "pad",
  VARCHAR,
  "(repeat(' ', $1::INTEGER - length($0)) || $0 || repeat(' ', $2::INTEGER - length($0)))",
  {
    cost: 20,
  },
);

const pieces = /[^%]+|%(\d+\$|<)?([-+ 0,]*)(\d{0,4})(?:\.(\d{1,2}))?([tT]?.?)/gs;

/** The letters after `%t`, in the engine's notation. */
const timeFormats: Readonly<Record<string, string>> = {
  ...Object.fromEntries([..."HIMSBbAaYyjmd"].map((letter) => [letter, `%${letter}`])),
  k: "%-H",
  l: "%-I",
  L: "%g",
  h: "%b",
  e: "%-d",
  R: "%H:%M",
  T: "%H:%M:%S",
  r: "%I:%M:%S %p",
  D: "%m/%d/%y",
  F: "%Y-%m-%d",
};

interface Specifier {
  readonly flags: string;
  readonly width: string;
  readonly precision: string | undefined;
  readonly conversion: string;
}

function formatted(value: Expr, { flags, width, precision, conversion }: Specifier, zone: Zone): Expr {
  const only = (...wanted: string[]): string => wanted.filter((flag) => flags.includes(flag)).join("");
  const zeros = flags.includes("0") ? `0${width}` : "";
  const digits = Number(precision ?? 6);
  const timeFormat = /^t./i.test(conversion) ? timeFormats[conversion.charAt(1)] : undefined;
  if (timeFormat) return call(STRFTIME, toLocal(cast(value, TIMESTAMP, zone), zone), text(timeFormat));
  switch (conversion) {
    case "S":
    case "s": {
      const whole = cast(value, VARCHAR, zone);
      return precision === undefined ? whole : call(CUT, whole, integer(digits));
    }
    case "d":
      return call(PRINTF, text(`%${only("+", " ", ",")}${zeros}d`), cast(value, BIGINT, zone));
    case "x":
    case "X":
    case "o":
      return call(PRINTF_UNSIGNED, text(`%${zeros}${conversion}`), cast(value, BIGINT, zone));
    case "f":
      return call(
        PRINTF_DOUBLE,
        text(`%${only("+", " ", ",")}${zeros}.${digits}f`),
        round(cast(value, DOUBLE, zone), integer(digits)),
      );
    case "e":
    case "E":
      return call(PRINTF_DOUBLE, text(`%${only("+", " ")}${zeros}.${digits}${conversion}`), cast(value, DOUBLE, zone));
    default:
      throw invalidInput(
        `STRING_FORMAT takes %s, %S, %d, %x, %X, %o, %f, %e, %E, most of %t, %n and %%, not '%${conversion}'`,
      );
  }
}

function stringFormat(pattern: string, values: readonly Expr[], zone: Zone): Expr {
  let [taken, last] = [0, -1];
  const parts = Array.from(
    pattern.matchAll(pieces),
    ([piece, place, flags = "", width = "", precision, conversion]) => {
      if (conversion === undefined) return text(piece);
      if (conversion === "%" || conversion === "n") return text(conversion === "n" ? "\n" : "%");
      if (place !== "<") last = place ? Number.parseInt(place, 10) - 1 : taken++;
      const value = values[last];
      if (!value) throw invalidInput(`STRING_FORMAT has no argument for '${piece}'`);
      const written = coalesce(formatted(value, { flags, width, precision, conversion }, zone), text("null"));
      const shown = /^[ST]/.test(conversion) ? call(UPPER, written) : written;
      if (!width) return shown;
      const [left, right] = flags.includes("-") ? [0, Number(width)] : [Number(width), 0];
      return call(PAD, shown, integer(left), integer(right));
    },
  );
  return parts.length > 0 ? callWith(CONCAT, parts) : text("");
}

function humanReadable(name: string, base: number, units: readonly string[], example: string): FunctionEntry {
  const power = `(${[1, 2, 3, 4, 5, 6].map((step) => `(abs($0::DOUBLE) >= ${base ** step})::INTEGER`).join(" + ")})`;
  const SCALED = portable("in_unit", DOUBLE, `($0 / pow(${base}, ${power}))`, { cost: 10 });
  const quoted = units.map((each) => `'${each}'`);
  const unit = `[${quoted}][${power} + 1]`;
  const SHOWN = primitive("with_unit", VARCHAR, `rtrim(if(${power} = 0, $0::VARCHAR, $1) || ' ' || ${unit})`, {
    spark: `rtrim(if(${power} = 0, string($0), $1) || ' ' || get(array(${quoted}), ${power}))`,
    cost: 30,
    seesNulls: true,
  });
  return {
    names: `HUMAN_READABLE_${name}_FORMAT`,
    params: ["size: integer", "digits?: const integer"],
    doc: `A size as in \`${example}\`, with 0 to 3 decimals; 2 unless given.`,
    bind(_, size, given?: Expr) {
      const digits = numberOf(given) ?? 2;
      if (digits < 0 || digits > 3) throw invalidInput(`A size is shown with 0 to 3 decimals, not ${digits}`);
      return call(SHOWN, size, call(PRINTF, text(`%.${digits}f`), round(call(SCALED, size), integer(digits))));
    },
  };
}

const prefixes = ["K", "M", "G", "T", "P", "E"];

export const formatFunctions: readonly FunctionEntry[] = [
  {
    names: "STRING_FORMAT",
    params: ["pattern: const text", "...values: value"],
    doc: "Fills a Java format string: `%s`, `%d`, `%x`, `%o`, `%f`, `%e`, and `%tF` and its kin in the query's zone, with flags, width and precision. NULL is written `null`.",
    bind({ zone }, pattern, ...values) {
      const given = textOf(pattern);
      return given === undefined ? nullOf(VARCHAR) : stringFormat(given, values, zone);
    },
  },
  humanReadable("BINARY_BYTE", 1024, ["B", ...prefixes.map((prefix) => `${prefix}iB`)], "44.61 KiB"),
  humanReadable("DECIMAL_BYTE", 1000, ["B", ...prefixes.map((prefix) => `${prefix}B`)], "45.68 KB"),
  humanReadable("DECIMAL", 1000, ["", ...prefixes], "45.68 K"),
];
