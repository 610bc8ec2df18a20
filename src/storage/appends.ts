// Which rows were appended to a table after some version. Merges keep that answerable for whoever will ask.
import type { Change } from "./catalog.ts";
import type { Segment, Table } from "./table.ts";

/** The versions that first brought its rows. */
export function broughtBy({ added, merges }: Segment): NonNullable<Segment["merges"]> {
  return merges ?? { first: added, last: added };
}

/** Whether a change leaves every old row as it was. */
export function onlyAppends({ before, after, removed, deletes }: Change): boolean {
  if (!before || !after || removed?.length || deletes?.size) return false;
  const shapeOf = ({ schema, name, columns, view }: typeof after): string =>
    JSON.stringify([schema, name, columns, view]);
  return shapeOf(before) === shapeOf(after);
}

/** Undefined if the table has changed in another way too, or if a merge has mixed those rows with older ones. */
export function appendedAfter(table: Table, version: number): Segment[] | undefined {
  if ((table.appendsSince ?? table.version) > version || table.version < version) return undefined;
  const newer = table.segments.filter((segment) => broughtBy(segment).last > version);
  return newer.every((segment) => broughtBy(segment).first > version) ? newer : undefined;
}
