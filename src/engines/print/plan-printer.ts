// A lowered plan as one query, as far as the engines agree. A node prints its inputs before its own expressions, which
// name their columns.
import { columnsOfAll, outerColumns, substituteIn } from "../../plan/columns.ts";
import type { Column } from "../../plan/expr.ts";
import {
  type Aggregate,
  type AggregateCall,
  computed,
  type Definition,
  type Filter,
  type Join,
  kept,
  type Limit,
  type Plan,
  project,
  type Read,
  type SetOperation,
  type Sort,
  type Values,
  type WindowCall,
} from "../../plan/plan.ts";
import { exprsOf, nodesOf, outputOf } from "../../plan/traverse.ts";
import { ExprPrinter } from "./expr-printer.ts";

/** A SELECT that is still open: a parent adds to it while that keeps the meaning, and otherwise nests it. */
export interface Block {
  /** What follows SELECT, and speaks of the items of this FROM. */
  readonly hint?: string;
  readonly from: string;
  readonly where?: string;
  /** The SQL for each column that FROM does not already provide under its own name. */
  readonly values?: ReadonlyMap<Column, string>;
  /** Whatever follows WHERE. */
  readonly tail?: string;
}

/** Computed again for each reader, such a plan might give each other rows. */
export function picksRows(plan: Plan): boolean {
  return [...nodesOf(plan)].some(({ kind }) => kind === "limit" || kind === "window");
}

/** SQL takes an aggregate of an enclosing query's columns to be that query's, so they are first made our own. */
function withOwnArguments(plan: Aggregate): Aggregate {
  const outer = [...columnsOfAll(exprsOf(plan))].filter((column) => outerColumns(plan).has(column));
  if (outer.length === 0) return plan;
  const copies = outer.map((column) => computed(column.name, column));
  const input = project(plan.input, [...outputOf(plan.input).map(kept), ...copies]);
  return substituteIn({ ...plan, input }, new Map(copies.map(({ column }, place) => [outer[place] as Column, column])));
}

export abstract class PlanPrinter extends ExprPrinter {
  /** Columns that the open SELECT takes straight from a table. Each SELECT less is less for the engine to bind. */
  protected readonly fields = new Map<Column, string>();
  private readonly definitions: string[] = [];
  private readonly definitionNames = new Map<Definition, string>();
  private readonly columnNames = new Map<Column, string>();
  private aliases = 0;

  /** The function that gives a row for each element of an array. */
  protected abstract readonly unnest: string;
  protected abstract read(plan: Read): Block;
  protected abstract join(plan: Join): Block;
  protected abstract limit(plan: Limit): Block;
  protected abstract aggregateCall(call: AggregateCall | WindowCall): string;
  /** What follows AS in a WITH clause. */
  protected abstract definition(plan: Plan): string;

  /** The whole query. Its columns are `columns` in order, under `names` if those are given. */
  statement(plan: Plan, columns: readonly Column[], names?: readonly string[]): string {
    const body = this.select(this.block(plan), columns, names);
    return this.definitions.length > 0 ? `WITH ${this.definitions.join(",\n")}\n${body}` : body;
  }

  protected name(column: Column): string {
    return this.fields.get(column) ?? this.ownName(column);
  }

  protected ownName(column: Column): string {
    if (!this.columnNames.has(column)) this.columnNames.set(column, `v${this.columnNames.size}`);
    return this.columnNames.get(column) as string;
  }

  protected query(plan: Plan, columns: readonly Column[]): string {
    return this.select(this.block(plan), columns);
  }

  protected select(block: Block, columns: readonly Column[], names?: readonly string[]): string {
    const { hint = "", from, where, values, tail = "" } = block;
    const items = columns.map((column, index) => {
      const [value, name] = [values?.get(column) ?? this.name(column), names?.[index] ?? this.ownName(column)];
      return value === name ? name : `${value} AS ${name}`;
    });
    for (const column of columns) this.fields.delete(column);
    return `SELECT ${hint}${items.join(", ") || "1"}${from && ` FROM ${from}`}${where ? ` WHERE ${where}` : ""}${tail}`;
  }

