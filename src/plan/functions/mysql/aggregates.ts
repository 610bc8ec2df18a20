import { integer, nullOf } from "../../expr.ts";
import { BIGINT, DOUBLE } from "../../types.ts";
import { aggregator, COUNT } from "../aggregates.ts";
import { checkedShare, type FunctionEntry, typeOfFirst } from "../entry.ts";
import { when } from "../logic.ts";
import { ordersAlike } from "../spark.ts";

function byExtreme(names: string, duckdb: string, which: string): FunctionEntry {
  const fn = aggregator(duckdb, typeOfFirst, {
    spark: (call, apply) => (ordersAlike({ args: call.args.slice(1) }) ? apply(`${names}($0, ?)`, "$1") : undefined),
    duplicateSafe: true,
  });
  return {
    names,
    kind: "aggregate",
    params: ["value: value", "by: value"],
    doc: `The value, even if it is NULL, of a row with the ${which} \`by\`.`,
    bind: (context, value, by) => context.aggregate(fn, value, by),
  };
}

const PERCENTILE = aggregator("quantile_cont", DOUBLE, { spark: "percentile(?, $1)" });

export const mysqlAggregates: readonly FunctionEntry[] = [
  byExtreme("MIN_BY", "arg_min_null", "least"),
  byExtreme("MAX_BY", "arg_max_null", "greatest"),
  {
    names: "COUNT_IF",
    kind: "aggregate",
    params: ["condition: boolean"],
    doc: "The rows for which it is true.",
    bind: (context, condition) => context.aggregate(COUNT, when(condition, integer(1), nullOf(BIGINT))),
  },
  {
    names: "PERCENTILE_CONT, PERCENTILE_APPROX",
    kind: "aggregate",
    params: ["x: double", "share: const double"],
    doc: "The exact quantile, interpolated between the two nearest values.",
    bind: (context, value, share) => context.aggregate(PERCENTILE, value, checkedShare(share)),
  },
];
