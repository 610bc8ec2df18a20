// Joda-Time patterns, as Druid's TIME_FORMAT and TIME_PARSE take them, in the engine's strftime notation.
import { invalidInput } from "../../base/errors.ts";

/** For each letter of a number, the formats that pad it to 1, 2, 3 and 4 digits, where the engine has one. */
const numbers: Readonly<Record<string, readonly (string | undefined)[]>> = {
  y: ["%Y", "%y", "%Y", "%Y"],
  Y: ["%Y", "%y", "%Y", "%Y"],
  x: ["%G", undefined, "%G", "%G"],
  C: [],
  M: ["%-m", "%m"],
  w: [undefined, "%V"],
  d: ["%-d", "%d"],
  D: ["%-j", undefined, "%j"],
  e: ["%u"],
  H: ["%-H", "%H"],
  h: ["%-I", "%I"],
  K: [],
  k: [],
  m: ["%-M", "%M"],
  s: ["%-S", "%S"],
};

export type PatternPart =
  | { readonly kind: "format"; readonly format: string }
  /** The engine cannot write it so wide, or at all. It reads it by `format`, if that is given. */
  | { readonly kind: "number"; readonly letter: string; readonly digits: number; readonly format?: string }
  | { readonly kind: "fraction"; readonly digits: number }
  | { readonly kind: "offset"; readonly separator: string }
  | { readonly kind: "zone" };

/** Splits a pattern into strftime formats and the parts between them that strftime cannot write. */
export function translatePattern(pattern: string): PatternPart[] {
  const parts: PatternPart[] = [];
  for (const [token, letter] of pattern.matchAll(/([A-Za-z])\1*|''|'(?:[^']|'')*'?|./gsu)) {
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
  if (letter === "S" && count !== 3) return { kind: "fraction", digits: count };
  const word = { S: "%g", G: "AD", a: "%p", E: count > 3 ? "%A" : "%a" }[letter];
  const month = letter === "M" && count > 2 ? (count > 3 ? "%B" : "%b") : undefined;
  const format = word ?? month ?? numbers[letter]?.[count - 1];
  if (format) return { kind: "format", format };
  const isShortYear = letter === "x" && count === 2;
  return (
    numbers[letter] && {
      kind: "number",
      letter,
      digits: count,
      format: isShortYear ? undefined : numbers[letter].find(Boolean),
    }
  );
}

function plainText(token: string): PatternPart {
  const unquoted = token === "''" ? "'" : token.replace(/^'/, "").replace(/''?/g, (quotes) => quotes.slice(1));
  return { kind: "format", format: unquoted.replaceAll("%", "%%") };
}
