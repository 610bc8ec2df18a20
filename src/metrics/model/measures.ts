// How each aggregate splits into measures that can be stored, and is put together from them again.
import { hash } from "node:crypto";
import { metricsFunctionsByName } from "../../plan/bind/metrics-functions.ts";
import { callOf } from "../../sql/parse-expression.ts";
import type { Call, Expression } from "../../sql/syntax.ts";
import { printExpression } from "../sql/print.ts";
import { namesIn } from "../sql/tree.ts";
import type { Aggregate, Attribute, Measure } from "./model.ts";

type Operands = ReadonlyMap<Expression, Attribute>;

const mergedBy: ReadonlyMap<string, Measure["merge"]> = new Map([
  ["SUM", "SUM"],
  ["COUNT", "SUM"],
  ["COUNT_IF", "SUM"],
  ["MIN", "MIN"],
  ["MAX", "MAX"],
  ["BOOL_AND", "MIN"],
  ["BOOL_OR", "MAX"],
  ["ANY_VALUE", "ANY_VALUE"],
]);
const duplicateSafe = new Set([
  "MIN",
  "MAX",
  "ANY_VALUE",
  "MIN_BY",
  "MAX_BY",
  "BOOL_AND",
  "BOOL_OR",
  "BIT_AND",
  "BIT_OR",
]);
const LONGEST_STEM = 40;

export function isAggregateCall(part: Expression): part is Call {
  return part.kind === "call" && !part.over && metricsFunctionsByName.get(part.name)?.kind === "aggregate";
}

function identified(expression: Expression, operands: Operands, suffix: string): { key: string; name: string } {
  const key = printExpression(expression, (part) => operands.get(part)?.name);
  const columns = new Set(namesIn(expression).map((name) => operands.get(name)?.column.name));
  const stem = [...columns].join("_").replace(/\W/g, "_").slice(0, LONGEST_STEM);
  return { key, name: [stem, suffix.toLowerCase(), hash("md5", key).slice(0, 8)].filter(Boolean).join("_") };
}

export function aggregateOf(written: Call, operands: Operands): Aggregate {
  const countsRows = written.name === "COUNT" && !written.distinct && written.args.every(isNumberLiteral);
  const call = countsRows ? { ...written, args: [] } : written;
  const impliesDistinct = metricsFunctionsByName.get(call.name)?.impliesDistinct;
  const isDistinct = Boolean(call.distinct || impliesDistinct);
  const common = {
    kind: "aggregate",
    ...identified(call, operands, call.name),
    call,
    operands,
    isDuplicateSafe: isDistinct || duplicateSafe.has(call.name),
  } as const;
  const measure = (expression: Expression, suffix: string, merge: Measure["merge"]): Measure => ({
    ...identified(expression, operands, suffix),
    expression,
    operands,
    merge,
  });

  if (isDistinct && (impliesDistinct || ["COUNT", "SUM", "AVG"].includes(call.name))) {
    const values = impliesDistinct ? call.args.slice(0, 1) : call.args;
    const kept = values.map((value) => (call.filter ? callOf("IF", [call.filter, value], call.at) : value));
    return {
      ...common,
      measures: kept.map((value) => measure(value, "distinct", "DISTINCT")),
      rollUp: (columns) => `${impliesDistinct ? "COUNT" : call.name}(DISTINCT ${columns.join(", ")})`,
    };
  }
  if (call.name === "AVG" || (call.name === "MEAN" && !isDistinct)) {
    const measures = ["SUM", "COUNT"].map((name) => measure({ ...call, name }, name, "SUM"));
    return { ...common, measures, rollUp: ([sum, count]) => `SUM(${sum}) / SUM(${count})` };
  }
  const merge = mergedBy.get(call.name);
  // A sum of no counts is NULL, where a count of no rows is 0.
  const rollUp = ([column]: readonly string[]): string =>
    call.name.startsWith("COUNT") ? `COALESCE(SUM(${column}), 0)` : `${merge ?? "ANY_VALUE"}(${column})`;
  return { ...common, measures: [measure(call, call.name, merge === "SUM" && isDistinct ? undefined : merge)], rollUp };
}

function isNumberLiteral(part: Expression): boolean {
  return part.kind === "literal" && part.form === "number";
}
