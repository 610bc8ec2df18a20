// Splits a JSON file into its rows without parsing them, and knows the line of each.
import { isUtf8 } from "node:buffer";
import { limits } from "../../base/limits.ts";
import { badInput, excerpt } from "./opened-file.ts";
import type { TextFile } from "./text-file.ts";

export interface JsonRecord {
  readonly line: number;
  readonly text: string;
}

export async function* recordsByLine(file: TextFile): AsyncGenerator<JsonRecord[]> {
  let line = 0;
  for await (const lines of file.lines()) {
    yield lines.map((text) => ({ line: ++line, text: text.trim() })).filter(({ text }) => text !== "");
  }
}

/** For objects that follow each other, in an array or not, whatever the lines. */
export async function* recordsByBrace(file: TextFile, inArray: boolean): AsyncGenerator<JsonRecord[]> {
  let [line, depth, inString, isEscaped] = [1, 0, false, false];
  let open = { line, bytes: "" };
  let expected = inArray ? "[" : "{";
  const follows: Record<string, string> = inArray ? { "[": "{]", "}": ",]", ",": "{", "]": "" } : { "}": "{" };
  for await (const chunk of file.bytes()) {
    // One character for each byte: JSON's punctuation is ASCII.
    const bytes = chunk.toString("latin1");
    const records: JsonRecord[] = [];
    let start = 0;
    for (let at = 0; at < bytes.length; at += 1) {
      const symbol = bytes[at] as string;
      if (symbol === "\n") line += 1;
      if (inString) {
        inString = isEscaped || symbol !== '"';
        isEscaped = !isEscaped && symbol === "\\";
      } else if (depth > 0) {
        inString = symbol === '"';
        depth += symbol === "{" ? 1 : symbol === "}" ? -1 : 0;
        if (depth > 0) continue;
        const record = Buffer.from(open.bytes + bytes.slice(start, at + 1), "latin1");
        if (!isUtf8(record)) throw file.notUtf8(open.line, record.toString());
        records.push({ line: open.line, text: record.toString() });
        expected = follows[symbol] as string;
      } else if (symbol > " ") {
        if (!expected.includes(symbol)) {
          yield records;
          const found = excerpt(chunk.toString("utf8", at, at + 40));
          const wanted = [...expected].map((each) => `'${each}'`).join(" or ") || "the end of the file";
          throw badInput(file.label, `line ${line}`, `expected ${wanted} at ${found}; each row must be a JSON object`);
        }
        if (symbol === "{") [open, start, depth] = [{ line, bytes: "" }, at, 1];
        else expected = follows[symbol] as string;
      }
    }
    if (depth > 0) open.bytes += bytes.slice(start);
    yield records;
    if (open.bytes.length > limits.inputRowBytes) throw file.tooLong(open.line);
  }
  if (depth > 0) throw badInput(file.label, `line ${open.line}`, `the object ${excerpt(open.bytes)} never ends`);
  if (inArray && expected !== "") throw badInput(file.label, `line ${line}`, "the array of rows never ends");
}
