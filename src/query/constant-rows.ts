import type { BoundQuery } from "../plan/bind/scope.ts";
import { type Literal, newColumn } from "../plan/expr.ts";
import { VARCHAR } from "../plan/types.ts";

/** An answer that the server itself has, as a plan that can be encoded like any other. */
export function constantRows(names: readonly string[], rows: readonly (readonly Literal[])[]): BoundQuery {
  const columns = names.map((name, index) => ({ name, column: newColumn(name, rows[0]?.[index]?.type ?? VARCHAR) }));
  return { plan: { kind: "values", columns: columns.map(({ column }) => column), rows }, columns };
}