  protected block(plan: Plan): Block {
    switch (plan.kind) {
      case "scan":
        throw new Error("A plan must be lowered before it is printed");
      case "read":
        return this.read(plan);
      case "values":
        return { from: this.values(plan) };
      case "shared": {
        const alias = this.alias();
        const from = `${this.define(plan.definition)} ${alias}`;
        for (const { column, original } of plan.columns) this.fields.set(column, `${alias}.${this.ownName(original)}`);
        return { from };
      }
      case "filter":
        return this.filter(plan);
      case "project":
        return {
          ...this.rows(plan.input),
          values: new Map(plan.items.map(({ column, expr }) => [column, this.expr(expr)])),
        };
      case "join":
        return this.join(plan);
      case "aggregate":
        return { from: this.aggregate(withOwnArguments(plan)) };
      case "window": {
        const rows = this.rows(plan.input);
        const values = new Map(plan.calls.map((call) => [call.column, this.aggregateCall(call)]));
        return { from: this.nest({ ...rows, values }, plan) };
      }
      case "unnest": {
        const rows = this.rows(plan.input);
        const values = new Map([[plan.column, `${this.unnest}(${this.expr(plan.array)})`]]);
        return { from: this.nest({ ...rows, values }, plan) };
      }
      case "sort":
        return this.sort(plan);
      case "limit":
        return this.limit(plan);
      case "set":
        return this.setOperation(plan);
    }
  }

  protected alias(): string {
    return `t${this.aliases++}`;
  }

  protected nest(block: Block, plan: Plan): string {
    return `(${this.select(block, outputOf(plan))}) ${this.alias()}`;
  }

  /** FROM and WHERE, providing every column of the plan by name. */
  protected rows(plan: Plan): Block {
    const block = this.block(plan);
    return block.values || block.tail ? { from: this.nest(block, plan) } : block;
  }

  /** FROM alone, providing every column of the plan by name. */
  protected table(plan: Plan): string {
    const block = this.rows(plan);
    return block.where || block.hint || !block.from ? this.nest(block, plan) : block.from;
  }

  protected filter({ input, predicate }: Filter): Block {
    return { from: this.table(input), where: this.expr(predicate) };
  }

  protected sort({ input, keys }: Sort): Block {
    return { ...this.rows(input), tail: this.orderBy(keys) };
  }

  protected values({ columns, rows }: Values): string {
    if (columns.length === 0) return rows.length === 1 ? "" : `range(${rows.length}) ${this.alias()}`;
    const names = `${this.alias()}(${columns.map((column) => this.name(column)).join(", ")})`;
    if (rows.length === 0)
      return `(SELECT ${columns.map(({ type }) => `NULL::${this.type(type)}`).join(", ")} LIMIT 0) ${names}`;
    return `(VALUES ${rows.map((row) => `(${this.list(row)})`).join(", ")}) ${names}`;
  }

  protected setOperation({ operator, branches, columns }: SetOperation): Block {
    const names = columns.map((column) => this.ownName(column));
    const queries = branches.map((branch) => `(${this.select(this.block(branch.input), branch.columns, names)})`);
    return { from: `(${queries.join(` ${operator.toUpperCase()} `)}) ${this.alias()}` };
  }

  private define(definition: Definition): string {
    let name = this.definitionNames.get(definition);
    if (!name) {
      const query = this.definition(definition.plan);
      name = `shared${this.definitions.length}`;
      this.definitions.push(`${name} AS ${query}`);
      this.definitionNames.set(definition, name);
    }
    return name;
  }

  private aggregate(plan: Aggregate): string {
    const { input, keys, calls, sets } = plan;
    if (keys.length + calls.length === 0) return `range(${sets?.length ?? 1}) ${this.alias()}`;
    const rows = this.rows(input);
    const values = new Map([
      ...keys.map(({ column, expr }) => [column, this.expr(expr)] as const),
      ...calls.map((call) => [call.column, this.aggregateCall(call)] as const),
    ]);
    const ordinals = (places: Iterable<number>): string => Array.from(places, (place) => place + 1).join(", ");
    const grouping = sets
      ? `GROUPING SETS (${sets.map((set) => `(${ordinals(set)})`).join(", ")})`
      : ordinals(keys.keys());
    return this.nest({ ...rows, values, tail: grouping && ` GROUP BY ${grouping}` }, plan);
  }
}
