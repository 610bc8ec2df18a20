// A request for metrics, and the same with its names resolved.
import { partition } from "../base/collections.ts";
import { invalidInput, located, MortiseError } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import { suggestion } from "../base/suggest.ts";
import { quoteName } from "../sql/quote.ts";
import type { Expression, OrderItem } from "../sql/syntax.ts";
import { attributesIn, findAttribute, meets } from "./model/attributes.ts";
import { findOperand, typeOfOperand } from "./model/metrics.ts";
import {
  type Attribute,
  distinctByName,
  type Formula,
  findMetric,
  findNode,
  type Metric,
  type Nodes,
} from "./model/model.ts";
import { checkCondition } from "./model/typing.ts";
import { printExpression } from "./sql/print.ts";
import { conjunctsOf, NOWHERE, readExpression, walk } from "./sql/tree.ts";

export interface MetricRequest {
  readonly metrics: readonly string[];
  readonly dimensions?: readonly string[];
  readonly filters?: readonly string[];
  readonly orderby?: readonly string[];
  readonly limit?: number;
  /** Adds its filters, and its metrics and dimensions if none are given. */
  readonly cube?: string;
  /** Each is `node`, for every metric that has that source, or `metric=node`. */
  readonly sources?: readonly string[];
  readonly useMaterialized?: boolean;
}

/** Something to group or filter by. */
export interface Term<Part extends Attribute | Metric = Attribute> extends Formula<Part> {
  /** Its text, spelt one way. */
  readonly name: string;
}

export interface Question {
  readonly metrics: readonly Metric[];
  /** Those asked for, and then those that the metrics require. */
  readonly keys: readonly Term[];
  /** The filters that apply before aggregation, and after it. */
  readonly before: readonly Term[];
  readonly after: readonly Term<Attribute | Metric>[];
  /** The metrics that are routed: those with sources, under any metric that is asked for or filtered by. */
  readonly bases: readonly Metric[];
  readonly order: readonly (Omit<OrderItem, "value"> & { readonly place: number })[];
  readonly limit?: number;
  readonly pins: ReadonlyMap<Metric, string>;
  readonly useMaterialized: boolean;
}

export function termOf(expression: Expression, nodes: Nodes): Term<Attribute | Metric> {
  // A subquery is refused here, before its names are taken for attributes.
  printExpression(expression);
  const operands = new Map<Expression, Attribute | Metric>();
  walk(expression, (part) => {
    if (part.kind === "name")
      operands.set(
        part,
        located(part.at, () => findOperand(nodes, part.parts.join("."))),
      );
  });
  return { expression, operands, name: printExpression(expression, (part) => operands.get(part)?.name) };
}

/** As a request's filter, which reads back as the same term. */
export function filterText({ expression, operands }: Term<Attribute | Metric>): string {
  const word = (name: string): string => (/^[a-z_]\w*$/i.test(name) ? name : quoteName(name));
  const words = (names: string, between: string): string => names.split(between).map(word).join(between);
  return printExpression(expression, (part) => {
    const operand = operands.get(part);
    if (operand?.kind !== "attribute") return operand && words(operand.name, ".");
    const { node, column, grain, roles } = operand;
    return `${words(node.name, ".")}.${word(column.name)}${grain ? `.${grain}` : ""}${roles && `[${words(roles, "->")}]`}`;
  });
}

export function keyOf(attribute: Attribute): Term {
  const expression: Expression = { kind: "name", parts: [attribute.name], at: NOWHERE };
  return { name: attribute.name, expression, operands: new Map([[expression, attribute]]) };
}

/** The attribute that a term is, if it is nothing more. */
export function plainAttribute({ expression, operands }: Term): Attribute | undefined {
  return operands.get(expression);
}

export function hasNoMetric(term: Term<Attribute | Metric>): term is Term {
  return [...term.operands.values()].every(({ kind }) => kind === "attribute");
}

/** The key that an attribute outside an aggregate stands for. */
export function keyFor(attribute: Attribute, keys: readonly Term[]): Term | undefined {
  const isMet = (key: Term): boolean => {
    const given = plainAttribute(key);
    return given !== undefined && meets(given, attribute);
  };
  const [key, rival] = keys.filter(isMet);
  const exact = keys.find(({ name }) => name === attribute.name);
  if (exact || !rival) return exact ?? key;
  throw invalidInput(`'${attribute.name}' could be '${key?.name}' or '${rival.name}'; name its role`);
}

export function attributesOf(terms: readonly Term[]): Attribute[] {
  return distinctByName(terms.flatMap(({ operands }) => [...operands.values()]));
}

