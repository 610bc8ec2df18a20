// Whether the range of time that a table declares misses a bound that the filters state.
import type { Expression } from "../../sql/syntax.ts";
import type { TableNode } from "../model/model.ts";
import type { Availability } from "../model/spec.ts";
import type { Selection } from "./candidate.ts";

const DAY_MS = 86_400_000;
/** How far inside a strict comparison's constant the first value that it admits lies. */
const inward: Readonly<Record<string, number>> = { "<": -1, ">": 1 };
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

export function missedBound(
  { node, places, filters }: Selection,
  availability: Availability | undefined,
): string | undefined {
  if (!availability) return undefined;
  const [[least], [greatest]] = [availability.min_temporal_partition, availability.max_temporal_partition];
  const partition = partitionOf(node, availability);
  for (const { name, expression, operands } of filters) {
    if (expression.kind !== "call" || !comparisons.has(expression.name)) continue;
    const side = expression.args.findIndex((arg) => {
      const place = places.get(operands.get(arg)?.name ?? "");
      return place?.step.id === 0 && place.column.name.toLowerCase() === partition;
    });
    for (const constant of side < 0 ? [] : expression.args.flatMap((arg) => constantOf(arg) ?? [])) {
      const value = ordinal(constant);
      const bound = Number.isInteger(value)
        ? value + (inward[expression.name] ?? 0) * (side === 0 ? 1 : -1)
        : Math.floor(value);
      if ((least && bound < Math.floor(ordinal(least))) || (greatest && bound > ordinal(greatest)))
        return `it holds ${partition} from ${least ?? "the start"} to ${greatest ?? "now"}, which misses ${name}`;
    }
  }
  return undefined;
}
