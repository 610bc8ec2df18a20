// The WITH clause of a compiled statement, and the FROM and WHERE clauses over it.
import { present } from "../../base/errors.ts";
import { METRICS_PREFIX } from "../../sql/metrics-dialect.ts";
import type { Attribute, Formula, Link, NodeColumn, TableNode } from "../model/model.ts";
import { definitionName } from "../model/tables.ts";
import type { Selection } from "../routing/candidate.ts";
import { type Join, type Place, type Step, stemsOf } from "../routing/paths.ts";
import { nameText, printExpression, printOperand, type Substitute, tableText } from "./print.ts";

/** SQL for a column of a node that FROM has. */
export type ColumnText = (step: Step, column: NodeColumn) => string;

const joinWords = { left: "LEFT", inner: "INNER", cross: "INNER", right: "RIGHT", full: "FULL" };
/** A join that only filters a node must make up no row of it. */
const filteringJoins = { ...joinWords, right: "INNER", full: "LEFT" };

const aliasOf = ({ id }: Step): string => `t${id}`;
const joinedColumn: ColumnText = (step, { name }) => `${aliasOf(step)}.${nameText(name)}`;

export function valueText(column: string, { fallback, grain }: Pick<Place, "fallback" | "grain">): string {
  const filled = fallback === undefined ? column : `COALESCE(${column}, ${fallback})`;
  return grain ? `DATE_TRUNC('${grain}', ${filled})` : filled;
}

export function placeText(place: Place): string {
  return valueText(joinedColumn(place.step, place.column), place);
}

/** Puts the value at each attribute's place for its name. */
export function reading(operands: Formula<Attribute>["operands"], { places }: Selection, text = placeText): Substitute {
  return (part) => {
    const attribute = operands.get(part);
    return attribute && text(present(places.get(attribute.name)));
  };
}

export function whereText(selection: Selection, text = placeText): string {
  const tests = selection.filters.map(({ expression, operands }) =>
    printOperand(expression, reading(operands, selection, text)),
  );
  return tests.length > 0 ? `\nWHERE ${tests.join(" AND ")}` : "";
}

export function conditionText(
  { condition, columns }: Link,
  text: Record<"from" | "to", (column: NodeColumn) => string>,
): string {
  return printExpression(condition, (part) => {
    const found = columns.get(part);
    return found && text[found.side](found.column);
  });
}

export class Definitions {
  private readonly namesBySql = new Map<string, string>();
  private readonly taken = new Set<string>();
  private readonly plain = new Map<TableNode, string>();

  /** Gives the name of a query in WITH. One that is already there is not added again. */
  define(stem: string, sql: string): string {
    let name = this.namesBySql.get(sql);
    if (name !== undefined) return name;
    name = stem;
    for (let attempt = 2; this.taken.has(name); attempt++) name = `${stem}_${attempt}`;
    this.taken.add(name);
    this.namesBySql.set(sql, nameText(name));
    return nameText(name);
  }

  /** What FROM calls a node. Any node of `filtered` that its rows stem from has only the rows of its selection. */
  table(node: TableNode, filtered: readonly Selection[] = []): string {
    const below = filtered.filter((selection) => stemsOf(node).includes(selection.node));
    const name = (below.length === 0 && this.plain.get(node)) || this.render(node, below);
    if (below.length === 0) this.plain.set(node, name);
    const own = filtered.find((selection) => selection.node === node);
    if (!own) return name;
    return this.define(
      `${definitionName(node)}_filtered`,
      `SELECT t0.*\nFROM ${name} t0${this.joins(own.joins, joinedColumn, filteringJoins)}${whereText(own)}`,
    );
  }

  joins(joins: readonly Join[], column = joinedColumn, words = joinWords): string {
    const joinText = (join: Join): string => {
      const on = conditionText(join.link, {
        from: (each) => column(join.parent, each),
        to: (each) => joinedColumn(join, each),
      });
      return `\n${words[join.link.spec.join_type]} JOIN ${this.table(join.node)} ${aliasOf(join)} ON ${on}`;
    };
    return joins.map(joinText).join("");
  }

  /** A whole query, which any of the server's protocols takes. */
  statement(body: string): string {
    const defined = [...this.namesBySql].map(([sql, name]) => `${name} AS (\n${sql}\n)`);
    return `${METRICS_PREFIX}\n${defined.length > 0 ? `WITH ${defined.join(",\n")}\n` : ""}${body}`;
  }

  private render(node: TableNode, filtered: readonly Selection[]): string {
    if (node.table) return tableText(node.table);
    const pieces = node.pieces.map((piece) =>
      typeof piece === "string" ? piece : this.table(piece, node.stems.includes(piece) ? filtered : []),
    );
    return this.define(definitionName(node), pieces.join(""));
  }
}

/** The statement that `body` gives, with the definitions that it asked for. */
export function statementOf(body: (definitions: Definitions) => string): string {
  const definitions = new Definitions();
  return definitions.statement(body(definitions));
}
