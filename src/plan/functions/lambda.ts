// Primitives that carry an expression of their own. Rules see only the arguments, and never inside it.
import { type Column, type Expr, newColumn, type Primitive } from "../expr.ts";
import { type SqlType, typeName } from "../types.ts";

/** In its template, `$L` is the function from `parameters` to `body`. */
export interface Lambda extends Primitive {
  readonly parameters: readonly Column[];
  readonly body: Expr;
}

export function isLambda(fn: Primitive): fn is Lambda {
  return "body" in fn;
}

const parameters = new Map<string, Column>();

/** The same column for the same place and type, so that equal bodies have equal keys. */
export function parameterAt(place: number, type: SqlType): Column {
  const key = `${place} ${typeName(type)}`;
  const column = parameters.get(key) ?? newColumn("parameter", type);
  parameters.set(key, column);
  return column;
}
