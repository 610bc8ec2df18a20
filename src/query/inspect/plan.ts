// What EXPLAIN says, as data.
import { invalidInput } from "../../base/errors.ts";
import { type Profile, profileOf } from "../../engines/duckdb/operators.ts";
import { printQuery } from "../../engines/duckdb/print-plan.ts";
import { lower } from "../../engines/lower.ts";
import { type Step, stepsOf } from "../../optimizer/steps.ts";
import { bindIngestion } from "../../plan/bind/ingestion.ts";
import { bindOutermost } from "../../plan/bind/query.ts";
import type { Plan } from "../../plan/plan.ts";
import { nodesOf } from "../../plan/traverse.ts";
import type { Execution } from "../execution.ts";

export interface PlanReport {
  readonly steps: readonly Step[];
  readonly rules: readonly string[];
  /** What is fetched from other systems first. */
  readonly stages: readonly { readonly summary: string; readonly request: object }[];
  /** What the engine is sent. */
  readonly sql: string;
  readonly profile?: Profile;
}

/** With `analyze`, a SELECT is run too. Nothing is ever written. */
export async function planReport(execution: Execution, analyze: boolean): Promise<PlanReport> {
  const given = execution.statement;
  const statement = given.kind === "explain" ? given.statement : given;
  if (statement.kind !== "query" && (statement.kind !== "ingestion" || analyze))
    throw invalidInput(analyze ? "Only a SELECT can be profiled" : "Only a SELECT, INSERT or REPLACE has a plan");
  const { scope, session } = await execution.resolve();
  const bound = statement.kind === "query" ? bindOutermost(statement, scope) : bindIngestion(statement, scope);
  const { optimized, lowered, stages } = await (analyze ? execution.prepare(bound.plan) : execution.plan(bound.plan));
  const sql = printQuery(
    lowered,
    bound.columns.map(({ column }) => column),
  );
  return {
    steps: stepsOf(optimized.plan),
    rules: optimized.rules,
    stages: stages.map(({ summary, request }) => ({ summary, request })),
    sql,
    profile: analyze ? await profileOf(session, sql, tableNamesOf(optimized.plan)) : undefined,
  };
}

function tableNamesOf(plan: Plan): Map<string, string> {
  const names = new Map<string, string>();
  for (const scan of nodesOf(plan)) {
    if (scan.kind !== "scan") continue;
    for (const node of nodesOf(lower(scan))) {
      if (node.kind === "read" && node.source.kind === "table")
        names.set(node.source.path.at(-1) ?? "", scan.relation.name);
    }
  }
  return names;
}
