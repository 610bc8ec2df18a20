// Where the SQL of metric nodes follows Spark, and not MySQL. Each entry is put together from those of the other dialects.
import { present } from "../../base/errors.ts";
import { double, type Expr, integer, nullOf, text } from "../expr.ts";
import { aggregator } from "../functions/aggregates.ts";
import { convert } from "../functions/cast.ts";
import type { CallContext, FunctionEntry, Parameter } from "../functions/entry.ts";
import { isNull, not } from "../functions/logic.ts";
import { functionsByName, mysqlFunctionsByName } from "../functions/table.ts";
import { DATE, DOUBLE, isInteger, isTime, NULL } from "../types.ts";
import { bindEntry } from "./arguments.ts";

type Bind = (context: CallContext, ...args: Expr[]) => Expr;

function apply(name: string, context: CallContext, ...args: Expr[]): Expr {
  return bindEntry(name, present(mysqlFunctionsByName.get(name)), context, args);
}

function entry(names: string, params: Parameter[], doc: string, bind: Bind): FunctionEntry {
  return { names, params, doc, bind };
}

const aggregate = (...parts: Parameters<typeof entry>): FunctionEntry => ({ ...entry(...parts), kind: "aggregate" });

function moved(context: CallContext, unit: string, count: Expr, date: Expr): Expr {
  return convert(apply("TIMESTAMPADD", context, text(unit), count, date), DATE);
}

const isDateAndDays = (date: Expr, days: Expr): boolean => date.type.kind === "date" && isInteger(days.type);

const unitNames = new Map(Object.entries({ YYYY: "YEAR", YY: "YEAR", MM: "MONTH", MON: "MONTH", DD: "DAY" }));

function spelledOut(unit: Expr): Expr {
  const name = unit.kind === "literal" && unitNames.get(String(unit.value).toUpperCase());
  return name ? text(name) : unit;
}

const scalars: readonly FunctionEntry[] = [
  entry("/, TRY_DIVIDE", ["a: double", "b: double"], "A DOUBLE, or NULL if `b` is 0.", (context, a, b) =>
    apply("/", context, a, b),
  ),
  entry("+", ["a: value", "b: value"], "Sum. An integer moves a date by days.", (context, a, b) => {
    if (isDateAndDays(a, b)) return moved(context, "DAY", b, a);
    return isDateAndDays(b, a) ? moved(context, "DAY", a, b) : apply("+", context, a, b);
  }),
  entry("-", ["a: value", "b: value"], "Difference. Between two times it is in whole days.", (context, a, b) => {
    if (isTime(a.type) && isTime(b.type)) return apply("TIMESTAMPDIFF", context, text("DAY"), b, a);
    return isDateAndDays(a, b) ? moved(context, "DAY", apply("UNARY -", context, b), a) : apply("-", context, a, b);
  }),
  entry("ADD_MONTHS", ["date: time", "months: integer"], "A later date.", (context, date, months) =>
    moved(context, "MONTH", months, date),
  ),
  entry("TO_DATE", ["value: value", "pattern?: const text"], "The date of a time or of text.", (context, ...args) =>
    apply("DATE", context, args.length > 1 ? apply("TIME_PARSE", context, ...args) : present(args[0])),
  ),
  entry("TO_TIMESTAMP", ["value: value", "pattern?: const text"], "The time that text spells.", (context, ...args) =>
    apply(args.length > 1 ? "TIME_PARSE" : "TIMESTAMP", context, ...args),
  ),
  entry("UNIX_TIMESTAMP", ["time?: value", "pattern?: const text"], "Seconds since 1970.", (context, ...args) =>
    apply("UNIX_TIMESTAMP", context, ...(args.length > 1 ? [apply("TIME_PARSE", context, ...args)] : args)),
  ),
  entry(
    "FROM_UNIXTIME",
    ["seconds: integer", "pattern?: const text"],
    "That time, as text.",
    (context, seconds, pattern?: Expr) => {
      const spelt = apply("FROM_UNIXTIME", context, seconds);
      return pattern ? apply("TIME_FORMAT", context, apply("TIMESTAMP", context, spelt), pattern) : spelt;
    },
  ),
  entry(
    "TRUNC",
    ["value: value", "unit?: value"],
    "The first day of a date's unit, or a number cut short.",
    (context, ...args) => {
      const [date, unit] = args;
      if (!date || unit?.type.kind !== "varchar") return apply("TRUNC", context, ...args);
      return convert(apply("DATE_TRUNC", context, spelledOut(unit), date), DATE);
    },
  ),
  entry("DATE_TRUNC", ["unit: const text", "time: value"], "Rounds down to a unit.", (context, unit, time) =>
    apply("DATE_TRUNC", context, spelledOut(unit), time),
  ),
  entry(
    "SUBSTRING, SUBSTR",
    ["value: text", "start: integer", "length?: integer"],
    "A part. A `start` of 0 is 1.",
    (context, value, start, ...rest) => {
      const first = apply("IF", context, apply("=", context, start, integer(0)), integer(1), start);
      return apply("SUBSTRING", context, value, first, ...rest);
    },
  ),
  entry(
    "REGEXP_EXTRACT",
    ["value: text", "pattern: const text", "group?: const integer"],
    "A group of the first match; by default the first.",
    (context, value, pattern, group = integer(1)) => apply("REGEXP_EXTRACT", context, value, pattern, group),
  ),
  entry("NVL2", ["test: any", "then: any", "otherwise: any"], "`then` unless `test` is NULL.", (context, test, a, b) =>
    apply("IF", context, isNull(test), b, a),
  ),
  entry("ISNOTNULL", ["value: any"], "Whether it is not NULL.", (_, value) => not(isNull(value))),
  entry("IF", ["condition: boolean", "then: any", "otherwise?: any"], "A choice.", (context, test, a, b?: Expr) =>
    apply("IF", context, test, a, b ?? nullOf(NULL)),
  ),
];

