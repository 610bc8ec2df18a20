// The attributes that can be added to a request. Each is tried by the router itself, so what is offered is served.
import { MortiseError } from "../../base/errors.ts";
import { attributeOf } from "../model/attributes.ts";
import { type Attribute, distinctByName, type Metric } from "../model/model.ts";
import { ask, keyOf, type Question } from "../request.ts";
import { joinCount } from "./candidate.ts";
import { explain } from "./explanation.ts";
import { attributesFrom, stemsOf } from "./paths.ts";
import type { Choice, Router } from "./route.ts";

export interface Offered {
  readonly attribute: Attribute;
  /** Only a link upstream reaches it, so it cannot be grouped by. */
  readonly isFilterOnly: boolean;
  /** For each metric, the sources that could serve the request with it. */
  readonly sources: readonly { metric: string; source: string; joins: number; path: readonly string[] }[];
}

export interface Withheld {
  readonly attribute: Attribute;
  readonly reasons: readonly string[];
}

export interface Dimensions {
  readonly available: readonly Offered[];
  readonly dropped: readonly Withheld[];
}

export function attributesOfMetrics(bases: readonly Metric[]): Attribute[] {
  const nodes = new Set(bases.flatMap(({ sources }) => sources.flatMap(({ node }) => [node, ...stemsOf(node)])));
  const parents = new Set(bases.flatMap(({ sources }) => sources.map(({ node }) => node)));
  const linked = [...nodes].flatMap((from) =>
    attributesFrom(from).filter(({ node }) => parents.has(from) || node !== from),
  );
  return distinctByName(linked).sort((a, b) => (a.name < b.name ? -1 : 1));
}

export async function availableDimensions(question: Question, router: Router): Promise<Dimensions> {
  if (!(await router.canServe(question))) await explain(question, await router.routes(question), router);
  const available: Offered[] = [];
  const dropped: Withheld[] = [];
  const seen = new Set(question.keys.map(({ name }) => name));
  const waiting = attributesOfMetrics(question.bases);
  for (const attribute of waiting) {
    if (seen.has(attribute.name)) continue;
    seen.add(attribute.name);
    const verdict = await tryAdding(attribute, question, router);
    if ("sources" in verdict) available.push(verdict);
    else dropped.push(verdict);
    // Facts that reach a dimension by unlike roles still share its bare name.
    if ("reasons" in verdict && attribute.roles) waiting.push(attributeOf(attribute.node, attribute.column));
  }
  return { available, dropped };
}

async function tryAdding(attribute: Attribute, question: Question, router: Router): Promise<Offered | Withheld> {
  const choicesFor = async (changed: Question): Promise<Choice[]> => {
    const choices: Choice[] = [];
    for (const metric of question.bases)
      choices.push(await router.choose(metric, { ...changed, pins: question.pins }, true));
    return choices;
  };
  const { metrics, keys, before, after } = question;
  const term = keyOf(attribute);
  let grouped: Choice[];
  try {
    grouped = await choicesFor(ask(metrics, [...keys, term], [...before, ...after]));
  } catch (error) {
    if (error instanceof MortiseError && error.category === "INVALID_INPUT")
      return { attribute, reasons: [error.reason] };
    throw error;
  }
  const isServed = (choices: readonly Choice[]): boolean => choices.every(({ chosen }) => chosen);
  const choices = isServed(grouped) ? grouped : await choicesFor({ ...question, before: [...before, term] });
  if (!isServed(choices)) {
    const reasons = grouped
      .filter(({ chosen }) => !chosen)
      .flatMap(({ candidates }) =>
        candidates.flatMap(({ node, obstacles }) => obstacles.map(({ reason }) => `${node.name}: ${reason}`)),
      );
    return { attribute, reasons: [...new Set(reasons)] };
  }
  const sources = choices.flatMap(({ metric, candidates }) =>
    candidates
      .filter(({ obstacles }) => obstacles.length === 0)
      .map((each) => ({
        metric: metric.name,
        source: each.node.name,
        joins: joinCount(each),
        path: [each.node, ...(each.places.get(attribute.name)?.step.path ?? []).map(({ node }) => node)].map(
          ({ name }) => name,
        ),
      })),
  );
  return { attribute, isFilterOnly: choices !== grouped, sources };
}
