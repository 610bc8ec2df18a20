// Join links and reference links.
import { invalidInput, located } from "../../base/errors.ts";
import { typeName } from "../../plan/types.ts";
import type { Expression, Name } from "../../sql/syntax.ts";
import { printExpression } from "../sql/print.ts";
import { conjunctsOf, namesIn, readExpression } from "../sql/tree.ts";
import { findAttribute } from "./attributes.ts";
import type { Faults } from "./faults.ts";
import {
  findColumn,
  findTable,
  type Link,
  type LinkColumn,
  type NodeColumn,
  type Nodes,
  shortName,
  type TableNode,
} from "./model.ts";
import type { JoinSpec, ReferenceSpec, TableSpec } from "./spec.ts";
import { checkCondition, typesAgree } from "./typing.ts";

type Check = <T>(field: string, work: () => T) => T | undefined;

export function primaryKeyOf({ primary_key, columns }: TableSpec): string[] {
  const marked = columns.filter(({ attributes }) => attributes.includes("primary_key"));
  return primary_key.length > 0 ? primary_key : marked.map(({ name }) => name);
}

export function addLinks(node: TableNode, nodes: Nodes, faults: Faults): void {
  const taken = new Set<string>();
  for (const [place, spec] of node.spec.dimension_links.entries()) {
    const check: Check = (field, work) => faults.within(node.name, `dimension_links.${place}.${field}`, work);
    const target = spec.type === "join" ? spec.dimension_node : spec.dimension;
    check("role", () => {
      if (/[[\]]|->/.test(spec.role ?? "")) throw invalidInput("A role's name cannot hold [, ] or ->");
      if (taken.has(`${target}[${spec.role ?? ""}]`))
        throw invalidInput(`'${target}' is linked twice; give each link a role of its own`);
      taken.add(`${target}[${spec.role ?? ""}]`);
    });
    if (spec.type === "join") addJoin(node, spec, nodes, check);
    else addReference(node, spec, nodes, check);
  }
}

function addReference(from: TableNode, spec: ReferenceSpec, nodes: Nodes, check: Check): void {
  const own = check("node_column", () => findColumn(from, spec.node_column));
  check("dimension", () => {
    const { node, column, roles } = findAttribute(nodes, spec.dimension);
    if (own && !typesAgree(own.type, column.type))
      throw invalidInput(`'${own.name}' is ${typeName(own.type)}, but '${spec.dimension}' is ${typeName(column.type)}`);
    if (own) from.references.push({ own, node, column, role: spec.role || roles });
  });
}

function addJoin(from: TableNode, spec: JoinSpec, nodes: Nodes, check: Check): void {
  const to = check("dimension_node", () => findTable(nodes, spec.dimension_node));
  const link = to && check("join_on", () => joinLink(from, to, spec));
  if (link) from.links.push(link);
}

function joinLink(from: TableNode, to: TableNode, spec: JoinSpec): Link {
  if (!spec.join_on && spec.join_type !== "cross") throw invalidInput("it is missing; only a cross join needs none");
  if (from === to && !spec.role) throw invalidInput("A link from a node to itself needs a role");
  const condition = readExpression(spec.join_on || "TRUE");
  // Printing refuses what a request could not be compiled with.
  printExpression(condition);
  const columns = new Map<Expression, LinkColumn>();
  const keys = new Map<NodeColumn, NodeColumn>();
  for (const conjunct of conjunctsOf(condition)) {
    const names = namesIn(conjunct);
    const farEnd = from === to ? farEndOf(names, to) : undefined;
    for (const name of names) {
      const side = farEnd ? (name === farEnd ? "to" : "from") : sideOf(name, from, to);
      const column = located(name.at, () => findColumn(side === "to" ? to : from, `${name.parts.at(-1)}`));
      columns.set(name, { side, column });
    }
    const equated =
      conjunct.kind === "call" && conjunct.name === "=" ? conjunct.args.map((arg) => columns.get(arg)) : [];
    const [key, foreign] = ["to", "from"].map((side) => equated.find((each) => each?.side === side)?.column);
    if (key && foreign && typesAgree(key.type, foreign.type)) keys.set(key, foreign);
  }
  checkCondition(condition, new Map([...columns].map(([name, { column }]) => [name, column.type])), "join_on");
  if (spec.join_type !== "cross" && new Set([...columns.values()].map(({ side }) => side)).size < 2)
    throw invalidInput(`It must name columns of both '${from.name}' and '${to.name}'`);
  return { from, to, spec, condition, columns, keys };
}

function sideOf({ parts, at }: Name, from: TableNode, to: TableNode): LinkColumn["side"] {
  const table = parts.slice(0, -1).join(".");
  const [node, rival] = [from, to].filter((each) => each.name === table || shortName(each) === table);
  if (node && !rival) return node === to ? "to" : "from";
  throw invalidInput(`'${parts.join(".")}' must start with '${from.name}' or '${to.name}'`, at);
}

/** Where a node joins itself, its primary key is of the joined row; failing that, the last name is. */
function farEndOf(names: readonly Name[], node: TableNode): Name | undefined {
  const key = primaryKeyOf(node.spec).map((name) => name.toLowerCase());
  return names.findLast(({ parts }) => key.includes(`${parts.at(-1)}`.toLowerCase())) ?? names.at(-1);
}
