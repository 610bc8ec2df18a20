// The choice of a source for each metric: of those that can answer, the one with the fewest joins, and then the first.
import type { Metric, NodeColumn, TableNode } from "../model/model.ts";
import { matchPreaggs, type PreaggVerdict, type Rollup } from "../preaggs/match.ts";
import type { Question } from "../request.ts";
import type { State } from "../state.ts";
import {
  type Candidate,
  candidateFor,
  guardedJoins,
  joinCount,
  multiplies,
  type Obstacle,
  type Selection,
} from "./candidate.ts";
import type { Evidence } from "./evidence.ts";
import { missedBound } from "./ranges.ts";

export interface Choice {
  readonly metric: Metric;
  /** In the order of declaration. */
  readonly candidates: readonly Candidate[];
  readonly chosen?: Candidate;
}

export interface Route extends Choice {
  readonly verdicts: readonly PreaggVerdict[];
  readonly rollup?: Rollup;
}

export class Router {
  constructor(
    readonly state: State,
    readonly evidence: Evidence,
  ) {}

  async routes(question: Question): Promise<Route[]> {
    const routes: Route[] = [];
    for (const metric of question.bases) {
      const choice = await this.choose(metric, question);
      const beneath = choice.chosen ? await matchPreaggs(choice.chosen, question, this) : { verdicts: [] };
      routes.push({ ...choice, ...beneath });
    }
    return routes;
  }

  async canServe(question: Question): Promise<boolean> {
    for (const metric of question.bases) if (!(await this.choose(metric, question)).chosen) return false;
    return true;
  }

  /** The rows of a source that has already lost are not looked at, unless `isThorough`. */
  async choose(metric: Metric, question: Question, isThorough = false): Promise<Choice> {
    const pin = question.pins.get(metric);
    const ranked = metric.sources
      .map((source) => candidateFor(source, question))
      .sort((a, b) => joinCount(a) - joinCount(b));
    const candidates: Candidate[] = [];
    let chosen: Candidate | undefined;
    for (const each of ranked) {
      const isPassedOver = pin !== undefined && pin !== each.node.name;
      const obstacles = [
        ...each.obstacles,
        ...(isPassedOver ? [{ reason: `the request pins '${pin}'` }] : await this.inTables(each)),
      ];
      if (obstacles.length === 0 && (isThorough || !chosen)) obstacles.push(...(await this.inRows(each)));
      const candidate = { ...each, obstacles };
      candidates[metric.sources.indexOf(each.source)] = candidate;
      if (obstacles.length === 0) chosen ??= candidate;
    }
    return { metric, candidates, chosen };
  }

  private async inTables(candidate: Candidate): Promise<Obstacle[]> {
    const reasons = new Set<string>();
    for (const selection of [candidate, ...candidate.upstream]) {
      for (const [node, needed] of columnsRead(selection)) {
        const columns = await this.evidence.columnsOf(node);
        const what = node === candidate.node ? "the measure is absent" : `'${node.name}' cannot be read`;
        if (typeof columns === "string") reasons.add(`${what}: ${columns}`);
        else
          for (const { name } of needed)
            if (!columns.has(name.toLowerCase())) reasons.add(`${what}: its column '${name}' is gone`);
      }
      const missed = missedBound(selection, this.state.availabilityOf(selection.node));
      if (missed) reasons.add(missed);
    }
    return [...reasons].map((reason) => ({ reason }));
  }

  private async inRows(candidate: Candidate): Promise<Obstacle[]> {
    const obstacles: Obstacle[] = [];
    for (const [join, selection] of guardedJoins(candidate)) {
      const example = await this.evidence.repeatedBy(join.link);
      if (example) obstacles.push(multiplies(join, selection, example));
    }
    return obstacles;
  }
}

function columnsRead({ node, places, joins }: Selection): Map<TableNode, NodeColumn[]> {
  const read = new Map<TableNode, NodeColumn[]>([node, ...joins.map((join) => join.node)].map((each) => [each, []]));
  for (const { step, column } of places.values()) read.get(step.node)?.push(column);
  for (const { link } of joins)
    for (const { side, column } of link.columns.values()) read.get(link[side])?.push(column);
  return read;
}
