// EXPLAIN: the same steps as a real run, up to the SQL that the engine is sent.
import { unsupported } from "../base/errors.ts";
import { printQuery } from "../engines/duckdb/print-plan.ts";
import { profile } from "../engines/duckdb/profile.ts";
import { describePlan } from "../optimizer/describe.ts";
import { bindIngestion } from "../plan/bind/ingestion.ts";
import { bindOutermost } from "../plan/bind/query.ts";
import type { BoundQuery } from "../plan/bind/scope.ts";
import { text } from "../plan/expr.ts";
import type { Plan, Scan } from "../plan/plan.ts";
import { nodesOf } from "../plan/traverse.ts";
import type { Statement } from "../sql/syntax.ts";
import { constantRows } from "./constant-rows.ts";
import type { Execution, Pinned } from "./execution.ts";
import { tableNamesOf } from "./inspect/plan.ts";

export async function explain(
  { form, statement, at }: Extract<Statement, { kind: "explain" }>,
  execution: Execution,
  { scope, session }: Pinned,
): Promise<BoundQuery> {
  if (form === "analyze" && statement.kind === "ingestion") {
    throw unsupported("EXPLAIN ANALYZE runs its statement, so it takes only a SELECT", at);
  }
  const bound = statement.kind === "query" ? bindOutermost(statement, scope) : bindIngestion(statement, scope);
  const { optimized, lowered, stages, engine, job } = await (form === "analyze"
    ? execution.stage(bound.plan, statement)
    : execution.plan(bound.plan, statement));
  const { rules } = optimized;
  const staging = stages.flatMap(({ summary, request }) => [summary, `  ${JSON.stringify(request)}`]);
  const plan = [...staging, ...describePlan(optimized.plan, form === "verbose")];
  const sql =
    job?.sql ??
    printQuery(
      lowered,
      bound.columns.map(({ column }) => column),
    );

  if (form === "plan for") {
    const resources = [...new Set(scansOf(bound.plan).map(({ relation }) => relation.name))].map((name) => ({
      name,
      type: "DATASOURCE",
    }));
    const attributes =
      statement.kind === "query"
        ? { statementType: "SELECT" }
        : { statementType: statement.overwrite ? "REPLACE" : "INSERT", targetDataSource: statement.table.parts.at(-1) };
    const cells = [[{ engine: engine.name, engineReason: engine.why, plan, rules, sql }], resources, attributes];
    return constantRows(["PLAN", "RESOURCES", "ATTRIBUTES"], [cells.map((cell) => text(JSON.stringify(cell)))]);
  }
  const choice = execution.environment.cluster ? [`Engine: ${engine.name}, because ${engine.why}.`] : [];
  const sent =
    form === "verbose" && !job
      ? ["Engine: embedded. It is one process, so every exchange is local and moves no rows."]
      : [`SQL sent to ${job ? "Spark" : "the embedded engine"}:`, ...sql.split("\n")];
  const sections = [plan, [`Rules: ${rules.join(", ") || "none"}`], [...choice, ...sent]];
  if (form === "analyze")
    sections.push([
      "As it ran:",
      ...(await (job?.profile(session) ?? profile(session, sql, tableNamesOf(optimized.plan)))),
    ]);
  const lines = sections.flatMap((section, place) => (place > 0 ? ["", ...section] : section));
  return constantRows(
    ["PLAN"],
    lines.map((line) => [text(line)]),
  );
}

function scansOf(plan: Plan): Scan[] {
  return [...nodesOf(plan)].filter((node) => node.kind === "scan");
}
