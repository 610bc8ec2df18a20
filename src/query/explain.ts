import type { BoundQuery } from "../plan/bind/scope.ts";
import type { Statement } from "../sql/syntax.ts";
import type { Execution, Pinned } from "./execution.ts";

export async function explain(
  _statement: Extract<Statement, { kind: "explain" }>,
  _execution: Execution,
  _pinned: Pinned,
): Promise<BoundQuery> {
  throw new Error("not built");
}
