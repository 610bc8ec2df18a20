// Joda-Time patterns, as Druid's TIME_FORMAT and TIME_PARSE take them, in the engine's strftime notation.
import { invalidInput } from "../../base/errors.ts";

/** For each letter, its forms by the number of times it is written. A longer run takes the last. */
const fields: Readonly<Record<string, readonly string[]>> = {
  y: ["%Y", "%y", "%Y"],
  Y: ["%Y", "%y", "%Y"],
  x: ["%G"],
  M: ["%-m", "%m", "%b", "%B"],
  w: ["%V"],
  d: ["%-d", "%d"],
  D: ["%-j", "%-j", "%j"],
  E: ["%a", "%a", "%a", "%A"],
  e: ["%u"],
  a: ["%p"],
  H: ["%-H", "%H"],
  h: ["%-I", "%I"],
  m: ["%-M", "%M"],
  s: ["%-S", "%S"],
  S: ["", "", "%g", "", "", "%f", ""],
};

export type PatternPart = { readonly format: string } | { readonly offsetSeparator: string };

/** Splits a pattern into strftime formats and the zone offsets between them. */
export function translatePattern(pattern: string): PatternPart[] {
  const parts: PatternPart[] = [];
  let format = "";
  for (const [token, letter] of pattern.matchAll(/([A-Za-z])\1*|'(?:[^']|'')*'|./gs)) {
    if (letter === "Z" && token.length <= 2) {
      parts.push({ format }, { offsetSeparator: token.length === 2 ? ":" : "" });
      format = "";
    } else if (letter) {
      const forms = fields[letter] ?? [];
      const form = forms[Math.min(token.length, forms.length) - 1];
      if (!form)
        throw invalidInput(`'${token}' in the time pattern '${pattern}' is not supported; quote plain text as in 'T'`);
      format += form;
    } else {
      const plain = token.length > 2 ? token.slice(1, -1) : token;
      format += plain.replaceAll("''", "'").replaceAll("%", "%%");
    }
  }
  return [...parts, { format }].filter((part) => !("format" in part) || part.format !== "");
}
