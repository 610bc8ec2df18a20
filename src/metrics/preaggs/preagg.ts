// A pre-aggregation: measures of one source, grouped by some of its attributes, in a table.
import { hash } from "node:crypto";
import { minBy } from "../../base/collections.ts";
import { invalidInput, present } from "../../base/errors.ts";
import { suggestion } from "../../base/suggest.ts";
import { isTime } from "../../plan/types.ts";
import type { Inputs, TableName } from "../../storage/table.ts";
import { findAttribute } from "../model/attributes.ts";
import {
  type Attribute,
  distinctByName,
  findMetric,
  type Measure,
  type Metric,
  type MetricSource,
  type Nodes,
} from "../model/model.ts";
import type { Availability, PreaggSpec } from "../model/spec.ts";
import { keyOf } from "../request.ts";
import { candidateFor, joinCount, type Selection, selectionOf } from "../routing/candidate.ts";
import type { Place } from "../routing/paths.ts";
import { outputNames } from "../sql/columns.ts";
import { statementOf } from "../sql/definitions.ts";
import { measuresText } from "../sql/scan.ts";

/** The definitions and the data that a registered table was said to stand for. */
export interface Tie {
  readonly sql: string;
  readonly inputs: Inputs;
  /** In milliseconds since 1970. */
  readonly expires?: number;
}

export interface PreaggDefinition {
  /**
   * A project declares it, or the API registers it, over the user's table. One that is planned waits for such a
   * table, and one that is built is a materialized view. These two name no columns: they have those of `sql`.
   */
  readonly origin: "declared" | "registered" | "planned" | "built";
  readonly spec: PreaggSpec;
  /** Of the push that declared it. */
  readonly namespace?: string;
  readonly tie?: Tie;
  readonly availability?: Availability;
}

export interface Preagg extends Selection {
  readonly id: number;
  readonly name: string;
  readonly definition: PreaggDefinition;
  readonly table: TableName;
  readonly grain: readonly { readonly attribute: Attribute; readonly place: Place; readonly column: string }[];
  /** By the measure's key. */
  readonly measures: ReadonlyMap<string, { readonly measure: Measure; readonly column: string }>;
  /** The query that gives its rows. It changes whenever a definition under it does. */
  readonly sql: string;
}

export function measuresOf({ aggregates }: MetricSource): Measure[] {
  return aggregates.flatMap(({ measures }) => measures);
}

/** What the range in its availability record is of: the dimension that the record names, or else its only time. */
export function partitionOf({ grain, definition }: Preagg): Place | undefined {
  const [named] = definition.availability?.temporal_partitions ?? [];
  const [first, rival] = grain.filter(({ attribute, column }) =>
    named === undefined
      ? isTime(attribute.column.type)
      : [column, attribute.name, attribute.column.name].includes(named),
  );
  return rival ? undefined : first?.place;
}

function sourceOf(metric: Metric, attributes: readonly Attribute[], named: string | undefined): MetricSource {
  const sources = metric.sources.filter(({ node }) => named === undefined || node.name === named);
  const candidates = sources.map((source) => candidateFor(source, { keys: attributes.map(keyOf), before: [] }));
  const best = minBy(
    candidates.filter(({ obstacles }) => obstacles.length === 0),
    joinCount,
  );
  if (best) return best.source;
  if (sources.length === 0)
    throw invalidInput(
      `'${named}' is not a source of '${metric.name}'${suggestion(
        `${named}`,
        metric.sources.map(({ node }) => node.name),
      )}`,
    );
  const reasons = candidates.map(
    ({ node, obstacles }) => `${node.name}: ${obstacles.map(({ reason }) => reason).join("; ")}`,
  );
  throw invalidInput(`No source of '${metric.name}' can serve these dimensions. ${reasons.join(". ")}`);
}

export function resolvePreagg(definition: PreaggDefinition, nodes: Nodes): Preagg {
  const { spec, origin } = definition;
  const namesColumns = origin === "declared" || origin === "registered";
  const attributes = Object.keys(spec.dimensions).map((name) => findAttribute(nodes, name));
  const measures = new Map<string, { measure: Measure; column: string }>();
  const sources = Object.entries(spec.metrics).map(([name, column]) => {
    const metric = findMetric(nodes, name);
    const source = metric.derivation ? undefined : sourceOf(metric, attributes, spec.source);
    const parts = distinctByName(source ? measuresOf(source) : []);
    const isOneMeasure = parts.length === 1 && source?.operands.has(source.expression);
    if (!source || (namesColumns && !isOneMeasure))
      throw invalidInput(
        `'${name}' is not one measure, so no column can hold it. List its parts, such as a SUM and a COUNT, and it is served from those`,
      );
    for (const measure of parts) measures.set(measure.key, { measure, column: namesColumns ? column : measure.name });
    return source;
  });
  const [first, other] = distinctByName(sources.map(({ node }) => node));
  if (!first) throw invalidInput("It needs at least one metric");
  if (other)
    throw invalidInput(`Its metrics are of both '${first.name}' and '${other.name}'; it can roll up only one source`);

  const aggregated = [...measures.values()].flatMap(({ measure }) => [...measure.operands.values()]);
  const selection = selectionOf(first, [...attributes, ...aggregated], []);
  const keys = attributes.map(keyOf);
  const columns = namesColumns ? Object.values(spec.dimensions) : outputNames(keys, []);
  const sql = statementOf((definitions) => measuresText(selection, keys, columns, [...measures.values()], definitions));
  return {
    ...selection,
    id: Number.parseInt(hash("md5", spec.name).slice(0, 12), 16),
    name: spec.name,
    definition,
    table: { schema: spec.schema, name: spec.table },
    grain: attributes.map((attribute, place) => ({
      attribute,
      place: present(selection.places.get(attribute.name)),
      column: present(columns[place]),
    })),
    measures,
    sql,
  };
}
