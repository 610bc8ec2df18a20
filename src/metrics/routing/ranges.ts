// Whether the range of time that a table declares misses a bound that the filters state.
import { groupBy } from "../../base/collections.ts";
import { present } from "../../base/errors.ts";
import { isInteger } from "../../plan/types.ts";
import type { Expression } from "../../sql/syntax.ts";
import type { TableNode } from "../model/model.ts";
import type { Availability } from "../model/spec.ts";
import type { Selection } from "./candidate.ts";
import type { Place } from "./paths.ts";

const DAY_MS = 86_400_000;
/** How far inside a strict comparison's constant the first value that it admits lies. */
const inward: Readonly<Record<string, number>> = { "<": -1, ">": 1 };
const mirrored: Readonly<Record<string, string>> = { "<": ">", "<=": ">=", ">": "<", ">=": "<=" };
const comparisons = new Set(["=", "<", "<=", ">", ">=", "BETWEEN", "IN"]);

/** Dates count in days, however they are spelt. */
function ordinal(written: string): number {
  const [, year, month, day, time = ""] = /^(\d{4})-?(\d\d)-?(\d\d)([ T].*)?$/.exec(written) ?? [];
  if (!year) return Number(written);
  return Date.UTC(Number(year), Number(month) - 1, Number(day)) / DAY_MS + (/[1-9]/.test(time) ? 0.5 : 0);
}

function constantOf(part: Expression): string | undefined {
  return part.kind === "cast"
    ? constantOf(part.value)
    : part.kind === "literal" && part.form !== "null"
      ? part.text
      : undefined;
}

function partitionOf({ spec }: TableNode, { temporal_partitions: [named] }: Availability): string | undefined {
  return (named ?? spec.columns.find(({ partition }) => partition?.type === "temporal")?.name)?.toLowerCase();
}

interface Bound {
  readonly filter: string;
  /** The first or last value that the filter admits. */
  readonly value: number;
  readonly isLower: boolean;
  readonly isUpper: boolean;
}

function boundsOn(isPartition: (place: Place) => boolean, { places, filters }: Selection): Bound[] {
  return filters.flatMap(({ name: filter, expression, operands }) => {
    if (expression.kind !== "call" || !comparisons.has(expression.name)) return [];
    const { name, args } = expression;
    const placeOf = (arg: Expression): Place | undefined => places.get(operands.get(arg)?.name ?? "");
    const side = args.findIndex((arg, at) => {
      const place = at === 0 || args.length === 2 ? placeOf(arg) : undefined;
      return place !== undefined && isPartition(place);
    });
    const constants = args.flatMap((arg) => constantOf(arg) ?? []);
    if (side < 0 || constants.length < args.length - 1) return [];
    const operator = side === 0 ? name : (mirrored[name] ?? name);
    const { grain, column } = present(placeOf(present(args[side])));
    // A month that starts within a range may end outside it.
    const isExact = !grain;
    // A time that is later than a day's start may still be on that day.
    const step =
      operator === ">" && isExact && column.type.kind !== "date" && !isInteger(column.type) ? 0 : inward[operator];
    return constants.map(ordinal).map((value, at) => ({
      filter,
      value: Number.isInteger(value) ? value + (step ?? 0) : Math.floor(value),
      isLower: operator === "BETWEEN" ? at === 0 : !operator.startsWith("<"),
      isUpper: isExact && (operator === "BETWEEN" ? at === 1 : !operator.startsWith(">")),
    }));
  });
}

/** The tests for a value that lies before the range, and after it. */
function edgesOf({
  min_temporal_partition: [least],
  max_temporal_partition: [greatest],
}: Availability): Record<"isBefore" | "isAfter", (value: number) => boolean> & { text: string } {
  return {
    isBefore: (value) => least !== undefined && !(value >= Math.floor(ordinal(least))),
    isAfter: (value) => greatest !== undefined && !(Math.floor(value) <= ordinal(greatest)),
    text: `from ${least ?? "the start"} to ${greatest ?? "now"}`,
  };
}

export function hasRange(availability: Availability | undefined): availability is Availability {
  return Boolean(availability?.min_temporal_partition.length || availability?.max_temporal_partition.length);
}

/** For a source, which is trusted unless a filter asks for more than it has. */
export function missedBound(selection: Selection, availability: Availability | undefined): string | undefined {
  if (!hasRange(availability)) return undefined;
  const partition = partitionOf(selection.node, availability);
  const { isBefore, isAfter, text } = edgesOf(availability);
  const bounds = boundsOn(({ step, column }) => step.id === 0 && column.name.toLowerCase() === partition, selection);
  const missed = bounds.find(({ value }) => !Number.isNaN(value) && (isBefore(value) || isAfter(value)));
  return missed && `it holds ${partition} ${text}, which misses ${missed.filter}`;
}

/** For a pre-aggregation: at each end, the source's own `extent` or else the filters must stay within its range. */
export function missedRows(
  selection: Selection,
  availability: Availability,
  partition: Place,
  extent: readonly unknown[],
): string | undefined {
  const { isBefore, isAfter, text } = edgesOf(availability);
  const bounds = boundsOn(({ step, column }) => step === partition.step && column === partition.column, selection);
  const staysWithin = (end: unknown, isOutside: (value: number) => boolean, limits: readonly Bound[]): boolean =>
    end === null ||
    !isOutside(ordinal(String(end))) ||
    [...groupBy(limits, ({ filter }) => filter).values()].some((own) => own.every(({ value }) => !isOutside(value)));
  const isCovered =
    staysWithin(
      extent[0],
      isBefore,
      bounds.filter(({ isLower }) => isLower),
    ) &&
    staysWithin(
      extent[1],
      isAfter,
      bounds.filter(({ isUpper }) => isUpper),
    );
  return isCovered ? undefined : `it holds only ${partition.column.name} ${text}, and the request reads more`;
}
