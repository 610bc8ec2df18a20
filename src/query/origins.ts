// The stored column that a result's column repeats unchanged. A plan knows only BIGINT, but a client expects its INT back.
import type { BoundQuery, NamedColumn } from "../plan/bind/scope.ts";
import type { Column, Expr } from "../plan/expr.ts";
import type { Scan } from "../plan/plan.ts";
import { nodesOf } from "../plan/traverse.ts";
import type { ColumnDeclaration } from "../storage/table.ts";
import type { Pinned } from "./execution.ts";

export interface Origin {
  readonly schema: string;
  readonly table: string;
  readonly column: string;
  readonly declared?: ColumnDeclaration;
}

export interface ResultColumn extends NamedColumn {
  readonly origin?: Origin;
}

export function withOrigins({ plan, columns }: BoundQuery, { scope, stored }: Pinned): ResultColumn[] {
  const { catalog } = scope.context;
  const definitions = new Map<Expr, Expr>();
  const scanned = new Map<Expr, { scan: Scan; index: number }>();
  for (const node of nodesOf(plan)) {
    if (node.kind === "scan") for (const { column, index } of node.columns) scanned.set(column, { scan: node, index });
    const bindings = node.kind === "project" ? node.items : node.kind === "aggregate" ? node.keys : [];
    for (const { column, expr } of bindings) if (expr !== column) definitions.set(column, expr);
  }
  function originOf(column: Column): Origin | undefined {
    let source: Expr = column;
    for (let next = definitions.get(source); next; next = definitions.get(source)) source = next;
    const found = scanned.get(source);
    if (!found) return undefined;
    const { relation } = found.scan;
    const schema = catalog.schemas().find((each) => catalog.relation(each, relation.name) === relation);
    const name = relation.columns[found.index]?.name;
    if (schema === undefined || name === undefined) return undefined;
    const definition = stored({ schema, name: relation.name })?.columns.find((each) => each.name === name);
    return { schema, table: relation.name, column: name, declared: definition?.declared };
  }
  return columns.map((named) => ({ ...named, origin: originOf(named.column) }));
}