const aggregates: readonly FunctionEntry[] = [
  aggregate("MEDIAN", ["x: double"], "The middle value.", (context, value) =>
    apply("PERCENTILE_CONT", context, value, double(0.5)),
  ),
  aggregate("BOOL_OR", ["x: boolean"], "Whether any is true.", (context, value) => apply("MAX", context, value)),
  aggregate("BOOL_AND, EVERY", ["x: boolean"], "Whether all are true.", (context, value) =>
    apply("MIN", context, value),
  ),
  ...["CORR", "COVAR_POP", "COVAR_SAMP"].map((name) => {
    const fn = aggregator(name.toLowerCase(), DOUBLE);
    return aggregate(name, ["x: double", "y: double"], "Over the rows that have both.", (context, x, y) =>
      context.aggregate(fn, x, y),
    );
  }),
];

/** Spark's names for entries of Druid's table. */
const fromDruid: Readonly<Record<string, string>> = {
  APPROX_PERCENTILE: "APPROX_QUANTILE",
  AVG: "AVG",
  DATE_FORMAT: "TIME_FORMAT",
  GREATEST: "GREATEST",
  LEAST: "LEAST",
  LENGTH: "LENGTH",
  MEAN: "AVG",
  PERCENTILE_APPROX: "APPROX_QUANTILE",
  SIZE: "ARRAY_LENGTH",
  STD: "STDDEV",
  STDDEV: "STDDEV",
  VARIANCE: "VARIANCE",
};

export const metricsFunctionsByName: ReadonlyMap<string, FunctionEntry> = new Map([
  ...mysqlFunctionsByName,
  ...Object.entries(fromDruid).map(([name, other]) => [name, present(functionsByName.get(other))] as const),
  ["PERCENTILE", present(mysqlFunctionsByName.get("PERCENTILE_CONT"))],
  ...[...scalars, ...aggregates].flatMap((each) => each.names.split(", ").map((name) => [name, each] as const)),
]);
