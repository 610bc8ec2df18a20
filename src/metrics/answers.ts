// What a routed question comes to: its SQL, its columns and its explanation.
import { present } from "../base/errors.ts";
import type { SqlType } from "../plan/types.ts";
import { type Aggregate, distinctByName, type Measure, type Metric, type MetricQuery } from "./model/model.ts";
import { measuresOf } from "./preaggs/preagg.ts";
import { keyFor, plainAttribute, type Question } from "./request.ts";
import { type Explanation, explain } from "./routing/explanation.ts";
import type { Route, Router } from "./routing/route.ts";
import { outputNames } from "./sql/columns.ts";
import { compile, scansOf } from "./sql/compile.ts";
import { statementOf } from "./sql/definitions.ts";
import { nameText, printExpression } from "./sql/print.ts";
import { measuresText } from "./sql/scan.ts";

export interface Compiled {
  readonly question: Question;
  readonly routes: readonly Route[];
  readonly explanation: Explanation;
  readonly sql: string;
}

export interface OutputColumn {
  readonly name: string;
  readonly type: SqlType;
  /** The attribute's or the metric's full name. */
  readonly meaning: string;
  readonly role: "dimension" | "metric" | "column";
}

export async function compiled(question: Question, router: Router): Promise<Compiled> {
  const routes = await router.routes(question);
  const explanation = await explain(question, routes, router);
  return { question, routes, explanation, sql: statementOf((definitions) => compile(question, routes, definitions)) };
}

/** With the types that the model gives them. Every key must be a plain attribute. */
export function columnsOf({ keys, metrics }: Question): OutputColumn[] {
  const names = outputNames(keys, metrics);
  return [
    ...keys.map((key) => ({
      meaning: key.name,
      type: present(plainAttribute(key)).column.type,
      role: "dimension" as const,
    })),
    ...metrics.map(({ name, type }) => ({ meaning: name, type, role: "metric" as const })),
  ].map((column, place) => ({ ...column, name: present(names[place]) }));
}

export interface GrainGroup {
  readonly source: string;
  readonly metrics: readonly Metric[];
  readonly measures: readonly Measure[];
  readonly grain: readonly string[];
  readonly sql: string;
}

/** For each scan, the query of its measures: what a pre-aggregation of the request would hold. */
export function grainGroupsOf({ question: { keys }, routes }: Compiled): GrainGroup[] {
  const names = outputNames(keys, []);
  return scansOf(routes).map(({ routes: own, candidate }) => {
    const measures = distinctByName(own.flatMap(({ chosen }) => measuresOf(present(chosen).source)));
    const columns = measures.map((measure) => ({ measure, column: measure.name }));
    return {
      source: candidate.node.name,
      metrics: own.map(({ metric }) => metric),
      measures,
      grain: [...names, ...measures.filter(({ merge }) => merge === "DISTINCT").map(({ name }) => name)],
      sql: statementOf((definitions) => measuresText(candidate, keys, names, columns, definitions)),
    };
  });
}

/** A metric in terms of its measures' columns. Without a route, that is for its first source. */
export function combinerOf(metric: Metric, routed?: Pick<Compiled, "question" | "routes">): string {
  const source = routed?.routes.find((route) => route.metric === metric)?.chosen?.source;
  const { expression, operands }: MetricQuery = metric.derivation ?? source ?? present(metric.sources[0]);
  const keys = routed?.question.keys ?? [];
  const rolledUp = (aggregate: Aggregate): string => {
    const sql = aggregate.rollUp(aggregate.measures.map(({ name }) => nameText(name)));
    return aggregate.measures.length > 1 && operands.get(expression) !== aggregate ? `(${sql})` : sql;
  };
  return printExpression(expression, (part) => {
    const operand = operands.get(part);
    if (operand?.kind !== "attribute")
      return operand && (operand.kind === "metric" ? `(${combinerOf(operand, routed)})` : rolledUp(operand));
    const key = keyFor(operand, keys);
    return key ? nameText(present(outputNames(keys, [])[keys.indexOf(key)])) : operand.name;
  });
}
