// Which engine a statement may run on, as far as that can be told before it is optimized.
import { invalidInput } from "../../base/errors.ts";
import { refusal } from "../../engines/spark/refusal.ts";
import type { Plan } from "../../plan/plan.ts";
import type { Statement } from "../../sql/syntax.ts";
import type { EngineChoice } from "../../tasks/tasks.ts";
import type { Execution } from "../execution.ts";

export const embedded = (why: string): EngineChoice => ({ name: "embedded", why });

const NO_CLUSTER = embedded("no Spark cluster is configured");
const WITH_QUERY: ReadonlySet<string> = new Set(["query", "ingestion", "export", "insert", "create table"]);
const CHANGING_ROWS: ReadonlySet<string> = new Set(["update", "delete"]);

/** Nothing if the cluster has a say. */
export function settledChoice(
  bound: Plan,
  statement: Statement,
  { settings, environment, dialect, sparkFailure }: Execution,
): EngineChoice | undefined {
  // The row that reports a finished write must not depend on the cluster.
  const isReply = bound.kind === "values" && statement.kind !== "query";
  if (settings.engine === "spark" && !isReply) {
    if (CHANGING_ROWS.has(statement.kind)) throw refusal(statement.kind.toUpperCase());
    if (!environment.cluster && WITH_QUERY.has(statement.kind))
      throw invalidInput("The engine 'spark' needs a cluster; start the server with --spark sc://HOST:PORT");
  }
  if (!environment.cluster) return NO_CLUSTER;
  if (settings.engine === "embedded") return embedded("the query asks for it");
  if (sparkFailure) return embedded(`Spark could not run it (${sparkFailure})`);
  if (isReply || !WITH_QUERY.has(statement.kind) || dialect.forms.has("index names"))
    return embedded("this kind of statement always runs here");
  return undefined;
}
