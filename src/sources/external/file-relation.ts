// Opened files as the rows of one relation.
import { groupBy, sumOf } from "../../base/collections.ts";
import { type Column, newColumn, text } from "../../plan/expr.ts";
import { failure, when } from "../../plan/functions/logic.ts";
import { computed, type Plan, type Project, project, type Read, type ScanColumn, unionAll } from "../../plan/plan.ts";
import { parquetFields, type Relation } from "../../plan/relation.ts";
import { BIGINT } from "../../plan/types.ts";
import { BAD_ROW, type Field, type InputColumn, type OpenedFile } from "./opened-file.ts";

/** `files` is empty until the input has been fetched. */
export function fileRelation(columns: readonly InputColumn[], files: () => readonly OpenedFile[]): Relation {
  return {
    name: "EXTERN",
    columns,
    get estimatedRows(): number {
      return sumOf(files(), (file) => file.estimatedRows);
    },
    read(wanted: readonly ScanColumn[]): Plan {
      // Files that are laid out alike are one scan.
      const layouts = groupBy(files(), ({ source, fields }) => JSON.stringify([{ ...source, files: [] }, fields]));
      const branches = [...layouts.values()].map((alike) => {
        const first = alike[0] as OpenedFile;
        const source = { ...first.source, files: alike.flatMap((file) => file.source.files) };
        const input = convertedRows(readFields({ ...first, source }, wanted), columns);
        return { input, columns: input.items.map(({ column }) => column) };
      });
      return unionAll(
        wanted.map(({ column }) => column),
        branches,
      );
    },
  };
}

/** Some of an input's columns as a file holds them. */
interface FieldRows {
  readonly read: Read;
  readonly fields: readonly { readonly index: number; readonly field: Field; readonly stored: Column }[];
}

export function readFields({ source, fields }: OpenedFile, wanted: readonly { index: number }[]): FieldRows {
  const found = wanted.map(({ index }) => {
    const field = fields[index] as Field;
    return { index, field, stored: newColumn(field.name, field.type) };
  });
  const columns = found.map(({ stored }) => ({ column: stored, field: stored.name }));
  return { read: { kind: "read", source, columns }, fields: found };
}

/** Adds each row's number in its file, from 0. */
export function numbered({ read, fields }: FieldRows): FieldRows & { readonly position: Column } {
  const position = newColumn("position", BIGINT);
  const source = read.source.kind === "json" || read.source.kind === "delimited" ? { numbered: true } : {};
  const columns = [...read.columns, { column: position, field: parquetFields.position }];
  return { read: { ...read, source: { ...read.source, ...source }, columns }, fields, position };
}

/** A value that does not convert fails the query, with `badValueMessage`. */
export function convertedRows({ read, fields }: FieldRows, columns: readonly InputColumn[]): Project {
  const items = fields.map(({ index, field, stored }) => {
    const column = columns[index] as InputColumn;
    const { value, isBad } = field.convert(stored);
    const refusal = failure(BAD_ROW, text(badValueMessage(column)), value.type);
    return computed(column.name, isBad ? when(isBad, refusal, value) : value);
  });
  return project(read, items);
}

export function badValueMessage({ name }: InputColumn): string {
  return `A value does not fit the column '${name}'`;
}
