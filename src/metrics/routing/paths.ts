// Where an attribute's value is, seen from one node: the joins that lead to it, and the column that holds it.
import { groupBy, memoized, minBy } from "../../base/collections.ts";
import { invalidInput } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import { suggestion } from "../../base/suggest.ts";
import { isInteger, isNumeric, isTime } from "../../plan/types.ts";
import { quoteText } from "../../sql/quote.ts";
import { attributeOf } from "../model/attributes.ts";
import type { Attribute, Grain, Link, NodeColumn, Reference, TableNode } from "../model/model.ts";

/** A node as one path of links reaches it. There is one object for each, so steps compare by identity. */
export interface Step {
  /** A step's parent has a lower one. */
  readonly id: number;
  readonly node: TableNode;
  readonly roles: string;
  /** From the first join to this one. The root has none. */
  readonly path: readonly Join[];
}

export interface Join extends Step {
  readonly parent: Step;
  readonly link: Link;
}

export interface Place {
  readonly step: Step;
  readonly column: NodeColumn;
  /** SQL for what stands in for NULL. */
  readonly fallback?: string;
  readonly grain?: Grain;
}

interface Reach {
  readonly root: Step;
  readonly steps: ReadonlyMap<TableNode, readonly Step[]>;
  /** By the attribute's column. */
  readonly references: ReadonlyMap<NodeColumn, readonly { step: Step; reference: Reference; roles: string }[]>;
}

const extended = (roles: string, role?: string): string => (roles && role ? `${roles}->${role}` : roles || role || "");

/** Breadth first, keeping the first path for each node and list of roles. No path takes a link twice. */
export const reachOf: (node: TableNode) => Reach = memoized((node: TableNode): Reach => {
  const root: Step = { id: 0, node, roles: "", path: [] };
  const steps = [root];
  const seen = new Set([`${node.name}[]`]);
  for (const parent of steps) {
    for (const link of parent.node.links) {
      const roles = extended(parent.roles, link.spec.role);
      if (seen.has(`${link.to.name}[${roles}]`) || parent.path.some((join) => join.link === link)) continue;
      seen.add(`${link.to.name}[${roles}]`);
      const path = [...parent.path];
      const join: Join = { id: steps.length, node: link.to, roles, path, parent, link };
      path.push(join);
      if (steps.push(join) > limits.linkPaths)
        throw invalidInput(`More than ${limits.linkPaths} paths of links lead from '${node.name}'`);
    }
  }
  const references = steps.flatMap((step) =>
    step.node.references.map((reference) => ({ step, reference, roles: extended(step.roles, reference.role) })),
  );
  return {
    root,
    steps: groupBy(steps, (step) => step.node),
    references: groupBy(references, ({ reference }) => reference.column),
  };
});

/** Such a join brings rows of its own, so it can neither be dropped nor moved. */
export function addsRows({ link }: Join): boolean {
  return link.spec.join_type === "right" || link.spec.join_type === "full";
}

function fallbackOf({ path }: Step, { type }: NodeColumn): string | undefined {
  const value = path.at(-1)?.link.spec.default_value;
  if (value === undefined) return undefined;
  if (type.kind === "boolean") return /^(true|false)$/i.test(value) ? value : undefined;
  if (isNumeric(type)) return (isInteger(type) ? /^-?\d+$/ : /^-?\d+(\.\d+)?$/).test(value) ? value : undefined;
  if (isTime(type)) return /^\d{4}-\d\d-\d\d/.test(value) ? `CAST(${quoteText(value)} AS ${type.kind})` : undefined;
  return type.kind === "varchar" ? quoteText(value) : undefined;
}

/** A join's key is read from the foreign key, which saves the join. */
function withoutKeyJoins(place: Place): Place {
  const join = place.step.path.at(-1);
  const foreign = join && !addsRows(join) && join.link.keys.get(place.column);
  return foreign ? withoutKeyJoins({ ...place, step: join.parent, column: foreign }) : place;
}

function waysTo(from: TableNode, { node, column, grain }: Attribute): { roles: string; place: Place }[] {
  const reach = reachOf(from);
  return [
    ...(reach.references.get(column) ?? []).map(({ step, reference, roles }) => ({
      roles,
      place: { step, column: reference.own, grain },
    })),
    ...(reach.steps.get(node) ?? []).map((step) => ({
      roles: step.roles,
      place: withoutKeyJoins({ step, column, grain, fallback: fallbackOf(step, column) }),
    })),
  ];
}

/** Paths lead to it under several roles, and it names none. */
export function isAmbiguous(from: TableNode, attribute: Attribute): boolean {
  return !attribute.roles && waysTo(from, attribute).length > 0 && typeof locate(from, attribute) === "string";
}

/** The place, or why there is none. */
export function locate(from: TableNode, attribute: Attribute): Place | string {
  const { name, node, column, roles, grain } = attribute;
  const ways = waysTo(from, attribute);
  if (ways.length === 0) return `'${name}' is unreachable: no link leads to '${node.name}'`;
  const known = new Set(ways.map((way) => way.roles));
  const fitting = !roles && known.size === 1 ? ways : ways.filter((way) => way.roles === roles);
  // References come first, and so win a tie.
  const best = minBy(fitting, ({ place }) => place.step.path.length);
  if (best) return best.place;
  const names = [...known].map((each) => attributeOf(node, column, each, grain).name);
  if (!roles) return `'${name}' is ambiguous: it could be ${names.map((each) => `'${each}'`).join(" or ")}`;
  return `'${name}' is unreachable: no path has the role '${roles}'${suggestion(name, names)}`;
}

/** The distinct joins that lead to these places, each after its parent. */
export function joinsTo(places: Iterable<Place>): Join[] {
  const joins = new Set<Join>();
  for (const { step } of places) for (const join of step.path) joins.add(join);
  return [...joins].sort((a, b) => a.id - b.id);
}

/** Every attribute that a path leads to, under that path's roles. */
export function attributesFrom(from: TableNode): Attribute[] {
  const { steps, references } = reachOf(from);
  return [
    ...[...steps.values()]
      .flat()
      .flatMap(({ node, roles }) => [...node.columns.values()].map((column) => attributeOf(node, column, roles))),
    ...[...references.values()]
      .flat()
      .map(({ reference, roles }) => attributeOf(reference.node, reference.column, roles)),
  ];
}

/** The nodes that each row of this one stems from, nearest first. */
export const stemsOf: (node: TableNode) => readonly TableNode[] = memoized((node: TableNode) => {
  const found = new Set(node.stems);
  for (const stem of found) for (const next of stem.stems) found.add(next);
  return [...found];
});
