// One row of a JSON file: its keys, and what is wrong with it.
import type { JsonRecord } from "./json-records.ts";

export interface Row {
  readonly line: number;
  readonly object: Readonly<Record<string, unknown>>;
}

/** Strings match too, so that their content does not. */
const NOT_FINITE = /"[^"\\]*(?:\\.[^"\\]*)*"|-?(?:nan|inf(?:inity)?)/gi;

export function rowOf({ line, text }: JsonRecord): Row {
  // Whether a row is bad is for the engine to say.
  return { line, object: parseObject(text) ?? parseObject(finite(text)) ?? {} };
}

/** Why the engine would refuse a row, if it would. */
export function unreadable({ text }: JsonRecord): string | undefined {
  return faultOf(text) && faultOf(finite(text));
}

/** The engine takes NaN and Infinity, which JSON.parse does not. */
function finite(text: string): string {
  return text.replace(NOT_FINITE, (found) => (found.startsWith('"') ? found : "0.5"));
}

function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    return text.startsWith("{") ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

export function faultOf(text: string, repeatedKey?: string): string | undefined {
  const object = parseObject(text);
  if (!object && /\}\r\{/.test(text)) return "has lines that end in CR alone; save the file with LF or CRLF";
  if (!object) return text.startsWith("{") ? "is not valid JSON" : "is not a JSON object";
  if (repeatedKey && text.split(repeatedKey).length > 2) return `has the key ${repeatedKey} twice`;
  // JSON.stringify escapes a surrogate only if it lacks its pair.
  const isHalf = /\\ud/i.test(text) && /(?<!\\)\\ud[89a-f]/.test(JSON.stringify(object));
  return isHalf ? "has half of a Unicode surrogate pair" : undefined;
}