export function ask(
  metrics: readonly Metric[],
  given: readonly Term[],
  filters: readonly Term<Attribute | Metric>[],
  { sources = [], useMaterialized = true }: Pick<MetricRequest, "sources" | "useMaterialized"> = {},
): Question {
  if (metrics.length + given.length > limits.requestColumns)
    throw invalidInput(`A request takes at most ${limits.requestColumns} metrics and dimensions`);
  const after = filters.filter((filter) => !hasNoMetric(filter));
  const tested = after.flatMap(({ operands }) => [...operands.values()].filter((each) => each.kind === "metric"));
  const all = [...metrics, ...tested];
  const keys = distinctByName(given);
  // A bare name is added last, since a name with a role may meet it.
  const [withRoles, bare] = partition(
    all.flatMap(({ required }) => required),
    ({ roles }) => roles !== "",
  );
  for (const attribute of [...withRoles, ...bare]) if (!keyFor(attribute, keys)) keys.push(keyOf(attribute));
  for (const { name, operands } of after) {
    const loose = attributesIn(operands).find((attribute) => !keyFor(attribute, keys));
    if (loose) throw invalidInput(`The filter ${name} tests a metric, so '${loose.name}' must be among the dimensions`);
  }
  const bases = distinctByName(all.flatMap((metric) => metric.bases));
  const before = filters.filter(hasNoMetric);
  return {
    metrics: distinctByName(metrics),
    keys,
    before,
    after,
    bases,
    order: [],
    pins: pinsOf(sources, bases),
    useMaterialized,
  };
}

function pinsOf(sources: readonly string[], bases: readonly Metric[]): Map<Metric, string> {
  const pins = new Map<Metric, string>();
  for (const written of sources) {
    const [node = "", only] = written
      .split("=")
      .map((part) => part.trim())
      .reverse();
    const meant = bases.filter(({ name }) => only === undefined || name === only);
    if (meant.length === 0)
      throw invalidInput(
        `'${only}' is not a metric with sources in this request${suggestion(
          `${only}`,
          bases.map(({ name }) => name),
        )}`,
      );
    const known = meant.flatMap((metric) => metric.sources.map((source) => source.node.name));
    if (!known.includes(node))
      throw invalidInput(`'${node}' is not a source of ${only ?? "these metrics"}${suggestion(node, known)}`);
    for (const metric of meant.filter((each) => each.sources.some((source) => source.node.name === node))) {
      if (only === undefined && pins.has(metric) && pins.get(metric) !== node)
        throw invalidInput(
          `'${metric.name}' is pinned to both '${pins.get(metric)}' and '${node}'; write metric=source`,
        );
      pins.set(metric, node);
    }
  }
  return pins;
}

export function readFilter(written: string, nodes: Nodes): Term<Attribute | Metric>[] {
  try {
    return conjunctsOf(readExpression(written)).map((conjunct) => {
      const term = termOf(conjunct, nodes);
      checkCondition(
        conjunct,
        new Map([...term.operands].map(([name, each]) => [name, typeOfOperand(each)])),
        "a filter",
      );
      return term;
    });
  } catch (error) {
    throw error instanceof MortiseError ? invalidInput(`In the filter ${written}: ${error.reason}`) : error;
  }
}

function withCube(request: MetricRequest, nodes: Nodes): MetricRequest {
  if (request.cube === undefined) return request;
  const cube = findNode(nodes, request.cube);
  if (cube.kind !== "cube") throw invalidInput(`'${cube.name}' is a ${cube.kind}, not a cube`);
  const { metrics, dimensions } = request.metrics.length > 0 ? request : cube.spec;
  return {
    ...request,
    metrics,
    dimensions: request.dimensions?.length ? request.dimensions : dimensions,
    filters: [...cube.spec.filters, ...(request.filters ?? [])],
  };
}

export function questionOf(given: MetricRequest, nodes: Nodes): Question {
  const request = withCube(given, nodes);
  const { dimensions = [], filters = [], orderby = [], limit } = request;
  if (request.metrics.length === 0) throw invalidInput("A request needs at least one metric");
  const question = ask(
    request.metrics.map((name) => findMetric(nodes, name.trim())),
    dimensions.map((name) => keyOf(findAttribute(nodes, name))),
    filters.flatMap((filter) => readFilter(filter, nodes)),
    request,
  );
  return { ...question, limit, order: orderby.map((item) => orderOf(item, question, nodes)) };
}

export function orderOf(
  written: string,
  { keys, metrics }: Pick<Question, "keys" | "metrics">,
  nodes: Nodes,
): Question["order"][number] {
  const [, name = "", direction, nulls] =
    /^(.*?)(?: (ASC|DESC))?(?: NULLS (FIRST|LAST))?$/is.exec(written.trim().replace(/\s+/g, " ")) ?? [];
  const columns = [...keys, ...metrics].map((column) => column.name);
  const operand = findOperand(nodes, name);
  const place = columns.indexOf((operand.kind === "attribute" ? keyFor(operand, keys) : operand)?.name ?? "");
  if (place < 0) {
    const message = `'${name}' is not among the metrics and dimensions, so it cannot order them`;
    throw new MortiseError("INVALID_INPUT", message, { code: "INVALID_ORDER_BY" });
  }
  return { place, descending: direction?.toUpperCase() === "DESC", nulls: nulls?.toLowerCase() as OrderItem["nulls"] };
}
