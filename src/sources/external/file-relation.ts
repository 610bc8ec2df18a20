// Opened files as the rows of one relation.
import { groupBy, sumOf } from "../../base/collections.ts";
import { type Column, newColumn, nullOf, text } from "../../plan/expr.ts";
import { failure, when } from "../../plan/functions/logic.ts";
import { computed, type Plan, project, type Read, type ScanColumn, unionAll } from "../../plan/plan.ts";
import type { Relation } from "../../plan/relation.ts";
import { BAD_ROW, type InputColumn, type OpenedFile } from "./opened-file.ts";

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
        const { read, values } = readFields({ ...first, source }, wanted);
        const items = wanted.map(({ column, index }, place) => {
          const stored = values[place];
          if (!stored) return computed(column.name, nullOf(column.type));
          const { value, isBad, fault } = first.convert(stored, columns[index] as InputColumn);
          const refusal = failure(BAD_ROW, text(`A value of the column '${column.name}' ${fault}`), column.type);
          return computed(column.name, isBad ? when(isBad, refusal, value) : value);
        });
        return { input: project(read, items), columns: items.map(({ column }) => column) };
      });
      return unionAll(
        wanted.map(({ column }) => column),
        branches,
      );
    },
  };
}

/** The fields behind some columns, as the file holds them. */
export function readFields(
  { source, fields }: OpenedFile,
  wanted: readonly Pick<ScanColumn, "index">[],
): { readonly read: Read; readonly values: readonly (Column | undefined)[] } {
  const values = wanted.map(({ index }) => {
    const field = fields[index];
    return field && newColumn(field.name, field.type);
  });
  const columns = values.flatMap((column) => (column ? [{ column, field: column.name }] : []));
  return { read: { kind: "read", source, columns }, values };
}
