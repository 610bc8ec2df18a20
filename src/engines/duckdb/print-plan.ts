// A lowered plan as one DuckDB query. A node prints its inputs before its own expressions, which name their columns.

import { columnsOfAll, outerColumns, substituteIn } from "../../plan/columns.ts";
import type { Column, Expr } from "../../plan/expr.ts";
import {
  type Aggregate,
  computed,
  type Definition,
  kept,
  type Plan,
  project,
  type SetOperation,
  type Values,
} from "../../plan/plan.ts";
import { exprsOf, nodesOf, outputOf } from "../../plan/traverse.ts";
import { fenceFor } from "./fence.ts";
import { fromParquet } from "./parquet-types.ts";
import { printAggregateCall, printExpr, printOrderBy, printWindowCall, type Surroundings } from "./print-expr.ts";
import { printSource } from "./print-source.ts";
import { quoteName, quoteType } from "./quote.ts";
import { safeSortKeys } from "./sort-keys.ts";

/** A SELECT that is still open: a parent adds to it while that keeps the meaning, and otherwise nests it. */
interface Block {
  readonly from: string;
  readonly where?: string;
  /** The SQL for each column that FROM does not already provide under its own name. */
  readonly values?: ReadonlyMap<Column, string>;
  /** Whatever follows WHERE. */
  readonly tail?: string;
}

const joinKeywords = { inner: "JOIN", left: "LEFT JOIN", full: "FULL JOIN", semi: "SEMI JOIN", anti: "ANTI JOIN" };

/** The query's columns are `columns` in order, under `names` if those are given. */
export function printQuery(plan: Plan, columns: readonly Column[], names?: readonly string[]): string {
  const printer = new Printer();
  const body = printer.select(printer.block(plan), columns, names?.map(quoteName));
  return printer.definitions.length > 0 ? `WITH ${printer.definitions.join(",\n")}\n${body}` : body;
}

/** SQL takes an aggregate of an enclosing query's columns to be that query's, so they are first made our own. */
function withOwnArguments(plan: Aggregate): Aggregate {
  const outer = [...columnsOfAll(exprsOf(plan))].filter((column) => outerColumns(plan).has(column));
  if (outer.length === 0) return plan;
  const copies = outer.map((column) => computed(column.name, column));
  const input = project(plan.input, [...outputOf(plan.input).map(kept), ...copies]);
  return substituteIn({ ...plan, input }, new Map(copies.map(({ column }, place) => [outer[place] as Column, column])));
}

class Printer implements Surroundings {
  readonly definitions: string[] = [];
  private readonly definitionNames = new Map<Definition, string>();
  private readonly columnNames = new Map<Column, string>();
  /** Columns that the open SELECT takes straight from a table. Each SELECT less is less for the engine to bind. */
  private readonly fields = new Map<Column, string>();
  private aliases = 0;

  name(column: Column): string {
    return this.fields.get(column) ?? this.ownName(column);
  }

  private ownName(column: Column): string {
    if (!this.columnNames.has(column)) this.columnNames.set(column, `v${this.columnNames.size}`);
    return this.columnNames.get(column) as string;
  }

  query(plan: Plan, columns: readonly Column[]): string {
    // Without columns, the only question is whether a row exists.
    return this.select(columns.length > 0 ? this.block(plan) : this.stoppable(plan), columns);
  }

  select({ from, where, values, tail = "" }: Block, columns: readonly Column[], names?: readonly string[]): string {
    const items = columns.map((column, index) => {
      const [value, name] = [values?.get(column) ?? this.name(column), names?.[index] ?? this.ownName(column)];
      return value === name ? name : `${value} AS ${name}`;
    });
    for (const column of columns) this.fields.delete(column);
    return `SELECT ${items.join(", ") || "1"}${from && ` FROM ${from}`}${where ? ` WHERE ${where}` : ""}${tail}`;
  }

