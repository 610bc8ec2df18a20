// Whether the sources of a metric agree. Nothing in a model can promise that, so they are asked.
import { isFloating } from "../plan/types.ts";
import type { Attribute, Metric } from "./model/model.ts";
import { ask, keyOf, type Question } from "./request.ts";
import { attributesOfMetrics } from "./routing/dimensions.ts";
import type { Router } from "./routing/route.ts";
import { compile } from "./sql/compile.ts";
import { statementOf } from "./sql/definitions.ts";
import { groupedText } from "./sql/scan.ts";

export interface Comparison {
  readonly metric: string;
  readonly dimensions: readonly string[];
  /** Those that can serve these dimensions. */
  readonly sources: readonly string[];
  /** How many groups differ. */
  readonly differences: number;
  /** Some of them: the dimensions' values, and then each source's, as text. */
  readonly examples: readonly (readonly unknown[])[];
}

const MOST_EXAMPLES = 10;
/** Adding the same floating-point numbers in another order gives another sum. */
const RELATIVE_TOLERANCE = "1e-9";

/** Compares by `dimensions` together if there are any, and otherwise in total and by each shared attribute in turn. */
export async function compareSources(
  metric: Metric,
  dimensions: readonly Attribute[],
  router: Router,
): Promise<Comparison[]> {
  const groupings =
    dimensions.length > 0 ? [dimensions] : [[], ...attributesOfMetrics([metric]).map((attribute) => [attribute])];
  const comparisons: Comparison[] = [];
  for (const grouping of groupings) {
    const comparison = await compare(metric, ask([metric], grouping.map(keyOf), []), router);
    if (comparison) comparisons.push(comparison);
  }
  return comparisons;
}

async function compare(metric: Metric, question: Question, router: Router): Promise<Comparison | undefined> {
  const serving = (await router.choose(metric, question, true)).candidates.filter(
    ({ obstacles }) => obstacles.length === 0,
  );
  if (serving.length < 2) return undefined;
  const keys = question.keys.map((_, place) => `k${place}`);
  const values = serving.map((_, place) => `v${place}`);
  const agrees = (value: string): string =>
    `(v0 <=> ${value}${isFloating(metric.type) ? ` OR ABS(v0 - ${value}) <= ${RELATIVE_TOLERANCE} * ABS(v0)` : ""}) IS TRUE`;
  const sql = statementOf((definitions) => {
    const branches = serving.map((chosen, own) => {
      const rows = compile(question, [{ metric, candidates: serving, chosen, verdicts: [] }], definitions);
      return `SELECT ${[...keys, ...values.map((value, place) => `${place === own ? "v" : "NULL"} AS ${value}`)]} FROM (${rows}) answer(${[...keys, "v"]})`;
    });
    const sideBySide = groupedText(
      keys,
      values.map((value) => `ANY_VALUE(${value}) AS ${value}`),
      `(${branches.join(" UNION ALL ")}) answers`,
    );
    const shown = [...keys, ...values].map((column) => `CAST(${column} AS STRING)`);
    const order = keys.length > 0 ? `ORDER BY ${keys}` : "";
    return `SELECT COUNT(*) OVER (), ${shown} FROM (${sideBySide}) compared WHERE NOT (${values.slice(1).map(agrees).join(" AND ")}) ${order} LIMIT ${MOST_EXAMPLES}`;
  });
  const rows = await router.evidence.rows(router.evidence.bind(sql));
  return {
    metric: metric.name,
    dimensions: question.keys.map(({ name }) => name),
    sources: serving.map(({ node }) => node.name),
    differences: Number(rows[0]?.[0] ?? 0),
    examples: rows.map((row) => row.slice(1)),
  };
}
