// What one source would have to do to answer a question, as far as the model alone can tell.
import { type Attribute, distinctByName, type MetricSource, type TableNode } from "../model/model.ts";
import { attributesOf, type Question, type Term } from "../request.ts";
import { isAmbiguous, type Join, joinsTo, locate, type Place, stemsOf } from "./paths.ts";

/** The rows of one node, joined and filtered. */
export interface Selection {
  readonly node: TableNode;
  /** By the attribute's name. */
  readonly places: ReadonlyMap<string, Place>;
  readonly joins: readonly Join[];
  readonly filters: readonly Term[];
}

/** Why a source cannot answer. */
export interface Obstacle {
  readonly reason: string;
  /** The attributes without which it would be gone, if that is so. */
  readonly blames?: (attribute: Attribute) => boolean;
}

export interface Candidate extends Selection {
  readonly source: MetricSource;
  /** Filters that only the links of a node upstream can serve. */
  readonly upstream: readonly Selection[];
  readonly obstacles: readonly Obstacle[];
}

export function joinCount({ joins, upstream }: Candidate): number {
  return upstream.reduce((count, selection) => count + selection.joins.length, joins.length);
}

/** The joins that must not repeat a row, each with the selection that makes it. */
export function guardedJoins(candidate: Candidate): [Join, Selection][] {
  const isSafe = candidate.source.aggregates.every(({ isDuplicateSafe }) => isDuplicateSafe);
  return [...(isSafe ? [] : [candidate]), ...candidate.upstream].flatMap((selection) =>
    selection.joins.map((join): [Join, Selection] => [join, selection]),
  );
}

export function multiplies(join: Join, { places }: Selection, why: string): Obstacle {
  return {
    reason: `the link from '${join.link.from.name}' to '${join.node.name}' multiplies rows: ${why}`,
    blames: ({ name }) => places.get(name)?.step.path.includes(join) ?? false,
  };
}

export function selectionOf(
  node: TableNode,
  attributes: readonly Attribute[],
  filters: readonly Term[],
): Selection & { obstacles: Obstacle[] } {
  const places = new Map<string, Place>();
  const obstacles: Obstacle[] = [];
  for (const attribute of distinctByName([...attributes, ...attributesOf(filters)])) {
    const place = locate(node, attribute);
    if (typeof place === "string") obstacles.push({ reason: place, blames: ({ name }) => name === attribute.name });
    else places.set(attribute.name, place);
  }
  return { node, places, joins: joinsTo(places.values()), filters, obstacles };
}

/** The node itself if it reaches all of a filter's attributes, or else the nearest one upstream that does. */
function hostOf(filter: Term, node: TableNode): TableNode {
  const attributes = [...filter.operands.values()];
  const reaches = (from: TableNode): boolean => attributes.every((each) => typeof locate(from, each) !== "string");
  // An ambiguous name must be reported, not settled by a path further up.
  const settles = (from: TableNode): boolean => reaches(from) || attributes.some((each) => isAmbiguous(from, each));
  if (node.stems.length === 0 || settles(node)) return node;
  return stemsOf(node).find(settles) ?? node;
}

export function candidateFor(source: MetricSource, { keys, before }: Pick<Question, "keys" | "before">): Candidate {
  const hosted = new Map<TableNode, Term[]>([[source.node, []]]);
  for (const filter of before) {
    const host = hostOf(filter, source.node);
    hosted.set(host, [...(hosted.get(host) ?? []), filter]);
  }
  const aggregated = source.aggregates.flatMap(({ operands }) => [...operands.values()]);
  const own = selectionOf(source.node, [...attributesOf(keys), ...aggregated], hosted.get(source.node) ?? []);
  const upstream = [...hosted].slice(1).map(([node, filters]) => selectionOf(node, [], filters));
  const candidate = { ...own, source, upstream };
  own.obstacles.push(...upstream.flatMap(({ obstacles }) => obstacles));
  for (const [join, selection] of guardedJoins(candidate)) {
    const { join_cardinality: cardinality } = join.link.spec;
    if (cardinality.endsWith("many")) own.obstacles.push(multiplies(join, selection, `it is declared ${cardinality}`));
  }
  return candidate;
}