  block(plan: Plan): Block {
    switch (plan.kind) {
      case "scan":
        throw new Error("A plan must be lowered before it is printed");
      case "read": {
        const alias = this.alias();
        const from = `${printSource(plan.source)} ${alias}`;
        for (const { column, field } of plan.columns) this.fields.set(column, `${alias}.${quoteName(field)}`);
        if (plan.source.kind !== "parquet") return { from };
        return {
          from,
          values: new Map(plan.columns.map(({ column }) => [column, fromParquet(this.name(column), column.type)])),
        };
      }
      case "values":
        return { from: this.values(plan) };
      case "shared": {
        const alias = this.alias();
        const from = `${this.define(plan.definition)} ${alias}`;
        for (const { column, original } of plan.columns) this.fields.set(column, `${alias}.${this.ownName(original)}`);
        return { from };
      }
      case "filter": {
        const tail = fenceFor(plan);
        const from = tail === undefined ? this.table(plan.input) : this.nest({ ...this.block(plan.input), tail }, plan);
        return { from, where: this.expr(plan.predicate) };
      }
      case "project":
        return {
          ...this.rows(plan.input),
          values: new Map(plan.items.map(({ column, expr }) => [column, this.expr(expr)])),
        };
      case "join": {
        const left = this.table(plan.left);
        const right =
          plan.right.kind === "join" ? this.nest(this.block(plan.right), plan.right) : this.table(plan.right);
        return { from: `${left} ${joinKeywords[plan.type]} ${right} ON ${this.expr(plan.condition)}` };
      }
      case "aggregate":
        return { from: this.aggregate(withOwnArguments(plan)) };
      case "window": {
        const rows = this.rows(plan.input);
        const values = new Map(plan.calls.map((call) => [call.column, printWindowCall(call, this)]));
        return { from: this.nest({ ...rows, values }, plan) };
      }
      case "unnest": {
        const rows = this.rows(plan.input);
        const values = new Map([[plan.column, `unnest(${this.expr(plan.array)})`]]);
        return { from: this.nest({ ...rows, values }, plan) };
      }
      case "sort":
        return { ...this.rows(plan.input), tail: printOrderBy(safeSortKeys(plan), this) };
      case "limit": {
        const { input, count, offset } = plan;
        const rows =
          input.kind === "sort" ? this.block(input) : count === undefined ? this.rows(input) : this.stoppable(input);
        return { ...rows, tail: `${rows.tail ?? ""}${count === undefined ? "" : ` LIMIT ${count}`} OFFSET ${offset}` };
      }
      case "set":
        return { from: this.setOperation(plan) };
    }
  }

  private expr(expr: Expr): string {
    return printExpr(expr, this);
  }

  private alias(): string {
    return `t${this.aliases++}`;
  }

  private nest(block: Block, plan: Plan): string {
    return `(${this.select(block, outputOf(plan))}) ${this.alias()}`;
  }

  /** FROM and WHERE, providing every column of the plan by name. */
  private rows(plan: Plan): Block {
    const block = this.block(plan);
    return block.values || block.tail ? { from: this.nest(block, plan) } : block;
  }

  /**
   * Rows for a reader that may stop early. DuckDB 2.0 streams a CTE to such a reader, and deadlocks if that reader's
   * join waits for the whole of the same CTE; it also makes CTEs of its own. One more CTE in between keeps them apart.
   */
  private stoppable(plan: Plan): Block {
    const mayReadTwice = [...nodesOf(plan)].some(
      ({ kind }) => kind === "join" || kind === "shared" || kind === "window",
    );
    if (!mayReadTwice || outerColumns(plan).size > 0) return this.rows(plan);
    const rows = this.select(this.block(plan), outputOf(plan));
    return { from: `(WITH stoppable AS MATERIALIZED (${rows}) FROM stoppable) ${this.alias()}` };
  }

  /** FROM alone, providing every column of the plan by name. */
  private table(plan: Plan): string {
    const block = this.rows(plan);
    return block.where || !block.from ? this.nest(block, plan) : block.from;
  }

  private define(definition: Definition): string {
    let name = this.definitionNames.get(definition);
    if (!name) {
      const query = this.query(definition.plan, outputOf(definition.plan));
      name = `shared${this.definitions.length}`;
      // Below a LIMIT the engine would compute it again for each reader, and might pick other rows each time.
      const picksRows = [...nodesOf(definition.plan)].some(({ kind }) => kind === "limit" || kind === "window");
      this.definitions.push(`${name} AS ${picksRows ? "MATERIALIZED " : ""}(${query})`);
      this.definitionNames.set(definition, name);
    }
    return name;
  }

  private values({ columns, rows }: Values): string {
    if (columns.length === 0) return rows.length === 1 ? "" : `range(${rows.length}) ${this.alias()}`;
    const names = `${this.alias()}(${columns.map((column) => this.name(column)).join(", ")})`;
    if (rows.length === 0)
      return `(SELECT ${columns.map(({ type }) => `NULL::${quoteType(type)}`).join(", ")} LIMIT 0) ${names}`;
    return `(VALUES ${rows.map((row) => `(${row.map((value) => this.expr(value)).join(", ")})`).join(", ")}) ${names}`;
  }

  private aggregate(plan: Aggregate): string {
    const { input, keys, calls, sets } = plan;
    if (keys.length + calls.length === 0) return `range(${sets?.length ?? 1}) ${this.alias()}`;
    const rows = this.rows(input);
    const values = new Map([
      ...keys.map(({ column, expr }) => [column, this.expr(expr)] as const),
      ...calls.map((call) => [call.column, printAggregateCall(call, this)] as const),
    ]);
    const ordinals = (places: Iterable<number>): string => Array.from(places, (place) => place + 1).join(", ");
    const grouping = sets
      ? `GROUPING SETS (${sets.map((set) => `(${ordinals(set)})`).join(", ")})`
      : ordinals(keys.keys());
    return this.nest({ ...rows, values, tail: grouping && ` GROUP BY ${grouping}` }, plan);
  }

  private setOperation({ operator, branches, columns }: SetOperation): string {
    const names = columns.map((column) => this.ownName(column));
    const queries = branches.map((branch) => `(${this.select(this.block(branch.input), branch.columns, names)})`);
    return `(${queries.join(` ${operator.toUpperCase()} `)}) ${this.alias()}`;
  }
}
