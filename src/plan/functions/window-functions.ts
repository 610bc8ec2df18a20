// Functions that need an OVER clause. Every aggregate takes one too.
import { invalidInput } from "../../base/errors.ts";
import { type Expr, integer } from "../expr.ts";
import type { Aggregator } from "../plan.ts";
import { BIGINT, DOUBLE } from "../types.ts";
import { aggregator, ROW_NUMBER } from "./aggregates.ts";
import { unify } from "./coerce.ts";
import { type FunctionEntry, numberOf, type Parameter, typeOfFirst } from "./entry.ts";

export const DENSE_RANK: Aggregator = aggregator("dense_rank", BIGINT, { spark: "dense_rank()" });
const NTILE = aggregator("ntile", BIGINT, { spark: "ntile(int(least($0, 2147483647)))" });

function plain(fn: Aggregator, params: readonly Parameter[], doc: string): FunctionEntry {
  return {
    kind: "window",
    names: fn.name.toUpperCase(),
    params,
    doc,
    bind: (context, ...args) => context.aggregate(fn, ...args),
  };
}

function neighbour(names: "LAG" | "LEAD"): FunctionEntry {
  const fn = aggregator(names.toLowerCase(), typeOfFirst, {
    spark: ({ args }, apply) =>
      Math.abs(numberOf(args[1]) ?? Number.NaN) < 2 ** 31
        ? apply(`${names}($0, int($1)${args.length > 2 ? ", $2" : ""})`)
        : undefined,
  });
  return {
    kind: "window",
    names,
    params: ["value: any", "rows?: const integer", "missing?: any"],
    doc: `The value some rows ${names === "LAG" ? "before" : "after"} this one; 1 unless given.`,
    bind(context, value, rows = integer(1), missing?: Expr) {
      const [found = value, ...fallback] = missing ? unify([value, missing], context.zone, context.rules) : [];
      return context.aggregate(fn, found, rows, ...fallback);
    },
  };
}

export const windowFunctions: readonly FunctionEntry[] = [
  plain(ROW_NUMBER, [], "The row's place in its partition, from 1."),
  plain(aggregator("rank", BIGINT, { spark: "rank()" }), [], "Rank, with gaps after ties."),
  plain(DENSE_RANK, [], "Rank, without gaps."),
  plain(aggregator("percent_rank", DOUBLE, { spark: "percent_rank()" }), [], "(rank - 1) / (rows - 1)."),
  plain(
    aggregator("cume_dist", DOUBLE, { spark: "cume_dist()" }),
    [],
    "The share of rows up to this one and its ties.",
  ),
  {
    kind: "window",
    names: "NTILE",
    params: ["tiles: const integer"],
    doc: "Which of `tiles` equal parts the row is in.",
    bind(context, tiles) {
      if ((numberOf(tiles) ?? 0) < 1) throw invalidInput("NTILE needs at least one tile");
      return context.aggregate(NTILE, tiles);
    },
  },
  neighbour("LAG"),
  neighbour("LEAD"),
  plain(
    aggregator("first_value", typeOfFirst, { spark: "first_value(?)" }),
    ["value: any"],
    "The value in the frame's first row.",
  ),
  plain(
    aggregator("last_value", typeOfFirst, { spark: "last_value(?)" }),
    ["value: any"],
    "The value in the frame's last row.",
  ),
];
