// Aggregate and window functions.
import { invalidInput } from "../../base/errors.ts";
import { call, callWith, type Expr, integer, text } from "../expr.ts";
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
import { DIVIDE } from "./arithmetic.ts";
import { convert, NARROW } from "./cast.ts";
import { unify } from "./coerce.ts";
import { type CallContext, type FunctionEntry, type Parameter, textOf, typeOfFirst } from "./entry.ts";

function aggregator(duckdb: string, returns: Aggregator["returns"], facts: Partial<Aggregator> = {}): Aggregator {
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
const AT_EARLIEST = aggregator("arg_min_null", typeOfFirst, { duplicateSafe: true });
const AT_LATEST = aggregator("arg_max_null", typeOfFirst, { duplicateSafe: true });
const STRING_AGG = aggregator("string_agg", VARCHAR);
const ARRAY_AGG = aggregator("list", (value) => arrayOf(value.type));
const QUANTILE = aggregator("quantile_disc", DOUBLE);

function plain(
  kind: "aggregate" | "window",
  names: string,
  fn: Aggregator,
  params: readonly Parameter[],
  doc: string,
): FunctionEntry {
  return { kind, names, params, doc, bind: (context, ...args) => context.aggregate(fn, ...args) };
}

function statistic(names: string, duckdb: string, doc: string): FunctionEntry {
  return plain("aggregate", names, aggregator(duckdb, DOUBLE), ["x: double"], doc);
}

function bitwise(operation: string, duplicateSafe: boolean): FunctionEntry {
  const fn = aggregator(`bit_${operation.toLowerCase()}`, BIGINT, { merge: "itself", duplicateSafe });
  return plain("aggregate", `BIT_${operation}`, fn, ["x: integer"], `Bitwise ${operation} of the values.`);
}

function byTime(name: string, fn: Aggregator, which: string): FunctionEntry[] {
  const size: Parameter[] = ["maxBytes?: const integer", "multiValue?: const boolean"];
  return [
    {
      kind: "aggregate",
      names: name,
      params: ["value: any", ...size],
      doc: `The value at the ${which} \`__time\`, even if it is NULL. Text is never cut to \`maxBytes\`.`,
      bind: (context, value) => context.aggregate(fn, value, context.timeColumn()),
    },
    {
      kind: "aggregate",
      names: `${name}_BY`,
      params: ["value: any", "time: time", ...size],
      doc: `The value at the ${which} \`time\`.`,
      bind: (context, value, time) => context.aggregate(fn, value, time),
    },
  ];
}

function sum(context: CallContext, value: Expr): Expr {
  return context.aggregate(SUM, isFloating(value.type) ? convert(value, DOUBLE) : value);
}

function neighbour(names: "LAG" | "LEAD"): FunctionEntry {
  const fn = aggregator(names.toLowerCase(), typeOfFirst);
  return {
    kind: "window",
    names,
    params: ["value: any", "rows?: const integer", "missing?: any"],
    doc: `The value some rows ${names === "LAG" ? "before" : "after"} this one; 1 unless given.`,
    bind(context, value, rows = integer(1), missing?: Expr) {
      const [found = value, ...fallback] = missing ? unify([value, missing], context.zone) : [];
      return context.aggregate(fn, found, rows, ...fallback);
    },
  };
}

export const aggregateFunctions: readonly FunctionEntry[] = [
  plain(
    "aggregate",
    "COUNT",
    COUNT,
    ["value?: any"],
    "Rows, or values that are not NULL. `COUNT(DISTINCT x)` is exact.",
  ),
  {
    kind: "aggregate",
    names:
      "APPROX_COUNT_DISTINCT, APPROX_COUNT_DISTINCT_BUILTIN, APPROX_COUNT_DISTINCT_DS_HLL, APPROX_COUNT_DISTINCT_DS_THETA",
    params: ["value: any", "...accuracy: any"],
    doc: "`COUNT(DISTINCT value)`, which is exact.",
    impliesDistinct: true,
    bind: (context, value) => context.aggregate(COUNT, value),
  },
  {
    kind: "aggregate",
    names: "SUM",
    params: ["x: number"],
    doc: "Sum. A sum of BIGINT that does not fit 64 bits is an error.",
    bind(context, value) {
      const total = sum(context, value);
      return value.type.kind === "bigint" ? callWith(NARROW, [total], BIGINT) : total;
    },
  },
  {
    kind: "aggregate",
    names: "AVG",
    params: ["x: number"],
    doc: "Mean, as a DOUBLE.",
    bind: (context, value) =>
      call(DIVIDE, convert(sum(context, value), DOUBLE), convert(context.aggregate(COUNT, value), DOUBLE)),
  },
  plain("aggregate", "MIN", MIN, ["value: value"], "The least value."),
  plain("aggregate", "MAX", MAX, ["value: value"], "The greatest value."),
  {
    kind: "aggregate",
    names: "ANY_VALUE",
    params: ["value: any", "maxBytes?: const integer", "multiValue?: const boolean"],
    doc: "One of the values that are not NULL.",
    bind: (context, value) => context.aggregate(ANY_VALUE, value),
  },
  ...byTime("EARLIEST", AT_EARLIEST, "least"),
  ...byTime("LATEST", AT_LATEST, "greatest"),
  statistic("STDDEV, STDDEV_SAMP", "stddev_samp", "Standard deviation of a sample."),
  statistic("STDDEV_POP", "stddev_pop", "Standard deviation of a population."),
  statistic("VARIANCE, VAR_SAMP", "var_samp", "Variance of a sample."),
  statistic("VAR_POP", "var_pop", "Variance of a population."),
  bitwise("AND", true),
  bitwise("OR", true),
  bitwise("XOR", false),
  {
    kind: "aggregate",
    names: "STRING_AGG, LISTAGG",
    params: ["value: text", "separator?: const text", "maxBytes?: const integer"],
    doc: "The values that are not NULL, with `separator` between them.",
    bind: (context, value, separator?: Expr) => context.aggregate(STRING_AGG, value, text(textOf(separator) ?? "")),
  },
  {
    kind: "aggregate",
    names: "ARRAY_AGG",
    params: ["value: value", "maxBytes?: const integer"],
    doc: "The values as an array, NULLs too.",
    bind: (context, value) => context.aggregate(ARRAY_AGG, value),
  },
  {
    kind: "aggregate",
    names: "APPROX_QUANTILE, APPROX_QUANTILE_DS",
    params: ["x: double", "share: const double", "accuracy?: const integer"],
    doc: "The value below which `share` of the values lie. It is exact.",
    bind(context, value, share) {
      const given = Number(textOf(share));
      if (!(given >= 0 && given <= 1)) throw invalidInput(`A quantile is from 0 to 1, not ${textOf(share) ?? "NULL"}`);
      return context.aggregate(QUANTILE, value, share);
    },
  },
  plain(
    "aggregate",
    "GROUPING",
    GROUPING,
    ["first: any", "...more: any"],
    "A bit for each key, set if this row's grouping set leaves it out.",
  ),
];

export const windowFunctions: readonly FunctionEntry[] = [
  plain("window", "ROW_NUMBER", ROW_NUMBER, [], "The row's place in its partition, from 1."),
  plain("window", "RANK", aggregator("rank", BIGINT), [], "Rank, with gaps after ties."),
  plain("window", "DENSE_RANK", aggregator("dense_rank", BIGINT), [], "Rank, without gaps."),
  plain("window", "PERCENT_RANK", aggregator("percent_rank", DOUBLE), [], "(rank - 1) / (rows - 1)."),
  plain("window", "CUME_DIST", aggregator("cume_dist", DOUBLE), [], "The share of rows up to this one and its ties."),
  plain(
    "window",
    "NTILE",
    aggregator("ntile", BIGINT),
    ["tiles: const integer"],
    "Which of `tiles` equal parts the row is in.",
  ),
  neighbour("LAG"),
  neighbour("LEAD"),
  plain(
    "window",
    "FIRST_VALUE",
    aggregator("first_value", typeOfFirst),
    ["value: any"],
    "The value in the frame's first row.",
  ),
  plain(
    "window",
    "LAST_VALUE",
    aggregator("last_value", typeOfFirst),
    ["value: any"],
    "The value in the frame's last row.",
  ),
];
