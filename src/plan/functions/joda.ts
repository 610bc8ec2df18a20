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
};

export type PatternPart =
  | { readonly kind: "format"; readonly format: string }
  | { readonly kind: "fraction"; readonly digits: number }
  | { readonly kind: "offset"; readonly separator: string }
  | { readonly kind: "zone" };

/** Splits a pattern into strftime formats and the parts between them that strftime cannot write. */
export function translatePattern(pattern: string): PatternPart[] {
  const parts: PatternPart[] = [];
  for (const [token, letter] of pattern.matchAll(/([A-Za-z])\1*|'(?:[^']|'')*'|./gs)) {
    const part = letter ? fieldOf(letter, token.length) : plainText(token);
    if (!part) {
      throw invalidInput(`'${token}' in the time pattern '${pattern}' is not supported; quote plain text as in 'T'`);
    }
    const last = parts.at(-1);
    if (last?.kind === "format" && part.kind === "format")
      parts.splice(-1, 1, { ...last, format: last.format + part.format });
    else parts.push(part);
  }
  if (parts.length === 0) throw invalidInput("The time pattern is empty");
  return parts;
}

function fieldOf(letter: string, count: number): PatternPart | undefined {
  if (letter === "Z") return count > 2 ? { kind: "zone" } : { kind: "offset", separator: count === 2 ? ":" : "" };
  if (letter === "S") return count === 3 ? { kind: "format", format: "%g" } : { kind: "fraction", digits: count };
  const format = fields[letter]?.slice(0, count).at(-1);
  return format === undefined ? undefined : { kind: "format", format };
}

function plainText(token: string): PatternPart {
  const unquoted = token.length > 2 ? token.slice(1, -1) : token;
  return { kind: "format", format: unquoted.replaceAll("''", "'").replaceAll("%", "%%") };
}
