// JSON files: an object on each line, or one array of objects.
import { textField } from "../../plan/relation.ts";
import { VARCHAR } from "../../plan/types.ts";
import { converted, jsonElements } from "./convert.ts";
import type { InputColumn, OpenedFile } from "./opened-file.ts";
import type { TextFile } from "./text-file.ts";

export async function openJson(given: TextFile, columns: readonly InputColumn[]): Promise<OpenedFile> {
  const head = await given.textHead();
  // The engine's reader refuses a byte-order mark.
  const file = head.startsWith("\ufeff") ? await given.decoded("utf-8") : given;
  const isArray = head.trimStart().startsWith("[");
  const keys = columns.map(({ name, type }) => ({ name, raw: type.kind === "array" }));
  return {
    label: file.label,
    source: { kind: "json", files: [file.path], gzipped: file.gzipped, isArray, keys },
    fields: columns.map((_, place) => ({ name: textField(place), type: VARCHAR })),
    estimatedRows: await file.estimateRows(head),
    convert: (value, { type }) => converted(type.kind === "array" ? jsonElements(value) : value, type),
    placeOf: async (row) => `row ${row + 1}`,
    check: async () => {},
  };
}
