// Which pre-aggregation can stand in for a chosen source. One is used only if the rows would be the same.
import { minBy } from "../../base/collections.ts";
import { present } from "../../base/errors.ts";
import { changedInput, whyStale } from "../../storage/freshness.ts";
import { GRAINS, type Grain, type Measure, type NodeColumn } from "../model/model.ts";
import { attributesOf, plainAttribute, type Question } from "../request.ts";
import type { Candidate } from "../routing/candidate.ts";
import type { Evidence } from "../routing/evidence.ts";
import { addsRows, type Join, type Place, type Step } from "../routing/paths.ts";
import { hasRange, missedRows } from "../routing/ranges.ts";
import type { Router } from "../routing/route.ts";
import { measuresOf, type Preagg, partitionOf } from "./preagg.ts";

export interface PreaggVerdict {
  readonly name: string;
  readonly used: boolean;
  readonly verdict: string;
}

export interface Rollup {
  readonly preagg: Preagg;
  /** The dimensions that are joined back to its keys. */
  readonly joins: readonly Join[];
}

type Stored = Preagg["grain"][number];

/** Their values are grouped by, beside its grain. */
function distinctMeasures({ measures }: Preagg): Measure[] {
  return [...measures.values()].map(({ measure }) => measure).filter(({ merge }) => merge === "DISTINCT");
}

/** A week lies in no one month. */
function rollsUpTo(stored: Grain | undefined, wanted: Grain | undefined): boolean {
  if (!stored || stored === wanted) return true;
  return wanted !== undefined && stored !== "week" && GRAINS.indexOf(stored) < GRAINS.indexOf(wanted);
}

/** The column from which the value at a place can be computed. */
export function storedFor({ grain }: Preagg, wanted: Place): Stored | undefined {
  const fits = ({ place }: Stored): boolean =>
    place.step === wanted.step &&
    place.column === wanted.column &&
    (place.fallback === undefined || place.fallback === wanted.fallback) &&
    rollsUpTo(place.grain, wanted.grain);
  return grain.find(fits);
}

/** The joins that lead from stored columns to a place. */
function joinsBack(preagg: Preagg, place: Place): Join[] | undefined {
  if (storedFor(preagg, place)) return [];
  const join = place.step.path.at(-1);
  if (!join || addsRows(join)) return undefined;
  const foreign = [...join.link.columns.values()].filter(({ side }) => side === "from");
  const reach = (step: Step, column: NodeColumn): Join[] | undefined => joinsBack(preagg, { step, column });
  const ways = foreign.map(({ column }) => reach(join.parent, column));
  // A condition that names no column of its parent gives no way to tell that the parent was joined.
  if (ways.includes(undefined) || (foreign.length === 0 && join.parent.id > 0)) return undefined;
  return [...ways.flatMap((way) => way ?? []), join];
}

/** What the definitions alone can tell: how it would be used, or why it cannot be. */
function fit(preagg: Preagg, candidate: Candidate, { keys }: Question): Rollup | string {
  const measures = measuresOf(candidate.source);
  const lacking = measures.find(({ key }) => !preagg.measures.has(key));
  if (lacking) return `it lacks the measure ${lacking.key}`;
  if (candidate.upstream[0]) return `a filter applies to '${candidate.upstream[0].node.name}', upstream of it`;
  const joins = new Set<Join>();
  for (const { name } of attributesOf([...keys, ...candidate.filters])) {
    const place = candidate.places.get(name);
    const way = place && joinsBack(preagg, place);
    if (!way) return `it lacks '${name}'`;
    for (const join of way) joins.add(join);
  }
  const rigid = measures.find(({ merge }) => !merge);
  if (rigid) {
    const grouped = keys.flatMap((key) => candidate.places.get(plainAttribute(key)?.name ?? "") ?? []);
    const isGrouped = (stored: Stored): boolean =>
      grouped.some(
        (place) =>
          storedFor(preagg, place) === stored &&
          place.grain === stored.place.grain &&
          place.fallback === stored.place.fallback,
      );
    if (distinctMeasures(preagg).length > 0 || joins.size > 0 || !preagg.grain.every(isGrouped))
      return `${rigid.key} cannot be rolled up from its grain`;
  }
  return { preagg, joins: [...joins].sort((a, b) => a.id - b.id) };
}

