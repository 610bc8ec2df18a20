// The node graph, with every name resolved and every type known. A push makes a new one; none ever changes.
import { invalidInput } from "../../base/errors.ts";
import { suggestion } from "../../base/suggest.ts";
import type { SqlType } from "../../plan/types.ts";
import type { Call, Expression } from "../../sql/syntax.ts";
import type { TableName } from "../../storage/table.ts";
import type { JoinSpec, SpecOf, TableSpec } from "./spec.ts";

export interface NodeColumn {
  readonly name: string;
  readonly type: SqlType;
}

export interface TableNode {
  readonly kind: "source" | "transform" | "dimension";
  readonly name: string;
  readonly spec: TableSpec;
  /** By name, in lower case. */
  readonly columns: ReadonlyMap<string, NodeColumn>;
  /** Of a source. */
  readonly table?: TableName;
  /** Its query as written, cut wherever that names a node. */
  readonly pieces: readonly (string | TableNode)[];
  readonly reads: readonly TableNode[];
  /** Of those, the ones that each of its rows stems from, so that filtering them filters it. */
  readonly stems: readonly TableNode[];
  /** These two are filled once all nodes exist, since links may run in a circle. */
  readonly links: Link[];
  readonly references: Reference[];
}

export interface LinkColumn {
  readonly side: "from" | "to";
  readonly column: NodeColumn;
}

export interface Link {
  readonly from: TableNode;
  readonly to: TableNode;
  readonly spec: JoinSpec;
  readonly condition: Expression;
  /** What each name in the condition means. */
  readonly columns: ReadonlyMap<Expression, LinkColumn>;
  /** For each column of `to` that the condition equates with one of `from`, that one. Not where '01' could equal 1. */
  readonly keys: ReadonlyMap<NodeColumn, NodeColumn>;
}

export interface Reference {
  readonly own: NodeColumn;
  /** The dimension's column that `own` holds. */
  readonly node: TableNode;
  readonly column: NodeColumn;
  readonly role?: string;
}

export const GRAINS = ["day", "week", "month", "quarter", "year"] as const;
export type Grain = (typeof GRAINS)[number];

export interface Attribute {
  readonly kind: "attribute";
  /** `node.column.grain[roles]`, spelt one way. */
  readonly name: string;
  readonly node: TableNode;
  readonly column: NodeColumn;
  /** Such as `customer->home`; empty if none are named. */
  readonly roles: string;
  readonly grain?: Grain;
}

/** One value that a pre-aggregation can store. */
export interface Measure {
  /** Equal for two measures of one node that compute the same. */
  readonly key: string;
  readonly name: string;
  readonly expression: Expression;
  readonly operands: ReadonlyMap<Expression, Attribute>;
  /** The function that combines its values. Under DISTINCT it is a column to group by; with neither it cannot roll up. */
  readonly merge: "SUM" | "MIN" | "MAX" | "ANY_VALUE" | "DISTINCT" | undefined;
}

/** One call of an aggregate function in a metric. */
export interface Aggregate {
  readonly kind: "aggregate";
  readonly key: string;
  readonly name: string;
  readonly call: Call;
  readonly operands: ReadonlyMap<Expression, Attribute>;
  /** Repeating a row leaves it as it is. */
  readonly isDuplicateSafe: boolean;
  readonly measures: readonly Measure[];
  /** SQL that computes it from the columns that store its measures. */
  rollUp(columns: readonly string[]): string;
}

export type Operand = Attribute | Aggregate | Metric;

/** An expression, and what its parts stand for. */
export interface Formula<Part extends Operand = Operand> {
  readonly expression: Expression;
  readonly operands: ReadonlyMap<Expression, Part>;
}

/** One of a metric's queries. That of a derived metric has no node. */
export interface MetricQuery extends Formula {
  readonly node?: TableNode;
  readonly aggregates: readonly Aggregate[];
  readonly windows: readonly Call[];
}

export interface MetricSource extends MetricQuery {
  readonly node: TableNode;
}

export interface Metric {
  readonly kind: "metric";
  readonly name: string;
  readonly spec: SpecOf<"metric">;
  readonly type: SqlType;
  /** In the order of declaration. A derived metric has none. */
  readonly sources: readonly MetricSource[];
  readonly derivation?: MetricQuery;
  /** The metrics with sources that it is made of; itself, if it has sources. */
  readonly bases: readonly Metric[];
  /** Grouped by whether asked for or not, for its own sake or that of a metric below it. */
  readonly required: readonly Attribute[];
  /** How many operands it has with every metric below it written out. */
  readonly size: number;
}

export interface Cube {
  readonly kind: "cube";
  readonly name: string;
  readonly spec: SpecOf<"cube">;
}

export type ModelNode = TableNode | Metric | Cube;
export type Model = ReadonlyMap<string, ModelNode>;

/** Finds nodes. While a model is being built, that builds them. */
export type Nodes = Pick<Model, "get" | "keys">;

export function isTableNode(node: ModelNode | undefined): node is TableNode {
  return node !== undefined && node.kind !== "metric" && node.kind !== "cube";
}

export function shortName({ name }: { readonly name: string }): string {
  return name.slice(name.lastIndexOf(".") + 1);
}

export function findNode(nodes: Nodes, name: string): ModelNode {
  const node = nodes.get(name);
  if (node) return node;
  const known = [...nodes.keys()];
  const longer = known.filter((each) => each.endsWith(`.${name}`));
  throw invalidInput(
    `There is no node '${name}'${longer[0] ? `. Did you mean '${longer[0]}'?` : suggestion(name, known)}`,
  );
}

export function findTable(nodes: Nodes, name: string): TableNode {
  const node = findNode(nodes, name);
  if (isTableNode(node)) return node;
  throw invalidInput(`'${name}' is a ${node.kind}, and a source, transform or dimension is needed here`);
}

export function findMetric(nodes: Nodes, name: string): Metric {
  const node = findNode(nodes, name);
  if (node.kind === "metric") return node;
  throw invalidInput(`'${name}' is a ${node.kind}, not a metric`);
}

export function findColumn(node: Pick<TableNode, "name" | "columns">, name: string): NodeColumn {
  const column = node.columns.get(name.toLowerCase());
  if (column) return column;
  const known = [...node.columns.values()].map((each) => each.name);
  throw invalidInput(`'${node.name}' has no column '${name}'${suggestion(name, known)}`);
}

/** The first of each name. */
export function distinctByName<T extends { readonly name: string }>(items: Iterable<T>): T[] {
  const byName = new Map<string, T>();
  for (const item of items) if (!byName.has(item.name)) byName.set(item.name, item);
  return [...byName.values()];
}
