// Expressions as text in the metrics dialect. The text is parsed and bound again, so it never reaches an engine.
import { unsupported } from "../../base/errors.ts";
import { metricsSql } from "../../sql/metrics-dialect.ts";
import { quoteName, quoteText } from "../../sql/quote.ts";
import type { Call, Expression, FrameBound, Literal, OrderItem, WindowSpec } from "../../sql/syntax.ts";
import type { TableName } from "../../storage/table.ts";

/** Text for a part, in place of its own. It must bind as tightly as a name does. */
export type Substitute = (part: Expression) => string | undefined;

/** These mean something by themselves, though they are not reserved. */
const TAKEN = /^(CURRENT_\w+|LOCALTIMESTAMP|INTERVAL|DIALECT|MOD)$/;
const INFIX = new Set("+ - * / % = <> < <= > >= AND OR DIV REGEXP".split(" "));
const SUFFIX = new Set(["IS NULL", "IS TRUE", "IS FALSE"]);

export function nameText(name: string): string {
  const key = name.toUpperCase();
  return /^[A-Z_]\w*$/i.test(name) && !metricsSql.reserved.has(key) && !TAKEN.test(key) ? name : quoteName(name);
}

export function tableText({ schema, name }: TableName): string {
  return `${nameText(schema)}.${nameText(name)}`;
}

export function printExpression(expression: Expression, substitute: Substitute = () => undefined): string {
  return new Printer(substitute).whole(expression);
}

/** The same, in brackets unless it binds as tightly as a name. */
export function printOperand(expression: Expression, substitute: Substitute): string {
  return new Printer(substitute).operand(expression);
}

export function directionText({ descending, nulls }: Omit<OrderItem, "value">): string {
  return (descending ? " DESC" : "") + (nulls ? ` NULLS ${nulls.toUpperCase()}` : "");
}

function literalText({ form, text }: Literal): string {
  if (form === "number" || form === "boolean") return text;
  if (form === "null") return "NULL";
  return form === "string" ? quoteText(text) : `${form.toUpperCase()} ${quoteText(text)}`;
}

class Printer {
  constructor(private readonly substitute: Substitute) {}

  readonly whole = (node: Expression): string => this.substitute(node) ?? this.operation(node) ?? this.term(node);

  readonly operand = (node: Expression): string => {
    const given = this.substitute(node);
    const operation = given === undefined ? this.operation(node) : undefined;
    return given ?? (operation === undefined ? this.term(node) : `(${operation})`);
  };

  private list(nodes: readonly Expression[]): string {
    return nodes.map(this.whole).join(", ");
  }

  private operation(node: Expression): string | undefined {
    if (node.kind !== "call") return undefined;
    const { name, args } = node;
    const joined = (...words: string[]): string =>
      args.map((arg, place) => (place > 0 ? ` ${words[place - 1] ?? name} ` : "") + this.operand(arg)).join("");
    if (INFIX.has(name) && args.length > 1) return joined();
    if (SUFFIX.has(name)) return `${joined()} ${name}`;
    switch (name) {
      case "IS NOT DISTINCT FROM":
        return joined("<=>");
      case "BETWEEN":
        return joined("BETWEEN", "AND");
      case "LIKE":
        return joined("LIKE", "ESCAPE");
      case "NOT":
        return `NOT ${joined()}`;
      case "UNARY -":
        return `- ${joined()}`;
      case "IN":
        return `${args.slice(0, 1).map(this.operand)} IN (${this.list(args.slice(1))})`;
      default:
        return undefined;
    }
  }

  private term(node: Expression): string {
    switch (node.kind) {
      case "literal":
        return literalText(node);
      case "name":
        return node.parts.map(nameText).join(".");
      case "call":
        return this.call(node);
      case "row":
        return `(${this.list(node.items)})`;
      case "variable":
        return (node.scope === "user" ? "@" : `@@${node.scope}.`) + quoteName(node.name);
      case "interval":
        return `INTERVAL (${this.whole(node.amount)}) ${node.unit}${node.endUnit ? ` TO ${node.endUnit}` : ""}`;
      case "cast": {
        const { name, parameters, isArray } = node.type;
        const type = name + (parameters.length > 0 ? `(${parameters})` : "") + (isArray ? " ARRAY" : "");
        return `CAST(${this.whole(node.value)} AS ${type})`;
      }
      case "case": {
        const arms = node.arms.map(({ tests, result }) => ` WHEN ${this.list(tests)} THEN ${this.whole(result)}`);
        const subject = node.subject ? ` ${this.whole(node.subject)}` : "";
        return `CASE${subject}${arms.join("")} ELSE ${this.whole(node.otherwise)} END`;
      }
      default:
        throw unsupported("A subquery cannot stand here; put it in a transform", node.at);
    }
  }

  private call({ name, args, distinct, orderBy = [], filter, over }: Call): string {
    const [first, ...rest] = args;
    // Druid's FLOOR(time TO unit).
    if (name === "FLOOR" && first && rest.length > 0) return `DATE_TRUNC(${this.list([...rest, first])})`;
    const order = orderBy.length > 0 ? ` ${this.order(orderBy)}` : "";
    const inside =
      name === "GROUP_CONCAT" && first
        ? `${this.list(rest)}${order} SEPARATOR ${this.whole(first)}`
        : (name === "COUNT" && !first ? "*" : this.list(args)) + order;
    return [
      `${name === "||" ? "CONCAT" : /^\w+$/.test(name) ? name : quoteName(name)}(${distinct ? "DISTINCT " : ""}${inside})`,
      filter ? ` FILTER (WHERE ${this.whole(filter)})` : "",
      over ? ` OVER (${this.window(over)})` : "",
    ].join("");
  }

  private order(items: readonly OrderItem[]): string {
    return `ORDER BY ${items.map((item) => this.whole(item.value) + directionText(item)).join(", ")}`;
  }

  private window({ partitionBy, orderBy, frame }: WindowSpec): string {
    const bound = (edge: FrameBound): string =>
      ("offset" in edge ? `${this.operand(edge.offset)} ` : "") + edge.kind.toUpperCase();
    return [
      partitionBy.length > 0 && `PARTITION BY ${this.list(partitionBy)}`,
      orderBy.length > 0 && this.order(orderBy),
      frame && `${frame.unit.toUpperCase()} BETWEEN ${bound(frame.start)} AND ${bound(frame.end)}`,
    ]
      .filter(Boolean)
      .join(" ");
  }
}
