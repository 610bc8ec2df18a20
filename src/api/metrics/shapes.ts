// Nodes, attributes, measures and pre-aggregations as DataJunction's clients read them.
import { type Compiled, columnsOf, combinerOf, grainGroupsOf, type OutputColumn } from "../../metrics/answers.ts";
import { primaryKeyOf } from "../../metrics/model/links.ts";
import {
  distinctByName,
  isTableNode,
  type Measure,
  type Metric,
  type ModelNode,
  type NodeColumn,
  shortName,
} from "../../metrics/model/model.ts";
import { measuresOf, type Preagg } from "../../metrics/preaggs/preagg.ts";
import { questionOf } from "../../metrics/request.ts";
import type { Offered } from "../../metrics/routing/dimensions.ts";
import { printExpression } from "../../metrics/sql/print.ts";
import type { State } from "../../metrics/state.ts";
import { type SqlType, typeName } from "../../plan/types.ts";

export const DIALECT = "mortise";

export function typeText(type: SqlType): string {
  if (type.kind === "array") return `array<${typeText(type.element)}>`;
  return type.kind === "varchar" || type.kind === "multi" ? "string" : typeName(type).toLowerCase();
}

function titleOf(name: string): string {
  return name.replaceAll("_", " ").replace(/\b\w/g, (letter) => letter.toUpperCase());
}

function displayNameOf(node: ModelNode): string {
  return node.spec.display_name ?? titleOf(shortName(node));
}

export function queriesOf({ spec }: ModelNode): string[] {
  if ("queries" in spec && spec.queries?.length) return spec.queries;
  return "query" in spec && spec.query ? [spec.query] : [];
}

export function columnsOfNode(node: ModelNode, { model }: State): readonly NodeColumn[] {
  if (node.kind === "cube") return columnsOf(questionOf({ metrics: [], cube: node.name }, model));
  return node.kind === "metric" ? [{ name: shortName(node), type: node.type }] : [...node.columns.values()];
}

/** The nodes that its definition reads. */
export function parentsOf(node: ModelNode): string[] {
  if (node.kind === "cube") return node.spec.metrics;
  const below =
    node.kind === "metric"
      ? [...node.sources.map((each) => each.node), ...(node.derivation?.operands.values() ?? [])]
      : node.reads;
  return [...new Set(below.filter(({ kind }) => kind !== "attribute").map(({ name }) => name))];
}

export function nodeShape(node: ModelNode, state: State): object {
  const { spec, name, kind } = node;
  const key = isTableNode(node) ? primaryKeyOf(node.spec) : [];
  const links = isTableNode(node) ? node.links : [];
  return {
    mode: "published",
    description: "",
    ...spec,
    type: kind,
    namespace: state.nodes.get(name)?.namespace,
    display_name: displayNameOf(node),
    status: "valid",
    query: queriesOf(node)[0] ?? null,
    schema_: "schema" in spec ? spec.schema : undefined,
    tags: [],
    owners: [],
    parents: parentsOf(node).map((parent) => ({ name: parent })),
    availability: state.nodes.get(name)?.availability ?? null,
    columns: columnsOfNode(node, state).map((column) => ({
      name: column.name,
      type: typeText(column.type),
      display_name: titleOf(column.name),
      attributes: key.includes(column.name) ? [{ attribute_type: { namespace: "system", name: "primary_key" } }] : [],
    })),
    dimension_links: links.map(({ to, spec: link }) => ({
      ...link,
      dimension: { name: to.name },
      join_sql: link.join_on,
      foreign_keys: {},
    })),
    ...(node.kind === "cube" && {
      cube_node_metrics: node.spec.metrics,
      cube_node_dimensions: node.spec.dimensions,
      cube_filters: node.spec.filters,
    }),
  };
}

export function attributeShape({ attribute: { name, node, column }, isFilterOnly, sources }: Offered): object {
  return {
    name,
    node_name: node.name,
    node_display_name: displayNameOf(node),
    column_display_name: titleOf(column.name),
    properties: primaryKeyOf(node.spec).includes(column.name) ? ["primary_key"] : [],
    type: typeText(column.type),
    path: sources[0]?.path.slice(0, -1) ?? [],
    filter_only: isFilterOnly,
    sources: sources.map(({ metric, source, joins }) => ({ metric, source, joins })),
  };
}

function aggregabilityOf(measures: readonly Measure[]): string {
  return measures.some(({ merge }) => !merge)
    ? "none"
    : measures.some(({ merge }) => merge === "DISTINCT")
      ? "limited"
      : "full";
}

