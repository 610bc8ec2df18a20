// The aggregators that the binder and the rules build on.
import type { Expr } from "../expr.ts";
import type { Aggregator } from "../plan.ts";
import {
  arrayOf,
  BIGINT,
  DOUBLE,
  decimal,
  isFloating,
  LARGEINT,
  MAX_DECIMAL_PRECISION,
  type SqlType,
  VARCHAR,
} from "../types.ts";
import { typeOfFirst } from "./entry.ts";

export function aggregator(
  duckdb: string,
  returns: Aggregator["returns"],
  facts: Partial<Aggregator> = {},
): Aggregator {
  return { name: duckdb, duckdb, returns, ...facts };
}

/** Sums are wider than their argument, so that a partial sum cannot overflow where the whole would not. */
function sumType({ type }: Expr): SqlType {
  if (type.kind === "decimal") return decimal(MAX_DECIMAL_PRECISION, type.scale);
  return isFloating(type) ? DOUBLE : LARGEINT;
}

/** With no argument it counts rows. */
export const COUNT: Aggregator = aggregator("count", BIGINT, { merge: "sum" });
export const SUM: Aggregator = aggregator("sum", sumType, { merge: "itself" });
export const MIN: Aggregator = aggregator("min", typeOfFirst, { merge: "itself", duplicateSafe: true });
export const MAX: Aggregator = aggregator("max", typeOfFirst, { merge: "itself", duplicateSafe: true });
export const ANY_VALUE: Aggregator = aggregator("any_value", typeOfFirst, { merge: "itself", duplicateSafe: true });
export const GROUPING: Aggregator = aggregator("grouping", BIGINT);
export const ROW_NUMBER: Aggregator = aggregator("row_number", BIGINT);
export const ARRAY_AGG: Aggregator = aggregator("list", (value) => arrayOf(value.type));
export const STRING_AGG: Aggregator = aggregator("string_agg", VARCHAR);
