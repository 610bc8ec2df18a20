// A plan that has been adapted and lowered, as one query in Spark's SQL. What has no form there is refused by name.
import { outerColumns } from "../../plan/columns.ts";
import { type Call, type Column, type Expr, type Literal, TRUE } from "../../plan/expr.ts";
import { COUNT, GROUPING, MAX, MIN, SUM } from "../../plan/functions/aggregates.ts";
import { isLambda, type Lambda } from "../../plan/functions/lambda.ts";
import { sparkAggregate, sparkTemplate } from "../../plan/functions/spark.ts";
import {
  type AggregateCall,
  ascending,
  type Join,
  type Limit,
  type Plan,
  project,
  type Read,
  type SetOperation,
  SINGLE_ROW,
  type Values,
  type WindowCall,
} from "../../plan/plan.ts";
import { nodesOf, outputOf } from "../../plan/traverse.ts";
import { isFloating, sameType } from "../../plan/types.ts";
import { repeatedArguments } from "../print/expr-printer.ts";
import { type Block, PlanPrinter, picksRows } from "../print/plan-printer.ts";
import { quoteLiteral, quoteName, quoteType } from "./quote.ts";
import { refusal } from "./refusal.ts";
import { fieldType } from "./sources.ts";

const joinKeywords = {
  inner: "JOIN",
  left: "LEFT JOIN",
  full: "FULL JOIN",
  semi: "LEFT SEMI JOIN",
  anti: "LEFT ANTI JOIN",
};

/** Spark computes a repeated argument once by itself, but nested calls would double the SQL. It interprets a lambda. */
const LONGEST_REPEATED = 2000;
const LARGEST_LIMIT = 2n ** 31n - 1n;
/** Clients write "no limit" as a number that no result reaches. */
const NO_LIMIT = 10n ** 15n;
/** Always true. Spark takes it to vary, and so neither moves a filter below it nor computes its rows twice. */
const FENCE = "spark_partition_id() >= 0";

/** Computed twice, it might give other rows, or add doubles in another order. */
function mayVary(plan: Plan): boolean {
  const isExact = ({ fn, column }: AggregateCall): boolean =>
    fn === COUNT || fn === MIN || fn === MAX || fn === GROUPING || (fn === SUM && !isFloating(column.type));
  return picksRows(plan) || [...nodesOf(plan)].some((node) => node.kind === "aggregate" && !node.calls.every(isExact));
}

export class SparkPrinter extends PlanPrinter {
  /** What the query reads, by the names that it uses. */
  readonly sources: Map<string, Read> = new Map();
  protected readonly unnest = "explode";
  protected readonly type = quoteType;
  protected readonly literal = quoteLiteral;
  private bindings = 0;

  /** With `mostTasks`, no scan or union has more partitions. */
  constructor(private readonly mostTasks: number | undefined) {
    super();
  }

  protected call(call: Call): string {
    const { fn, type } = call;
    const args = call.args.map((arg) => this.expr(arg));
    if (isLambda(fn) && fn.name === "let") return this.binding(args, (names) => this.body(fn, names));
    const template = sparkTemplate(call);
    if (template === undefined) throw refusal(`The function ${fn.name.toUpperCase()}`);
    const lambda = (): string => {
      const names = (fn as Lambda).parameters.map(() => `each${this.bindings++}`);
      return `${names.length > 1 ? `(${names.join(", ")})` : names[0]} -> ${this.body(fn as Lambda, names)}`;
    };
    const repeated = repeatedArguments(template, args, LONGEST_REPEATED).filter(
      (place) => call.args[place]?.kind !== "literal",
    );
    if (repeated.length === 0) return this.fill(template, args, type, lambda);
    return this.binding(
      repeated.map((place) => args[place] as string),
      (names) =>
        this.fill(
          template,
          args.map((arg, place) => names[repeated.indexOf(place)] ?? arg),
          type,
          lambda,
        ),
    );
  }

  /** Spark has no way to name a value within an expression, except as the element of an array. */
  private binding(values: readonly string[], body: (names: string[]) => string): string {
    const name = `once${this.bindings++}`;
    const fields = values.map((value, place) => `'f${place}', ${value}`);
    const names = values.map((_, place) => `${name}.f${place}`);
    return `transform(array(named_struct(${fields.join(", ")})), ${name} -> ${body(names)})[0]`;
  }

  private body({ parameters, body }: Lambda, names: readonly string[]): string {
    const outer = parameters.map((parameter) => this.name(parameter));
    const rename = (to: readonly string[]): void => {
      for (const [place, parameter] of parameters.entries()) this.fields.set(parameter, to[place] as string);
    };
    rename(names);
    const printed = this.expr(body);
    rename(outer);
    return printed;
  }

