// JSON request bodies.
import { isInteger, isSafeNumber, parse as parseLossless } from "lossless-json";
import { invalidInput } from "../base/errors.ts";

function reading(parse: () => unknown): unknown {
  try {
    return parse();
  } catch (error) {
    throw invalidInput(`The request is not valid JSON: ${(error as Error).message}`);
  }
}

/** Ids beyond 2^53 arrive as bigints, where `JSON.parse` would round them. */
export function parseJson(body: string): unknown {
  if (body === "") return undefined;
  const exact = (number: string): bigint | number =>
    isInteger(number) && !isSafeNumber(number) ? BigInt(number) : Number(number);
  return reading(() => (/[^\d".]\d{16,}/.test(body) ? parseLossless(body, null, exact) : JSON.parse(body)));
}

const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/g;

/** Each number arrives as the text that was written, so `1.0` stays apart from `1`. */
export function parseJsonNumbersAsText(body: string): unknown {
  const quoted = body.replace(stringOrNumber, (token) => (token.startsWith('"') ? token : `"${token}"`));
  try {
    return JSON.parse(quoted);
  } catch {
    // The error must speak of the text that was sent.
    return reading(() => JSON.parse(body));
  }
}
