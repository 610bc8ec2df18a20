// Rows as elasticsearch-sql gives them: in an envelope of hits, or as CSV. The engine writes each row's text.
import { groupBy } from "../../base/collections.ts";
import { printQuery } from "../../engines/duckdb/print-plan.ts";
import type { NamedColumn } from "../../plan/bind/scope.ts";
import { type Column, call, callWith, type Expr, text } from "../../plan/expr.ts";
import { JSON_TEXT } from "../../plan/functions/cast.ts";
import { primitive } from "../../plan/functions/entry.ts";
import { coalesce } from "../../plan/functions/logic.ts";
import { computed, project, SINGLE_ROW } from "../../plan/plan.ts";
import { UTC } from "../../plan/time.ts";
import { VARCHAR } from "../../plan/types.ts";
import { CSV_FIELD, JOIN_PIECES, jsonPieces, plainText } from "../encode.ts";
import type { Rows } from "../outcome.ts";
import type { BoundSearch } from "./statement.ts";

export interface CsvOptions {
  readonly separator: string;
  readonly newLine: string;
  readonly showHeader: boolean;
  readonly quote: boolean;
  readonly _id: boolean;
  readonly _score: boolean;
}

const style = { zone: UTC, timesAsMillis: false, stringifyArrays: false };
const ROW_NUMBER = primitive("row_number", VARCHAR, "CAST(row_number() OVER () AS VARCHAR)");
const NEW_LINE = 10;

const idOf = ({ id }: BoundSearch): Expr => id ?? call(ROW_NUMBER);

function rowTexts({ session, plan, isSmall }: Rows, pieces: readonly Expr[]): AsyncGenerator<Buffer> {
  const row = computed("row", callWith(JOIN_PIECES, pieces));
  return session.streamText(printQuery(project(plan, [row]), [row.column]), isSmall);
}

function valuePieces(column: Column, { json }: BoundSearch): Expr[] {
  if (json.has(column)) return [coalesce(column, text("null"))];
  return column.type.kind === "multi" ? [coalesce(call(JSON_TEXT, column), text("null"))] : jsonPieces(column, style);
}

/** In a plain SELECT a field with a dotted name is inside its objects again, unless one of those is selected too. */
function objectPieces(columns: readonly NamedColumn[], search: BoundSearch): Expr[] {
  const names = new Set(columns.map(({ name }) => name));
  const keyOf = ({ name, column }: NamedColumn): string => {
    const [head = name] = name.split(".");
    return search.isPlain && /^[\p{L}\p{N}_@.-]+$/u.test(name) && column.name.endsWith(name) && !names.has(head)
      ? head
      : name;
  };
  const members = [...groupBy(columns, keyOf)].flatMap(([key, group], place) => {
    const own = group.find(({ name }) => name === key);
    const inner = group.map(({ name, column }) => ({ name: name.slice(key.length + 1), column }));
    return [
      text(`${place > 0 ? "," : ""}${JSON.stringify(key)}:`),
      ...(own ? valuePieces(own.column, search) : objectPieces(inner, search)),
    ];
  });
  return [text("{"), ...members, text("}")];
}

/** The totals come last, so a reply that breaks off is never whole JSON. */
export async function* encodeHits(rows: Rows, search: BoundSearch, ending: () => object): AsyncGenerator<Buffer> {
  const pieces = [text(',\n{"_id":'), call(JSON_TEXT, idOf(search)), text(',"_score":1.0,"_source":')];
  yield Buffer.from('{"hits":{"hits":[');
  let count = 0;
  for await (const bytes of rowTexts(rows, [...pieces, ...objectPieces(search.columns, search), text("}")])) {
    yield count === 0 ? bytes.subarray(1) : bytes;
    for (let at = bytes.indexOf(NEW_LINE); at >= 0; at = bytes.indexOf(NEW_LINE, at + 1)) count += 1;
  }
  yield Buffer.from(
    `],"total":{"value":${count},"relation":"eq"},"max_score":1.0},${JSON.stringify(ending()).slice(1)}\n`,
  );
}

const QUOTED = primitive("quoted", VARCHAR, `('"' || replace($0, '"', '""') || '"')`);
const QUOTED_IF_SPLIT = primitive("quoted_if_split", VARCHAR, "if(contains($0, $2) OR contains($0, $3), $1, $4)");

/** A value that would break its row apart is quoted whatever the options say. */
export async function* encodeCsv(rows: Rows, search: BoundSearch, options: CsvOptions): AsyncGenerator<Buffer> {
  const { separator, newLine, showHeader, quote, _id, _score } = options;
  const fields = [
    ...search.columns.map(({ name, column }) => ({ name, value: plainText(column, style) })),
    ...(_id ? [{ name: "_id", value: idOf(search) }] : []),
    ...(_score ? [{ name: "_score", value: text("1.0") }] : []),
  ];
  const cell = (value: Expr): Expr =>
    quote
      ? call(QUOTED, value)
      : call(QUOTED_IF_SPLIT, value, call(QUOTED, value), text(separator), text(newLine), call(CSV_FIELD, value));
  const line = (values: readonly Expr[]): Expr[] =>
    values.flatMap((value, place) => [text(place > 0 ? separator : newLine), cell(value)]);
  let skipped = Buffer.byteLength(newLine);
  const header = showHeader
    ? [rowTexts({ ...rows, plan: SINGLE_ROW }, line(fields.map(({ name }) => text(name))))]
    : [];
  for (const lines of [...header, rowTexts(rows, line(fields.map(({ value }) => value)))]) {
    for await (const bytes of lines) {
      yield bytes.subarray(skipped);
      skipped = 0;
    }
  }
}