function measureShape(measure: Measure): object {
  const { name, expression, merge, operands } = measure;
  const call = merge !== "DISTINCT" && expression.kind === "call" ? expression : undefined;
  const text = (call ? call.args : [expression])
    .map((part) => printExpression(part, (each) => operands.get(each)?.column.name))
    .join(", ");
  const type = aggregabilityOf([measure]);
  return {
    name,
    expression: text || "*",
    aggregation: call?.name ?? null,
    merge: (call && merge) ?? null,
    aggregability: type,
    rule: { type, level: call ? null : [text] },
  };
}

const firstMeasures = ({ bases }: Metric): Measure[] =>
  distinctByName(bases.flatMap(({ sources }) => sources.slice(0, 1).flatMap(measuresOf)));

export function metricShape(metric: Metric, dimensions: readonly Offered[]): object {
  const [first] = metric.sources;
  const query = metric.derivation ?? first;
  const measures = firstMeasures(metric);
  return {
    description: "",
    ...metric.spec,
    display_name: displayNameOf(metric),
    query: queriesOf(metric)[0],
    queries: queriesOf(metric),
    expression: query && printExpression(query.expression),
    upstream_node: parentsOf(metric)[0],
    sources: metric.sources.map(({ node }) => node.name),
    dimensions: dimensions.map(attributeShape),
    is_measure: measures.length === 1 && Boolean(first?.operands.has(first.expression)),
    measures: measures.map(measureShape),
    derived_expression: combinerOf(metric),
  };
}

export function columnShape({ name, type, meaning, role }: OutputColumn): object {
  return { name, type: typeText(type), semantic_entity: meaning, semantic_name: meaning, semantic_type: role };
}

export function sqlShape({ sql, question, explanation }: Compiled, cube?: string): object {
  const { warnings } = explanation;
  return {
    sql,
    columns: columnsOf(question).map(columnShape),
    dialect: DIALECT,
    cube_name: cube ?? null,
    scan_estimate: null,
    warnings: warningShapes(warnings),
    explanation,
  };
}

export function warningShapes(messages: readonly string[]): object[] {
  return messages.map((message) => ({ code: "UNKNOWN_ERROR", message }));
}

export function measuresShape(answer: Compiled): object {
  const { question, routes, explanation } = answer;
  const keys = columnsOf({ ...question, metrics: [] }).map(columnShape);
  const chosenFor = (metric: Metric): Measure[] =>
    routes.flatMap(({ metric: base, chosen }) =>
      chosen && metric.bases.includes(base) ? measuresOf(chosen.source) : [],
    );
  return {
    grain_groups: grainGroupsOf(answer).map(({ source, metrics, measures, grain, sql }) => ({
      sql,
      columns: [
        ...keys,
        ...measures
          .toSorted((a, b) => Number(b.merge === "DISTINCT") - Number(a.merge === "DISTINCT"))
          .map(({ name, key }) => ({
            name,
            semantic_entity: key,
            semantic_name: key,
            semantic_type: "metric_component",
          })),
      ],
      grain,
      aggregability: aggregabilityOf(measures),
      metrics: metrics.map(({ name }) => name),
      components: measures.map(measureShape),
      parent_name: source,
    })),
    metric_formulas: question.metrics.map((metric) => ({
      name: metric.name,
      short_name: shortName(metric),
      query: queriesOf(metric)[0],
      combiner: combinerOf(metric, answer),
      components: distinctByName(chosenFor(metric)).map(({ name }) => name),
      is_derived: metric.derivation !== undefined,
      parent_name: routes.find((route) => route.metric === metric)?.chosen?.node.name ?? null,
    })),
    requested_dimensions: question.keys.map(({ name }) => name),
    dialect: DIALECT,
    warnings: warningShapes(explanation.warnings),
    explanation,
  };
}

export function preaggShape({ preagg, why }: { preagg: Preagg; why?: string }): object {
  const { id, name, node, grain, measures, sql, table, definition } = preagg;
  return {
    id,
    name,
    origin: definition.origin,
    node_name: node.name,
    grain_columns: grain.map(({ attribute }) => attribute.name),
    measures: [...measures.values()].map(({ measure, column }) => ({
      ...measureShape(measure),
      source_column: column,
    })),
    sql,
    materialized_table_ref: `${table.schema}.${table.name}`,
    status: !why ? "active" : definition.tie || definition.origin === "built" ? "stale" : "pending",
    reason: why ?? null,
  };
}
