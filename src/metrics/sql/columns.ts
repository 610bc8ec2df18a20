// The names of a result's columns.
import { groupBy } from "../../base/collections.ts";
import type { Metric } from "../model/model.ts";
import { plainAttribute, type Term } from "../request.ts";

function segmentsOf(key: Term): string[] {
  const attribute = plainAttribute(key);
  if (!attribute) return ["value"];
  const { node, column, grain, roles } = attribute;
  return [...node.name.split("."), [column.name, grain, roles.split("->").at(-1)].filter(Boolean).join("_")];
}

/** Each name's last segment. Names that clash take earlier segments too, and at last a number. */
export function outputNames(keys: readonly Term[], metrics: readonly Metric[]): string[] {
  const columns = [...keys.map(segmentsOf), ...metrics.map(({ name }) => name.split("."))].map((segments) => ({
    segments,
    used: 1,
  }));
  const nameOf = ({ segments, used }: (typeof columns)[number]): string => segments.slice(-used).join("_");
  const clashes = (): (typeof columns)[] =>
    [...groupBy(columns, (each) => nameOf(each).toLowerCase()).values()].filter(({ length }) => length > 1);
  for (;;) {
    const growing = clashes()
      .flat()
      .filter(({ segments, used }) => used < segments.length);
    if (growing.length === 0) break;
    for (const column of growing) column.used += 1;
  }
  const taken = new Set<string>();
  return columns.map((column) => {
    let name = nameOf(column);
    for (let attempt = 1; taken.has(name.toLowerCase()); attempt++) name = `${nameOf(column)}_${attempt}`;
    taken.add(name.toLowerCase());
    return name;
  });
}
