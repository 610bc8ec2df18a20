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
import type { EngineChoice } from "../../tasks/tasks.ts";
import type { Execution } from "../execution.ts";

export interface PlanReport {
  readonly steps: readonly Step[];
  readonly rules: readonly string[];
  /** What is fetched from other systems first. */
  readonly stages: readonly { readonly summary: string; readonly request: object }[];
  readonly engine: EngineChoice;
  /** What the engine is sent. */
  readonly sql: string;
  readonly profile?: Profile;
  /** In place of `profile`, the lines that EXPLAIN ANALYZE gives. */
  readonly sparkProfile?: readonly string[];
}

/** With `analyze`, a SELECT is run too. Nothing is ever written. */
export async function planReport(execution: Execution, analyze: boolean): Promise<PlanReport> {
  const given = execution.statement;
  const statement = given.kind === "explain" ? given.statement : given;
  if (statement.kind !== "query" && (statement.kind !== "ingestion" || analyze))
    throw invalidInput(
      analyze ? "Only a SELECT can be profiled" : "Only a SELECT, or an INSERT or REPLACE in Druid's SQL, has a plan",
    );
  const { scope, session } = await execution.resolve();
  const bound = statement.kind === "query" ? bindOutermost(statement, scope) : bindIngestion(statement, scope);
  const { optimized, lowered, stages, engine, job } = await (analyze
    ? execution.stage(bound.plan, statement)
    : execution.plan(bound.plan, statement));
  const columns = bound.columns.map(({ column }) => column);
  const sql = job?.sql ?? printQuery(lowered, columns);
  return {
    steps: stepsOf(optimized.plan),
    rules: optimized.rules,
    stages: stages.map(({ summary, request }) => ({ summary, request })),
    engine,
    sql,
    profile: analyze && !job ? await profileOf(session, sql, tableNamesOf(optimized.plan)) : undefined,
    sparkProfile: analyze ? await job?.profile(session) : undefined,
  };
}

/** The user's name for each of the engine's tables that the plan reads. */
export function tableNamesOf(plan: Plan): Map<string, string> {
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
