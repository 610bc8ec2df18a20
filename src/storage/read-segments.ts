// Segments as a lowered plan: their fields as the table's columns, less the rows that delete files name.
import { groupBy } from "../base/collections.ts";
import { type Column, call, callWith, type Expr, integer, newColumn, nullOf, text } from "../plan/expr.ts";
import { WIDEN } from "../plan/functions/cast.ts";
import { primitive } from "../plan/functions/entry.ts";
import { evolved } from "../plan/functions/evolve.ts";
import { equal } from "../plan/functions/logic.ts";
import { type Branch, computed, join, type Plan, project, type Read, unionAll } from "../plan/plan.ts";
import { parquetFields } from "../plan/relation.ts";
import { BIGINT, typeName } from "../plan/types.ts";
import type { ObjectStore } from "./object-store.ts";
import type { Segment, StoredColumn } from "./table.ts";

export const POSITION_FIELD = "position";

/** A column of the table, or where the row is stored: its segment's id, or its position in that segment. */
export interface Wanted {
  readonly column: Column;
  readonly value: StoredColumn | "segment" | "position";
}

export function readSegments(
  store: Pick<ObjectStore, "path">,
  segments: readonly Segment[],
  wanted: readonly Wanted[],
): Plan {
  // Segments that hold the wanted columns alike are one read. One with delete files stands alone.
  const layoutOf = ({ id, fields, deletes }: Segment): string | number =>
    deletes.length > 0
      ? id
      : wanted
          .map(({ value }) => (typeof value === "string" ? undefined : fields[value.id]))
          .map((field) => field && `${field.name} ${typeName(field.type)}`)
          .join();
  const branches = [...groupBy(segments, layoutOf).values()].map((alike) => readAlike(store, alike, wanted));
  return unionAll(
    wanted.map(({ column }) => column),
    branches,
  );
}

/** Live rows, by their segment's id and their position in it. */
export interface Places {
  readonly plan: Plan;
  readonly segment: Column;
  readonly position: Column;
}

export function readPlaces(store: ObjectStore, segments: readonly Segment[], wanted: readonly Wanted[]): Places {
  const [segment, position] = [newColumn("segment", BIGINT), newColumn("position", BIGINT)];
  const all: Wanted[] = [...wanted, { column: segment, value: "segment" }, { column: position, value: "position" }];
  return { plan: readSegments(store, segments, all), segment, position };
}

function readAlike(store: Pick<ObjectStore, "path">, segments: readonly Segment[], wanted: readonly Wanted[]): Branch {
  const first = segments[0] as Segment;
  const fields = new Map<string, Column>();
  const read = (name: string, type = BIGINT): Column => {
    if (!fields.has(name)) fields.set(name, newColumn(name, type));
    return fields.get(name) as Column;
  };
  const exprFor = ({ column, value }: Wanted): Expr => {
    if (value === "position") return read(parquetFields.position);
    if (value === "segment")
      return segments.length > 1 ? segmentId(segments, read(parquetFields.fileIndex)) : integer(first.id);
    const field = first.fields[value.id];
    if (field) return evolved(read(field.name, field.type), column.type);
    return value.fill === undefined ? nullOf(column.type) : callWith(WIDEN, [text(value.fill)], column.type);
  };
  const items = wanted.map((each) => computed(each.column.name, exprFor(each)));
  const position = first.deletes.length > 0 ? read(parquetFields.position) : undefined;
  const pathsOf = (files: readonly { key: string }[]): string[] => files.map(({ key }) => store.path(key));
  let rows = readFiles(
    pathsOf(segments),
    [...fields].map(([field, column]) => ({ field, column })),
  );
  if (position) {
    const deleted = newColumn("deleted", BIGINT);
    rows = join(
      "anti",
      rows,
      readFiles(pathsOf(first.deletes), [{ field: POSITION_FIELD, column: deleted }]),
      equal(position, deleted),
    );
  }
  return { input: project(rows, items), columns: items.map(({ column }) => column) };
}

function segmentId(segments: readonly Segment[], fileIndex: Column): Expr {
  return call(
    primitive("segment_id", BIGINT, `([${segments.map(({ id }) => id).join()}]::BIGINT[])[$0::BIGINT + 1]`),
    fileIndex,
  );
}

export function readFiles(files: readonly string[], columns: Read["columns"]): Plan {
  return { kind: "read", source: { kind: "parquet", files }, columns };
}