export function whyUnfit(
  { definition, table, sql }: Preagg,
  { pinned: { snapshot, stored } }: Evidence,
): string | undefined {
  const { origin, tie } = definition;
  if (origin === "built") {
    const view = stored(table);
    if (view?.view?.sql !== sql) return "its materialized view is gone or has another query; build it again";
    const why = whyStale(snapshot, view);
    return why && `it is stale: ${why}`;
  }
  if (!tie) return "it has no availability record";
  if (tie.sql !== sql) return "it is stale: a definition under it has changed";
  const input = changedInput(snapshot, tie.inputs);
  if (input !== undefined) return `it is stale: '${input.replace("/", ".")}' has changed`;
  return tie.expires !== undefined && snapshot.taken > tie.expires
    ? "it is stale: it is past its declared age"
    : undefined;
}

/** Its own joins must have lost no row and repeated none, where the request would not make them, and it must lack no time. */
async function whyRowsDiffer(
  { preagg, joins }: Rollup,
  candidate: Candidate,
  evidence: Evidence,
): Promise<string | undefined> {
  const extra = preagg.joins.filter((join) => !candidate.joins.includes(join));
  const outer = preagg.joins.find(addsRows);
  if (outer && extra.length + joins.length > 0)
    return `its join to '${outer.node.name}' adds rows, so only the same joins can use it`;
  const isSafe = candidate.source.aggregates.every(({ isDuplicateSafe }) => isDuplicateSafe);
  // Joining a dimension a second time must give the row that it gave the first time.
  for (const { link } of [...(isSafe ? [] : extra), ...joins.filter((join) => preagg.joins.includes(join))])
    if (await evidence.repeatedBy(link)) return `its join to '${link.to.name}' multiplies rows`;
  for (const { link: inner, path } of extra.filter(({ link }) => link.spec.join_type !== "left"))
    for (const { link } of path)
      if (await evidence.losesRows(link))
        return `its inner join to '${inner.to.name}' has dropped rows that this request keeps`;
  const underDistinct = distinctMeasures(preagg).flatMap(({ operands }) => [...operands.values()]);
  for (const attribute of [...preagg.grain.map(({ attribute }) => attribute), ...underDistinct]) {
    const place = present(preagg.places.get(attribute.name));
    const columns = await evidence.columnsOf(place.step.node);
    if (typeof columns !== "string" && columns.get(place.column.name.toLowerCase())?.type.kind === "multi")
      return `it counts a row once for each value of '${attribute.name}'`;
  }
  const { availability } = preagg.definition;
  if (!hasRange(availability)) return undefined;
  const partition = partitionOf(preagg);
  if (!partition) return "its availability record has a range, and temporal_partitions names none of its dimensions";
  return missedRows(candidate, availability, partition, await evidence.extentOf(partition, preagg));
}

export async function matchPreaggs(
  candidate: Candidate,
  question: Question,
  { state, evidence }: Router,
): Promise<{ verdicts: PreaggVerdict[]; rollup?: Rollup }> {
  const reasons = new Map<Preagg, string>();
  const fitting = new Set<Rollup>();
  const preaggs = state.preaggsOf(candidate.node);
  for (const preagg of preaggs) {
    const found = question.useMaterialized
      ? (whyUnfit(preagg, evidence) ?? fit(preagg, candidate, question))
      : "the request asks for none";
    if (typeof found === "string") reasons.set(preagg, found);
    else fitting.add(found);
  }
  const widthOf = (preagg: Preagg): number => preagg.grain.length + distinctMeasures(preagg).length;
  const widest = Math.max(...preaggs.map(widthOf));
  let rollup: Rollup | undefined;
  while (!rollup && fitting.size > 0) {
    const best = minBy(fitting, ({ joins, preagg }) => joins.length * (widest + 1) + widthOf(preagg)) as Rollup;
    fitting.delete(best);
    const why = await whyRowsDiffer(best, candidate, evidence);
    if (why) reasons.set(best.preagg, why);
    else rollup = best;
  }
  const how = rollup?.joins.length
    ? `, joined back to ${rollup.joins.map(({ node }) => `'${node.name}'`).join(", ")}`
    : "";
  const verdicts = preaggs.map((preagg) => {
    const used = preagg === rollup?.preagg;
    const verdict = used
      ? `it is current, and covers the request${how}`
      : (reasons.get(preagg) ?? `'${rollup?.preagg.name}' needs no more joins or columns`);
    return { name: preagg.name, used, verdict };
  });
  return { verdicts, rollup };
}