  protected aggregateCall(call: AggregateCall | WindowCall): string {
    const form = sparkAggregate(call);
    if (!form) {
      const how = `${call.distinct ? " with DISTINCT" : ""}${"over" in call ? " over a window" : ""}`;
      throw refusal(`The function ${call.fn.name.toUpperCase()}${how}`);
    }
    const over = (): string => {
      if (!("over" in call)) return "";
      // Spark's ranking functions demand an order.
      return this.over(call.over.orderBy.length > 0 ? call.over : { ...call.over, orderBy: [ascending(TRUE)] });
    };
    return this.fill(
      form.template,
      form.args.map((arg) => this.expr(arg)),
      call.column.type,
      over,
    );
  }

  /** Only a bare number will do. */
  protected override frameOffset(offset: Expr): string {
    const { value, type } = offset as Literal;
    return type.kind === "double" ? `${Number(value).toExponential()}D` : `${BigInt(value ?? 0)}`;
  }

  protected read(plan: Read): Block {
    const [name, alias] = [`input${this.sources.size}`, this.alias()];
    this.sources.set(name, plan);
    const values = new Map<Column, string>();
    for (const { column, field } of plan.columns) {
      const value = `${alias}.${quoteName(field)}`;
      const converted = `CAST(${value} AS ${quoteType(column.type)})`;
      if (sameType(fieldType(plan.source, column.type), column.type)) this.fields.set(column, value);
      else values.set(column, converted);
    }
    return this.bounded({ from: `${name} ${alias}`, values: values.size > 0 ? values : undefined }, plan);
  }

  protected override setOperation(plan: SetOperation): Block {
    return this.bounded(super.setOperation(plan), plan);
  }

  private bounded(block: Block, plan: Plan): Block {
    if (this.mostTasks === undefined || outerColumns(plan).size > 0) return block;
    return { from: this.nest({ ...block, hint: `/*+ COALESCE(${this.mostTasks}) */ ` }, plan) };
  }

  protected join(plan: Join): Block {
    const { type, condition, exchange } = plan;
    const side = (input: Plan): { query: string; alias: string } => ({
      query: this.query(input, outputOf(input)),
      alias: this.alias(),
    });
    const sides = { left: side(plan.left), right: side(plan.right) };
    const { left, right } = sides;
    const from = `(${left.query}) ${left.alias} ${joinKeywords[type]} (${right.query}) ${right.alias} ON ${this.expr(condition)}`;
    if (!exchange) return { from };
    const hint = exchange.copied ? `BROADCAST(${sides[exchange.copied].alias})` : `MERGE(${right.alias})`;
    return { from, hint: `/*+ ${hint} */ ` };
  }

  protected limit(plan: Limit): Block {
    const { input, offset } = plan;
    const count = plan.count !== undefined && plan.count < NO_LIMIT ? plan.count : undefined;
    if ((count ?? 0n) + offset > LARGEST_LIMIT) throw refusal(`A LIMIT or OFFSET above ${LARGEST_LIMIT}`);
    if (count === undefined && offset === 0n)
      return outerColumns(plan).size > 0 ? this.block(input) : { from: this.nest(this.fenced(input), plan) };
    const rows = input.kind === "sort" ? this.block(input) : this.rows(input);
    const tail = `${count === undefined ? "" : ` LIMIT ${count}`}${offset > 0n ? ` OFFSET ${offset}` : ""}`;
    return { ...rows, tail: (rows.tail ?? "") + tail };
  }

  /** Spark copies a definition for each reader, and reuses equal shuffles. Its way of keeping one is fragile. */
  protected definition(plan: Plan): string {
    return `(${this.select(mayVary(plan) ? this.fenced(plan) : this.block(plan), outputOf(plan))})`;
  }

  private fenced(plan: Plan): Block {
    return { from: this.table(plan), where: FENCE };
  }

  /** Spark's VALUES takes only what it can compute while it plans. */
  protected override values(plan: Values): string {
    const { columns, rows } = plan;
    if (rows.every((row) => row.every(({ kind }) => kind === "literal"))) return super.values(plan);
    const selects = rows.map((row) => {
      const items = columns.map((column, place) => ({ column, expr: row[place] as Expr }));
      return this.query(project(SINGLE_ROW, items), columns);
    });
    return `(${selects.join(" UNION ALL ")}) ${this.alias()}`;
  }
}
