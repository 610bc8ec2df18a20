// SQL tasks, and the overlord's API for following them.
import type { FastifyInstance } from "fastify";
import { z } from "zod";
import { notFound } from "../../base/errors.ts";
import { validated } from "../../base/validate.ts";
import { druidType } from "../../plan/druid-types.ts";
import { BAD_ROW } from "../../sources/external/opened-file.ts";
import type { Task } from "../../tasks/tasks.ts";
import type { Services } from "../services.ts";
import { readSqlRequest } from "./request.ts";
import { firstRows, SELECT_DATASOURCE, sendExactJson } from "./statements.ts";

type ById = { Params: { id: string } };

/** Druid's reports hold at most this many rows of a SELECT. */
const REPORTED_ROWS = 3000;

const pollQuery = z.object({ waitMs: z.coerce.number().min(0).max(60_000).optional() });

export function taskRoutes(app: FastifyInstance, { queries, tasks }: Services): void {
  const found = (id: string, task: Task | undefined): Task => {
    if (!task) throw notFound(`No task has the id '${id}'`);
    return task;
  };

  app.post("/druid/v2/sql/task", async ({ body }, reply) => {
    const task = await queries.submit(readSqlRequest(body).request);
    return reply.status(202).send({ taskId: task.id, state: task.state });
  });

  app.get<{ Querystring: { state?: string; datasource?: string } }>("/druid/indexer/v1/tasks", ({ query }) =>
    tasks
      .list()
      .filter((task) => !query.state || query.state === (task.state === "RUNNING" ? "running" : "complete"))
      .filter((task) => !query.datasource || query.datasource === task.table)
      .map(statusOf),
  );

  app.get<ById>("/druid/indexer/v1/task/:id/status", async ({ params: { id }, query }) => {
    const task = found(id, await tasks.poll(id, validated(pollQuery, query, "The URL").waitMs));
    return { task: id, status: { ...statusOf(task), progress: tasks.progress(task) } };
  });

  app.get<ById>("/druid/indexer/v1/task/:id/reports", async ({ params: { id } }, reply) => {
    const task = found(id, await tasks.poll(id));
    const hasRows = task.kind === "statement" && task.state === "SUCCESS";
    const results = hasRows ? resultsOf(task, await firstRows(task, queries.results, REPORTED_ROWS)) : undefined;
    const counters = { 0: { 0: { sortProgress: { type: "sortProgress", progressDigest: tasks.progress(task) } } } };
    return sendExactJson(reply, {
      multiStageQuery: {
        type: "multiStageQuery",
        taskId: id,
        payload: { status: reportOf(task), stages: [], counters, results },
      },
    });
  });

  app.post<ById>("/druid/indexer/v1/task/:id/shutdown", async ({ params: { id } }) => {
    await tasks.cancel(found(id, tasks.get(id)).id);
    return { task: id };
  });
}

function statusOf({ id, kind, created, state, durationMs, table, error, result, engine }: Task): object {
  return {
    id,
    groupId: id,
    type: kind === "job" ? "pipeline_job" : "query_controller",
    createdTime: new Date(created).toISOString(),
    statusCode: state,
    status: state,
    runnerStatusCode: state === "RUNNING" ? state : "NONE",
    duration: durationMs ?? -1,
    dataSource: table ?? SELECT_DATASOURCE,
    errorMsg: error ? [error.code, error.message].filter(Boolean).join(": ") : null,
    numRows: result?.rows,
    badRows: result?.badRows,
    findings: result?.findings,
    engine: engine?.name,
    engineReason: engine?.why,
  };
}

function reportOf({ id, state, created, durationMs, error, result }: Task): object {
  return {
    status: state,
    warnings: result?.badRows?.messages.map((errorMessage) => ({
      taskId: id,
      error: { errorCode: BAD_ROW, errorMessage },
    })),
    startTime: new Date(created).toISOString(),
    durationMs: durationMs ?? Date.now() - created,
    errorReport: error && {
      taskId: id,
      error: { errorCode: error.code ?? error.category, errorMessage: error.message },
    },
  };
}

function resultsOf({ columns, result }: Task, rows: readonly unknown[]): object {
  return {
    signature: columns.map(({ name, type }) => ({ name, type: druidType(type).native })),
    sqlTypeNames: columns.map(({ type }) => druidType(type).sql),
    results: rows,
    resultsTruncated: rows.length < (result?.rows ?? 0),
  };
}
