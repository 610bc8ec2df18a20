// A routed question as one query. Each source is aggregated apart; the results are stacked and grouped again, which
// keeps one NULL group; and the metrics are computed from that.
import { groupBy } from "../../base/collections.ts";
import { present } from "../../base/errors.ts";
import type { Expression } from "../../sql/syntax.ts";
import { attributesIn } from "../model/attributes.ts";
import {
  type Aggregate,
  type Attribute,
  type Formula,
  type Metric,
  type MetricQuery,
  shortName,
} from "../model/model.ts";
import { keyFor, plainAttribute, type Question, type Term } from "../request.ts";
import type { Candidate } from "../routing/candidate.ts";
import type { Route } from "../routing/route.ts";
import { outputNames } from "./columns.ts";
import type { Definitions } from "./definitions.ts";
import { directionText, nameText, printExpression, printOperand, type Substitute } from "./print.ts";
import { groupedText, named, scanText } from "./scan.ts";
import { walk } from "./tree.ts";

/** The column of a metric that has a window. */
const VALUE = "_value";

/** Metrics that read the same rows. Only these share a scan, so that none changes another's value. */
export interface Scan {
  readonly routes: readonly Route[];
  /** That of the first route, with the places of them all. */
  readonly candidate: Candidate;
}

export function scansOf(routes: readonly Route[]): Scan[] {
  const rowsRead = ({ chosen, rollup }: Route): string =>
    JSON.stringify([chosen?.node.name, chosen?.joins.map(({ id }) => id), rollup?.preagg.name]);
  return [...groupBy(routes, rowsRead).values()].map((group) => {
    const places = new Map(group.flatMap(({ chosen }) => [...present(chosen).places]));
    return { routes: group, candidate: { ...present(group[0]?.chosen), places } };
  });
}

/** The SELECT, whose columns are the keys and then the metrics. */
export function compile(question: Question, routes: readonly Route[], definitions: Definitions): string {
  const { keys, metrics, after } = question;
  const names = outputNames(keys, metrics);
  const level = new Level(routes, new Map(keys.map((key, place) => [key, present(names[place])])), definitions);
  const values = metrics.map((metric, place) => named(level.valueOf(metric), present(names[keys.length + place])));
  const tests = after.map((filter) => printOperand(filter.expression, level.reading(filter)));
  return level.select(values) + (tests.length > 0 ? `\nWHERE ${tests.join(" AND ")}` : "") + endingText(question);
}

export function endingText({ order, limit }: Pick<Question, "order" | "limit">): string {
  const items = order.map((item) => `${item.place + 1}${directionText(item)}`);
  return (items.length > 0 ? `\nORDER BY ${items.join(", ")}` : "") + (limit === undefined ? "" : `\nLIMIT ${limit}`);
}

/** Some metrics, grouped by some keys. */
class Level {
  private readonly totals: string;
  private readonly columns = new Map<Aggregate, string>();
  private readonly windowed = new Map<Metric, { alias: string; join: string }>();

  constructor(
    private readonly routes: readonly Route[],
    /** With the name of each one's column. */
    private readonly keys: ReadonlyMap<Term, string>,
    private readonly definitions: Definitions,
  ) {
    const names = [...keys.values()];
    const taken = new Set(names);
    const scans = scansOf(routes).map(({ routes: own, candidate }) => {
      const byKey = groupBy(
        own.flatMap(({ chosen }) => present(chosen).source.aggregates),
        ({ key }) => key,
      );
      const aggregates = [...byKey.values()].map((same) => {
        const aggregate = present(same[0]);
        const column = taken.has(aggregate.name) ? `${aggregate.name}_${taken.size}` : aggregate.name;
        taken.add(column);
        for (const each of same) this.columns.set(each, nameText(column));
        return { aggregate, column };
      });
      const sql = scanText(candidate, own[0]?.rollup, [...keys.keys()], names, aggregates, definitions);
      return {
        name: definitions.define(`${shortName(candidate.node)}_totals`, sql),
        columns: new Set(aggregates.map(({ column }) => nameText(column))),
      };
    });
    const [grouping, columns] = [names.map(nameText), scans.flatMap((scan) => [...scan.columns])];
    const branches = scans.map(
      ({ name, columns: own }) =>
        `SELECT ${[...grouping, ...columns.map((each) => (own.has(each) ? each : `NULL AS ${each}`))].join(", ")} FROM ${name}`,
    );
    const combined = groupedText(
      grouping,
      columns.map((each) => `ANY_VALUE(${each}) AS ${each}`),
      `(\n${branches.join("\nUNION ALL\n")}\n) facts`,
    );
    this.totals = scans.length > 1 ? definitions.define("combined", combined) : present(scans[0]).name;
  }

