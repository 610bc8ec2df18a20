// Node SQL is checked by the one binder, over stand-ins that have columns and no rows.
import { invalidInput } from "../../base/errors.ts";
import { bindExpression, type Site } from "../../plan/bind/expression.ts";
import { bindQuery } from "../../plan/bind/query.ts";
import { type BindContext, type Field, Scope } from "../../plan/bind/scope.ts";
import { newColumn } from "../../plan/expr.ts";
import { LOOKUP_SCHEMA, type Relation } from "../../plan/relation.ts";
import { UTC } from "../../plan/time.ts";
import { isNumeric, isTime, type SqlType, VARCHAR } from "../../plan/types.ts";
import { metricsSql } from "../../sql/metrics-dialect.ts";
import type { Expression, Query } from "../../sql/syntax.ts";
import { mapExpression } from "../sql/tree.ts";
import type { NodeColumn } from "./model.ts";

const lookupColumns = ["k", "v"].map((name) => ({ name, type: VARCHAR }));

function contextOver(tables: ReadonlyMap<string, readonly NodeColumn[]>): BindContext {
  const relation = (schema: string, name: string): Relation | undefined => {
    const columns = schema === LOOKUP_SCHEMA ? lookupColumns : tables.get(name);
    const read = (): never => {
      throw new Error(`The stand-in for ${name} has no rows`);
    };
    return columns && { name, columns, estimatedRows: 0, read };
  };
  const catalog = { schemas: () => [], tables: () => [], relation };
  return {
    dialect: metricsSql,
    catalog,
    inputs: new Map(),
    parameters: [],
    zone: UTC,
    now: () => 0,
    randomId: () => "",
  };
}

export function columnsOfQuery(query: Query, tables: ReadonlyMap<string, readonly NodeColumn[]>): NodeColumn[] {
  return bindQuery(query, new Scope(contextOver(tables))).columns.map(({ name, column }) => ({
    name,
    type: column.type,
  }));
}

/** `names` gives the type of each name. With `aggregates`, aggregate and window functions are allowed. */
export function typeOfExpression(
  expression: Expression,
  names: ReadonlyMap<Expression, SqlType>,
  clause: string,
  aggregates = false,
): SqlType {
  const fields: Field[] = [];
  const overFields = mapExpression(expression, (part) => {
    const type = names.get(part);
    if (!type) return undefined;
    const name = String(fields.length);
    fields.push({ name, table: [], expr: newColumn(name, type) });
    return { kind: "name", parts: [name], at: part.at };
  });
  const site: Site = {
    scope: new Scope(contextOver(new Map())).inner(fields),
    clause,
    ...(aggregates && { aggregates: new Map(), windows: new Map() }),
  };
  return bindExpression(overFields, site).type;
}

export function checkCondition(expression: Expression, names: ReadonlyMap<Expression, SqlType>, clause: string): void {
  const { kind } = typeOfExpression(expression, names, clause);
  if (!["boolean", "bigint", "null"].includes(kind)) throw invalidInput(`Expected a condition, such as a = b`);
}

function familyOf(type: SqlType): string {
  if (isNumeric(type) || type.kind === "boolean") return "number";
  return isTime(type) ? "time" : type.kind === "multi" ? "varchar" : type.kind;
}

export function typesAgree(a: SqlType, b: SqlType): boolean {
  return a.kind === "null" || b.kind === "null" || familyOf(a) === familyOf(b);
}
