// `SELECT ... FROM metrics`: the question that it asks, and the SELECT that is left to do over the answer.
import { invalidInput, located, present, unsupported } from "../../base/errors.ts";
import type { StandIn } from "../../plan/bind/scope.ts";
import type { Expr } from "../../plan/expr.ts";
import { isNumeric, isTime, typeName } from "../../plan/types.ts";
import { literalOf } from "../../sql/parse-operand.ts";
import type { Expression, Name, OrderItem, Query, Select } from "../../sql/syntax.ts";
import { isAggregateCall } from "../model/measures.ts";
import { findOperand } from "../model/metrics.ts";
import { type Attribute, distinctByName, type Metric, type Nodes } from "../model/model.ts";
import {
  ask,
  attributesOf,
  filterText,
  hasNoMetric,
  keyFor,
  type MetricRequest,
  plainAttribute,
  type Question,
  type Term,
  termOf,
} from "../request.ts";
import { outputNames } from "../sql/columns.ts";
import { directionText } from "../sql/print.ts";
import { conjunctsOf, hasPart, isSubquery, mapExpression, namesIn, walk } from "../sql/tree.ts";

const MILLISECONDS = { date: 86_400_000, timestamp: 1 / 1000 };

/** The compiled SQL repeats a filter for each source, and routing reads its bounds, so a parameter becomes its value. */
function spelt(value: Expr | undefined, { at }: Expression): Expression {
  if (value && value.kind !== "literal")
    throw unsupported(`A parameter of type ${typeName(value.type)} cannot filter metrics`, at);
  if (!value || value.value === null) return literalOf("null", "", at);
  const { type } = value;
  if (type.kind === "boolean") return literalOf("boolean", String(value.value).toUpperCase(), at);
  if (typeof value.value === "number" && !Number.isFinite(value.value))
    throw unsupported(`The parameter ${value.value} cannot filter metrics`, at);
  if (!isTime(type)) return literalOf(isNumeric(type) ? "number" : "string", String(value.value), at);
  const form = type.kind as keyof typeof MILLISECONDS;
  return literalOf(
    form,
    new Date(Math.round(Number(value.value) * MILLISECONDS[form])).toISOString().slice(0, -1).replace("T", " "),
    at,
  );
}

export class MetricSelect {
  private readonly items: readonly (Select["items"][number] & { kind: "value" })[];
  private readonly aliases: ReadonlyMap<string, Expression>;

  constructor(
    private readonly select: Select,
    private readonly orderBy: readonly OrderItem[],
    private readonly nodes: Nodes,
    private readonly parameters: readonly Expr[] = [],
  ) {
    this.items = select.items.map((item) => {
      if (item.kind === "star")
        throw invalidInput("Name the metrics and attributes to select; only a cube has a *", item.at);
      return item;
    });
    this.aliases = new Map(
      this.items.flatMap(({ alias, value }) => (alias === undefined ? [] : [[alias.toLowerCase(), value]])),
    );
  }

  /** Without GROUP BY, it groups by whatever it selects that is not a metric. */
  question(options: Pick<MetricRequest, "sources" | "useMaterialized">): Question {
    const { where, having, groupBy, at } = this.select;
    const outer = [
      ...this.items.map(({ value }) => value),
      ...conjunctsOf(having),
      ...this.orderBy.map(({ value }) => value),
    ];
    const operands: (Attribute | Metric)[] = [];
    walk(
      outer.map((value) => this.prepared(value)),
      (part) => {
        if (part.kind === "name" && !this.aliasOf(part)) operands.push(this.operandOf(part));
        return !isSubquery(part);
      },
    );
    const metrics = distinctByName(operands.filter((operand) => operand.kind === "metric"));
    if (metrics.length === 0) throw invalidInput("A SELECT from metrics needs at least one metric", at);
    const keys = groupBy ? groupBy.flatMap((element) => this.keysOf(element)) : this.selectedKeys();
    const filters = conjunctsOf(where).map((filter) => termOf(this.prepared(filter), this.nodes));
    const question = located(at, () => ask(metrics, keys, filters, options));
    const unasked = question.keys.find((key) => !keys.includes(key));
    if (unasked) throw invalidInput(`These metrics require '${unasked.name}'; add it to GROUP BY`, at);
    return question;
  }

  /** `answer` has the question's keys, and then its metrics. */
  over({ keys, metrics }: Question, answer: Query): StandIn {
    const { having, at } = this.select;
    const names = outputNames(keys, metrics);
    const meanings = [...keys, ...metrics].map(({ name }) => name);
    const placeOf = (part: Expression): number => {
      const operand = part.kind === "name" && this.operandOf(part);
      if (!operand) return this.couldBeKey(part) ? meanings.indexOf(termOf(part, this.nodes).name) : -1;
      const column = operand.kind === "metric" ? operand : keyFor(operand, keys);
      if (column) return meanings.indexOf(column.name);
      throw invalidInput(`'${operand.name}' is neither a metric nor in GROUP BY`, part.at);
    };
    const restated = (whole: Expression): Expression =>
      mapExpression(whole, (part) => {
        const aliased = part.kind === "name" && this.aliasOf(part);
        if (aliased) return restated(this.prepared(aliased));
        const name = names[placeOf(part)];
        return name === undefined ? undefined : { kind: "name", parts: ["metrics", name], at: part.at };
      });
    const outer = (whole: Expression): Expression => restated(this.prepared(whole));
    const items = this.items.map((item) => {
      const { value } = item;
      // A name in one piece is how a tool asks for a column that it has seen listed.
      const own =
        value.kind === "name"
          ? value.parts.length === 1
            ? value.parts[0]
            : names[placeOf(this.prepared(value))]
          : undefined;
      return { ...item, value: outer(value), alias: item.alias ?? own };
    });
    const from = { kind: "aliased", table: answer, alias: { name: "metrics", at }, at } as const;
    return {
      select: { ...this.select, items, from, where: having && outer(having), groupBy: undefined, having: undefined },
      orderBy: this.orderBy.map((item) => ({ ...item, value: outer(item.value) })),
    };
  }