  /** To be called once `values` and any filters have been printed, which may add joins. */
  select(values: readonly string[]): string {
    const keys = [...this.keys.values()].map((name) => `t.${nameText(name)}`);
    return `SELECT ${[...keys, ...values].join(", ")}\nFROM ${this.totals} t${[...this.windowed.values()].map(({ join }) => join).join("")}`;
  }

  valueOf(metric: Metric, print = printExpression as typeof printOperand): string {
    const query = this.queryOf(metric);
    return query.windows.length > 0
      ? `${this.windowOf(metric, query)}.${VALUE}`
      : print(query.expression, this.reading(query));
  }

  reading({ operands }: Formula): Substitute {
    return (part) => {
      const operand = operands.get(part);
      if (operand?.kind === "metric") return this.valueOf(operand, printOperand);
      return (
        operand && `t.${operand.kind === "aggregate" ? this.columns.get(operand) : this.keyName(this.keyOf(operand))}`
      );
    };
  }

  private keyOf(attribute: Attribute): Term {
    return present(keyFor(attribute, [...this.keys.keys()]));
  }

  private keyName(key: Term): string {
    return nameText(present(this.keys.get(key)));
  }

  private queryOf(metric: Metric): MetricQuery {
    return metric.derivation ?? present(this.routes.find((route) => route.metric === metric)?.chosen).source;
  }

  /**
   * A window is computed on a level of its own: without the groups that only other metrics have, and without the other
   * attributes of the dimension that orders it, which would split its periods.
   */
  private windowOf(metric: Metric, query: MetricQuery): string {
    const known = this.windowed.get(metric);
    if (known) return known.alias;
    const orderKeys = (window: MetricQuery["windows"][number]): Term[] => {
      const found: Term[] = [];
      walk(window.over?.orderBy, (part) => {
        const operand = query.operands.get(part as Expression);
        if (operand?.kind === "attribute") found.push(this.keyOf(operand));
        return !operand;
      });
      return found;
    };
    const ordering = query.windows.flatMap(orderKeys).flatMap((key) => plainAttribute(key) ?? []);
    const needed = metric.required.map((attribute) => this.keyOf(attribute));
    const splitsPeriods = ({ operands }: Term): boolean =>
      attributesIn(operands).some((each) => ordering.some((by) => areKin(each, by)));
    const keys = [...this.keys].filter(([key]) => needed.includes(key) || !splitsPeriods(key));
    const level = new Level(
      this.routes.filter((route) => metric.bases.includes(route.metric)),
      new Map(keys),
      this.definitions,
    );

    const read = level.reading(query);
    const partitioned: Substitute = (part) => {
      if (part.kind !== "call" || !part.over || !query.windows.includes(part)) return read(part);
      const own = orderKeys(part);
      if (part.over.partitionBy.length > 0 || own.length === 0) return undefined;
      const partitionBy = keys
        .filter(([key]) => !own.includes(key))
        .map(([, name]): Expression => ({ kind: "name", parts: ["t", name], at: part.at }));
      return printExpression({ ...part, over: { ...part.over, partitionBy } }, partitioned);
    };
    const table = this.definitions.define(
      shortName(metric),
      level.select([`${printExpression(query.expression, partitioned)} AS ${VALUE}`]),
    );
    const alias = `w${this.windowed.size + 1}`;
    const on = keys.map(([key]) => `t.${this.keyName(key)} <=> ${alias}.${this.keyName(key)}`).join(" AND ");
    this.windowed.set(metric, { alias, join: `\nLEFT JOIN ${table} ${alias} ON ${on || "TRUE"}` });
    return alias;
  }
}

/** Two attributes of one dimension in one role, or two grains of one column. */
function areKin(a: Attribute, b: Attribute): boolean {
  const isOneRole = a.roles === b.roles || !a.roles || !b.roles;
  return isOneRole && (a.column === b.column || (a.node === b.node && a.node.kind === "dimension"));
}
