// JSON files: an object on each line, one array of objects, or objects of several lines each.
import { type TextSource, textField } from "../../plan/relation.ts";
import { type SqlType, VARCHAR } from "../../plan/types.ts";
import { converted, fromJsonText } from "./convert.ts";
import { type JsonRecord, recordsByBrace, recordsByLine } from "./json-records.ts";
import { badInput, excerpt, type InputColumn, type OpenedFile } from "./opened-file.ts";
import type { TextFile } from "./text-file.ts";

type JsonSource = TextSource & { kind: "json" };

interface Row {
  readonly line: number;
  readonly object: Readonly<Record<string, unknown>>;
}

const SAMPLED_ROWS = 100;
/** Strings match too, so that their content does not. */
const NOT_FINITE = /"[^"\\]*(?:\\.[^"\\]*)*"|-?(?:nan|inf(?:inity)?)/gi;
/** The first line leaves its object open, and the second does not begin another. */
const SPANS_LINES = /^\{(?:[ \t\r]*\n|[^\n]*[,[{][ \t\r]*\n(?!\{))/;

const isRaw = ({ kind }: SqlType): boolean => kind === "array" || kind === "json";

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
    const layout = start.startsWith("[") ? "array" : SPANS_LINES.test(start) ? "objects" : "lines";
    return new JsonFile(file, layout, await file.estimateRows(head));
  }

  /** Gives each column the value of the key of its name. */
  opened(columns: readonly InputColumn[]): OpenedFile & { readonly source: JsonSource } {
    const { file, layout, estimatedRows } = this;
    const keys = columns.map(({ name, type }) => ({ name, raw: isRaw(type) }));
    return {
      label: file.label,
      source: { kind: "json", files: [file.path], gzipped: file.gzipped, layout, keys },
      fields: columns.map(({ type }, place) => ({
        name: textField(place),
        type: VARCHAR,
        convert: (value) => (isRaw(type) ? fromJsonText(value, type) : converted(value, type)),
      })),
      estimatedRows,
      placeOf: (row) => this.placeOf(row),
      check: (engineMessage) => this.check(engineMessage),
    };
  }

  /** Catches the slips in a list of columns that would load without complaint. */
  async checkDeclared(columns: readonly InputColumn[]): Promise<void> {
    const names = columns.map(({ name }) => name);
    await this.checkNotWrapped(names, "declare that key as a column");
    await this.checkSpelling(names);
    await this.checkNoLists(columns.filter(({ type }) => type.kind === "varchar").map(({ name }) => name));
  }

  /** Refuses a name that no row has, if a row has it in another letter case. */
  private async checkSpelling(names: readonly string[]): Promise<void> {
    const sampled = new Set((await this.firstRows()).flatMap(({ object }) => Object.keys(object)));
    const unseen = new Set(names.filter((name) => !sampled.has(name)));
    if (unseen.size === 0) return;
    const folded = (name: string): string => name.trim().toLowerCase();
    const declared = new Set(names);
    const wanted = new Set([...unseen].map(folded));
    const undeclared = new Map<string, string>();
    const pattern = new RegExp(`:(?<=${keyPattern([...unseen].map((name) => name.trim()))})`, "i");
    for await (const { object } of this.rowsMatching(pattern, ":")) {
      for (const key of Object.keys(object)) {
        unseen.delete(key);
        if (!declared.has(key) && wanted.has(folded(key))) undeclared.set(folded(key), key);
      }
      if (unseen.size === 0) return;
    }
    for (const name of unseen) {
      const near = undeclared.get(folded(name));
      if (near === undefined) continue;
      throw badInput(
        this.file.label,
        undefined,
        `it has the key '${near}', and not '${name}'; names must match exactly`,
      );
    }
  }

  /** The engine reads a list as its JSON text, and telling that from a string there would double the time of reading. */
  private async checkNoLists(names: readonly string[]): Promise<void> {
    if (names.length === 0) return;
    const pattern = new RegExp(String.raw`\[(?<=${keyPattern(names)}\s*\[)`);
    for await (const { line, object } of this.rowsMatching(pattern, "[")) {
      const name = names.find((each) => Array.isArray(object[each]));
      if (name === undefined) continue;
      const fault = `'${name}' holds a list; declare it VARCHAR ARRAY, and use ARRAY_TO_MV for multi-value text`;
      throw badInput(this.file.label, `line ${line}`, fault);
    }
  }

  /** Most files have no match, and are never split into rows. */
  private async *rowsMatching(pattern: RegExp, needed: string): AsyncGenerator<Row> {
    if (!(await this.file.contains(pattern, needed))) return;
    for await (const records of this.records()) yield* records.filter(({ text }) => pattern.test(text)).map(rowOf);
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

  async firstRows(): Promise<Row[]> {
    const rows: Row[] = [];
    for await (const records of this.records()) {
      rows.push(...records.slice(0, SAMPLED_ROWS - rows.length).map(rowOf));
      if (rows.length >= SAMPLED_ROWS) break;
    }
    return rows;
  }

  /** Every row as it is written. Throws at the first that is not a JSON object. */
  async *checkedRows(): AsyncGenerator<{ readonly text: string; readonly keys: readonly string[] }> {
    for await (const records of this.records()) {
      for (const record of records) {
        const keys = Object.keys(rowOf(record).object);
        const fault = keys.length === 0 && faultOf(record.text, undefined);
        if (fault) throw badInput(this.file.label, `line ${record.line}`, `${excerpt(record.text)} ${fault}`);
        yield { text: record.text, keys };
      }
    }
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

/** Matches a key and its colon, at any depth, if it is one of `names` or has an escape that could make it one. */
function keyPattern(names: readonly string[]): string {
  const written = names.map((name) =>
    JSON.stringify(name)
      .slice(1, -1)
      .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"),
  );
  return String.raw`(?:" *(?:${written.join("|")}) *|\\[u/][^"]*)"\s*:`;
}

function rowOf({ line, text }: JsonRecord): Row {
  // Whether a row is bad is for the engine to say. It takes NaN and Infinity, which JSON.parse does not.
  return {
    line,
    object:
      parseObject(text) ??
      parseObject(text.replace(NOT_FINITE, (found) => (found.startsWith('"') ? found : "0.5"))) ??
      {},
  };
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