  /** The same as a request, for a SELECT that does no more than one can. */
  request(limit: number | undefined): MetricRequest {
    const { keys, metrics, before, after } = this.question({});
    const { having, distinct, at } = this.select;
    const isPlain =
      [...this.items, ...this.orderBy].every(({ value }) => value.kind === "name") &&
      keys.every(({ expression }) => expression.kind === "name");
    if (having || distinct || !isPlain)
      throw invalidInput("This route takes only names, and no HAVING; send the rest to /druid/v2/sql", at);
    const names = (terms: readonly { name: string }[]): string[] => terms.map(({ name }) => name);
    const orderby = this.orderBy.map(
      (item) => termOf(this.prepared(this.aliasOf(item.value) ?? item.value), this.nodes).name + directionText(item),
    );
    const filters = [...before, ...after].map(filterText);
    return { metrics: names(metrics), dimensions: names(keys), filters, orderby, limit };
  }

  private keysOf(element: NonNullable<Select["groupBy"]>[number]): Term[] {
    if (element.kind !== "keys")
      throw unsupported("Metrics cannot be grouped by ROLLUP, CUBE or GROUPING SETS", this.select.at);
    return element.keys.map((key) => {
      const numbered =
        key.kind === "literal" && key.form === "number" ? this.items[Number(key.text) - 1]?.value : undefined;
      const term = termOf(this.prepared(numbered ?? this.aliasOf(key) ?? key), this.nodes);
      if (hasNoMetric(term) && term.operands.size > 0) return term;
      throw invalidInput("GROUP BY takes attributes, and expressions over them", key.at);
    });
  }

  /** The largest parts of its items that have attributes and no metric. */
  private selectedKeys(): Term[] {
    const keys: Term[] = [];
    for (const { value } of this.items)
      mapExpression(this.prepared(value), (part) => {
        const term = this.couldBeKey(part) && termOf(part, this.nodes);
        if (!term || term.operands.size === 0 || !hasNoMetric(term)) return undefined;
        keys.push(term);
        return part;
      });
    // An expression over other keys splits no group, and is left to the statement's own dialect.
    const plain = new Set(keys.flatMap((key) => plainAttribute(key)?.name ?? []));
    return keys.filter((key) => plainAttribute(key) || attributesOf([key]).some(({ name }) => !plain.has(name)));
  }

  private couldBeKey(whole: Expression): boolean {
    const isWindow = (part: Expression): boolean => part.kind === "call" && Boolean(part.over);
    return (
      whole.kind !== "literal" &&
      whole.kind !== "interval" &&
      whole.kind !== "row" &&
      !hasPart(
        whole,
        (part) => isSubquery(part) || isWindow(part as Expression) || Boolean(this.aliasOf(part as Expression)),
      )
    );
  }

  /** A node's or an attribute's name has a dot, so it is never taken for an alias. */
  private aliasOf(part: Expression): Expression | undefined {
    const name = part.kind === "name" ? part.parts.join(".") : ".";
    const aliased = name.includes(".") ? undefined : this.aliases.get(name.toLowerCase());
    const isCircular = namesIn(aliased).some(
      ({ parts }) => this.aliases.has(parts.join(".").toLowerCase()) && !parts.join(".").includes("."),
    );
    return isCircular ? undefined : aliased;
  }

  private operandOf({ parts, at }: Name): Attribute | Metric {
    return located(at, () => findOperand(this.nodes, parts.join(".")));
  }

  /** Without parameters, the table's name before a column's, or MEASURE around a metric. */
  private prepared(whole: Expression): Expression {
    const { from } = this.select;
    const table = from?.kind === "aliased" ? from.alias.name : "metrics";
    return mapExpression(whole, (part) => {
      if (part.kind === "parameter") return spelt(this.parameters[part.index], part);
      if (part.kind === "name") {
        const rest = part.parts.slice(1);
        const isQualified = part.parts[0] === table && rest.length === 1 && present(rest[0]).includes(".");
        return isQualified ? { ...part, parts: rest } : part;
      }
      if (part.kind === "call" && part.name === "MEASURE" && part.args.length === 1)
        return this.prepared(present(part.args[0]));
      if (isAggregateCall(part))
        throw invalidInput("A metric is already aggregated; select it by its name, or as MEASURE(name)", part.at);
      return undefined;
    });
  }
}
