// Why a request went where it did, or nowhere. One record serves for both.
import { MortiseError } from "../../base/errors.ts";
import type { Attribute } from "../model/model.ts";
import type { PreaggVerdict } from "../preaggs/match.ts";
import { ask, filterText, type Question, type Term } from "../request.ts";
import { type Candidate, joinCount } from "./candidate.ts";
import type { Route, Router } from "./route.ts";

interface SourceVerdict {
  readonly source: string;
  /** Null if it was dropped. */
  readonly joins: number | null;
  readonly reasons: readonly string[];
}

interface NearRequest {
  readonly metrics: readonly string[];
  readonly dimensions: readonly string[];
  readonly filters: readonly string[];
}

export interface Explanation {
  readonly metrics: readonly {
    readonly metric: string;
    readonly chosen: string | null;
    readonly valid_through_ts?: number;
    readonly sources: readonly SourceVerdict[];
    readonly preaggs: readonly PreaggVerdict[];
  }[];
  /** When there is no answer: requests like it that have one. */
  readonly nearest: readonly NearRequest[];
  readonly warnings: readonly string[];
}

const MOST_NEAREST = 5;
/** Of the ways to give up a part of the request, with one source for each metric. */
const MOST_TRIED = 64;

export class Unserved extends MortiseError {
  constructor(readonly explanation: Explanation) {
    const failures = explanation.metrics
      .filter(({ chosen }) => chosen === null)
      .flatMap(({ metric, sources }) => [
        `No source of '${metric}' can serve this request:`,
        ...sources.map(({ source, reasons }) => `  ${source}: ${reasons.join("; ")}`),
      ]);
    const nearest = explanation.nearest.map(
      ({ metrics, dimensions, filters }) =>
        `  ${metrics.join(", ")} ${dimensions.length > 0 ? `by ${dimensions.join(", ")}` : "in total"}${filters.length > 0 ? ` where ${filters.join(" AND ")}` : ""}`,
    );
    const lines = [
      ...failures,
      ...(nearest.length > 0 ? ["The nearest requests that can be served:", ...nearest] : []),
    ];
    super("INVALID_INPUT", lines.join("\n"), { code: "NO_SOURCE" });
  }
}

function sourceVerdict(candidate: Candidate): SourceVerdict {
  const reasons = candidate.obstacles.map(({ reason }) => reason);
  return { source: candidate.node.name, joins: reasons.length > 0 ? null : joinCount(candidate), reasons };
}

/** Throws `Unserved` unless every metric has a source. */
export async function explain(question: Question, routes: readonly Route[], router: Router): Promise<Explanation> {
  const metrics = routes.map(({ metric, chosen, candidates, verdicts }) => ({
    metric: metric.name,
    chosen: chosen?.node.name ?? null,
    valid_through_ts: chosen && router.state.availabilityOf(chosen.node)?.valid_through_ts,
    sources: candidates.map(sourceVerdict),
    preaggs: verdicts,
  }));
  if (routes.some(({ chosen }) => !chosen))
    throw new Unserved({ metrics, nearest: await nearest(question, routes, router), warnings: [] });
  const dated = new Map(
    metrics.flatMap(({ chosen, valid_through_ts: time }) => (time === undefined ? [] : [[chosen, time]])),
  );
  const times = [...dated].map(([source, time]) => `'${source}' through ${time}`).join(", ");
  const warnings = new Set(dated.values()).size > 1 ? [`The sources are valid through different times: ${times}`] : [];
  return { metrics, nearest: [], warnings };
}

/** The request less what stands in each source's way, and less the metrics that fail. The smallest changes come first. */
async function nearest(question: Question, routes: readonly Route[], router: Router): Promise<NearRequest[]> {
  const { metrics, keys, before, after } = question;
  const failed = routes.filter(({ chosen }) => !chosen);
  let picks: Candidate[][] = [[]];
  for (const { candidates } of failed)
    picks = picks.flatMap((pick) => candidates.map((each) => [...pick, each])).slice(0, MOST_TRIED);
  const trials = picks.map((pick) => {
    const isBlamed = (attribute: Attribute): boolean =>
      pick.some(({ obstacles }) => obstacles.some(({ blames }) => blames?.(attribute)));
    const stays = ({ operands }: Term): boolean => ![...operands.values()].some(isBlamed);
    return { metrics, keys: keys.filter(stays), before: before.filter(stays) };
  });
  trials.push({
    metrics: metrics.filter(({ bases }) => !failed.some(({ metric }) => bases.includes(metric))),
    keys: [...keys],
    before: [...before],
  });

  const found = new Map<string, NearRequest>();
  const names = (items: readonly { name: string }[]): string[] => items.map(({ name }) => name);
  for (const trial of trials.filter((each) => each.metrics.length > 0)) {
    const kept = after.filter(({ operands }) =>
      [...operands.values()].every((each) => names([...trial.metrics, ...trial.keys]).includes(each.name)),
    );
    const near = ask(trial.metrics, trial.keys, [...trial.before, ...kept]);
    const request = {
      metrics: names(near.metrics),
      dimensions: names(near.keys),
      filters: [...near.before, ...near.after].map(filterText),
    };
    if (!found.has(JSON.stringify(request)) && (await router.canServe(near)))
      found.set(JSON.stringify(request), request);
  }
  const sizeOf = (request: NearRequest): number => Object.values(request).flat().length;
  return [...found.values()].sort((a, b) => sizeOf(b) - sizeOf(a)).slice(0, MOST_NEAREST);
}
