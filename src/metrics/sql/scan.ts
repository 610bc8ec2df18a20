// One aggregation over one source, or over a pre-aggregation of it.
import { partition } from "../../base/collections.ts";
import { present } from "../../base/errors.ts";
import { callOf } from "../../sql/parse-expression.ts";
import type { Expression } from "../../sql/syntax.ts";
import type { Aggregate, Attribute, Formula, Measure } from "../model/model.ts";
import { type Rollup, storedFor } from "../preaggs/match.ts";
import type { Term } from "../request.ts";
import type { Selection } from "../routing/candidate.ts";
import { addsRows, type Place } from "../routing/paths.ts";
import { type Definitions, placeText, reading, valueText, whereText } from "./definitions.ts";
import { nameText, printExpression, tableText } from "./print.ts";
import { NOWHERE } from "./tree.ts";

type Source = Selection & { readonly upstream?: readonly Selection[] };

/** Tells a fact from a row that a right or full join has made up, which COUNT(*) must not count. */
const IS_FACT = "_is_fact";
const isFact: Expression = { kind: "name", parts: ["t0", IS_FACT], at: NOWHERE };

export function groupedText(keys: readonly string[], values: readonly string[], from: string): string {
  const grouping = keys.length > 0 ? `\nGROUP BY ${keys.map((_, place) => place + 1).join(", ")}` : "";
  return `SELECT ${[...keys, ...values].join(", ")}\nFROM ${from}${grouping}`;
}

export function named(sql: string, name: string): string {
  return `${sql} AS ${nameText(name)}`;
}

function keysText(keys: readonly Term[], names: readonly string[], source: Source, text = placeText): string[] {
  return keys.map(({ expression, operands }, place) =>
    named(printExpression(expression, reading(operands, source, text)), present(names[place])),
  );
}

function fromText(source: Source, definitions: Definitions): string {
  const table = definitions.table(source.node, source.upstream);
  const facts = source.joins.some(addsRows) ? `(SELECT *, TRUE AS ${IS_FACT} FROM ${table})` : table;
  return `${facts} t0${definitions.joins(source.joins)}${whereText(source)}`;
}

/** An aggregate, or with `isValue` what a distinct one is taken over. */
function overFacts({ expression, operands }: Formula<Attribute>, source: Source, isValue = false): string {
  const print = (whole: Expression): string => printExpression(whole, reading(operands, source));
  if (!source.joins.some(addsRows)) return print(expression);
  if (isValue || expression.kind !== "call") return print(callOf("IF", [isFact, expression], NOWHERE));
  return print({
    ...expression,
    filter: expression.filter ? callOf("AND", [isFact, expression.filter], NOWHERE) : isFact,
  });
}

export function scanText(
  source: Source,
  rollup: Rollup | undefined,
  keys: readonly Term[],
  names: readonly string[],
  aggregates: readonly { readonly aggregate: Aggregate; readonly column: string }[],
  definitions: Definitions,
): string {
  if (!rollup) {
    const values = aggregates.map(({ aggregate: { call, operands }, column }) =>
      named(overFacts({ expression: call, operands }, source), column),
    );
    return groupedText(keysText(keys, names, source), values, fromText(source, definitions));
  }
  const { preagg, joins } = rollup;
  const text = (place: Place): string => {
    const stored = storedFor(preagg, place);
    if (!stored) return placeText(place);
    const unless = <T>(done: T, wanted: T): T | undefined => (done === wanted ? undefined : wanted);
    const rest = {
      fallback: unless(stored.place.fallback, place.fallback),
      grain: unless(stored.place.grain, place.grain),
    };
    return valueText(`p.${nameText(stored.column)}`, rest);
  };
  const columnOf = ({ key }: Measure): string => `p.${nameText(present(preagg.measures.get(key)).column)}`;
  const values = aggregates.map(({ aggregate, column }) =>
    named(aggregate.rollUp(aggregate.measures.map(columnOf)), column),
  );
  const joined = definitions.joins(joins, (step, column) => text({ step, column }));
  return groupedText(
    keysText(keys, names, source, text),
    values,
    `${tableText(preagg.table)} p${joined}${whereText(source, text)}`,
  );
}

/** The rows of a pre-aggregation. The values under a distinct aggregate are grouped by, like its keys. */
export function measuresText(
  source: Source,
  keys: readonly Term[],
  names: readonly string[],
  measures: readonly { readonly measure: Measure; readonly column: string }[],
  definitions: Definitions,
): string {
  const [values, totals] = partition(measures, ({ measure }) => measure.merge === "DISTINCT").map((each) =>
    each.map(({ measure, column }) => named(overFacts(measure, source, measure.merge === "DISTINCT"), column)),
  );
  return groupedText(
    [...keysText(keys, names, source), ...present(values)],
    present(totals),
    fromText(source, definitions),
  );
}
