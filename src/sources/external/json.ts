// JSON files: an object on each line, one array of objects, or objects of several lines each.
import { type TextSource, textField } from "../../plan/relation.ts";
import { VARCHAR } from "../../plan/types.ts";
import { converted, jsonElements } from "./convert.ts";
import { type JsonRecord, recordsByBrace, recordsByLine } from "./json-records.ts";
import { badInput, excerpt, type InputColumn, type OpenedFile } from "./opened-file.ts";
import type { TextFile } from "./text-file.ts";

type JsonSource = TextSource & { kind: "json" };

const SAMPLED_ROWS = 100;

export class JsonFile {
  private constructor(
    private readonly file: TextFile,
    private readonly layout: JsonSource["layout"],
    private readonly estimatedRows: number,
  ) {}

  static async open(given: TextFile): Promise<JsonFile> {
    const head = await given.textHead();
    // The engine's reader refuses a byte-order mark.
    const file = head.startsWith("\ufeff") ? await given.decoded("utf-8") : given;
    const start = head.trimStart();
    const layout = start.startsWith("[") ? "array" : /^\{[ \t\r]*\n/.test(start) ? "objects" : "lines";
    return new JsonFile(file, layout, await file.estimateRows(head));
  }

  /** Gives each column the value of the key of its name. */
  opened(columns: readonly InputColumn[]): OpenedFile & { readonly source: JsonSource } {
    const { file, layout, estimatedRows } = this;
    const keys = columns.map(({ name, type }) => ({ name, raw: type.kind === "array" }));
    return {
      label: file.label,
      source: { kind: "json", files: [file.path], gzipped: file.gzipped, layout, keys },
      fields: columns.map(({ type }, place) => ({
        name: textField(place),
        type: VARCHAR,
        convert: (value) => converted(type.kind === "array" ? jsonElements(value) : value, type),
      })),
      estimatedRows,
      placeOf: (row) => this.placeOf(row),
      check: (engineMessage) => this.check(engineMessage),
    };
  }

  /** Catches the slips in a list of columns that would load without complaint, as far as the first rows show them. */
  async checkDeclared(columns: readonly InputColumn[]): Promise<void> {
    const rows = await this.firstRows();
    const present = new Set(rows.flatMap(({ object }) => Object.keys(object)));
    const declared = new Set(columns.map(({ name }) => name));
    await this.checkNotWrapped([...declared], "declare that key as a column");
    const folded = (name: string): string => name.trim().toLowerCase();
    const undeclared = new Map([...present].filter((key) => !declared.has(key)).map((key) => [folded(key), key]));
    for (const { name, type } of columns) {
      const near = present.has(name) ? undefined : undeclared.get(folded(name));
      if (near !== undefined) {
        throw badInput(
          this.file.label,
          undefined,
          `it has the key '${near}', and not '${name}'; names must match exactly`,
        );
      }
      const list = type.kind === "varchar" && rows.find(({ object }) => Array.isArray(object[name]));
      if (!list) continue;
      const fault = `'${name}' holds a list; declare it VARCHAR ARRAY, and use ARRAY_TO_MV for multi-value text`;
      throw badInput(this.file.label, `line ${list.line}`, fault);
    }
  }

  /** Refuses a file such as `{"data": [{...}, {...}]}`, which would be one row, unless one of `wanted` is among its keys. */
  async checkNotWrapped(wanted: readonly string[], remedy: string): Promise<void> {
    const [only, ...others] = await this.firstRows();
    if (!only || others.length > 0 || wanted.some((name) => Object.hasOwn(only.object, name))) return;
    for (const [key, value] of Object.entries(only.object)) {
      if (!Array.isArray(value) || value[0]?.constructor !== Object) continue;
      const fault = `it is one object, with a list of objects under '${key}'. Save that list as the file, or, for one row, ${remedy}`;
      throw badInput(this.file.label, undefined, fault);
    }
  }

  async firstRows(): Promise<{ readonly line: number; readonly object: Readonly<Record<string, unknown>> }[]> {
    const rows = [];
    for await (const records of this.records()) {
      for (const { line, text } of records.slice(0, SAMPLED_ROWS - rows.length)) {
        // Whether a row is bad is for the engine to say: it takes NaN, for one, which JSON.parse does not.
        rows.push({ line, object: parseObject(text) ?? {} });
      }
      if (rows.length >= SAMPLED_ROWS) break;
    }
    return rows;
  }

  private records(): AsyncGenerator<JsonRecord[]> {
    return this.layout === "lines" ? recordsByLine(this.file) : recordsByBrace(this.file, this.layout === "array");
  }

  private async placeOf(row: number): Promise<string> {
    let before = 0;
    for await (const records of this.records()) {
      const record = records[row - before];
      if (record) return this.place(record, row);
      before += records.length;
    }
    return `row ${row + 1}`;
  }

  private place({ line }: JsonRecord, row: number): string {
    return this.layout === "lines" ? `line ${line}` : `line ${line} (row ${row + 1})`;
  }

  private async check(engineMessage: string): Promise<void> {
    // The engine's number is that of the row, or the next one. Rows before it need no parsing.
    const firstSuspect = Number(/ in (?:line|record\/value) (\d+)/.exec(engineMessage)?.[1] ?? 0) - 2;
    const repeatedKey = /has duplicate key (".*")$/m.exec(engineMessage)?.[1];
    let row = 0;
    for await (const records of this.records()) {
      for (const record of records) {
        const fault = row < firstSuspect ? undefined : faultOf(record.text, repeatedKey);
        if (fault) throw badInput(this.file.label, this.place(record, row), `${excerpt(record.text)} ${fault}`);
        row += 1;
      }
    }
  }
}

function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    return text.startsWith("{") ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

function faultOf(text: string, repeatedKey: string | undefined): string | undefined {
  const object = parseObject(text);
  if (!object && /\}\r\{/.test(text)) return "has lines that end in CR alone; save the file with LF or CRLF";
  if (!object) return text.startsWith("{") ? "is not valid JSON" : "is not a JSON object";
  if (repeatedKey && text.split(repeatedKey).length > 2) return `has the key ${repeatedKey} twice`;
  // JSON.stringify escapes a surrogate only if it lacks its pair.
  const isHalf = /\\ud/i.test(text) && /(?<!\\)\\ud[89a-f]/.test(JSON.stringify(object));
  return isHalf ? "has half of a Unicode surrogate pair" : undefined;
}
