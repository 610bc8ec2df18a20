// Synchronous SQL.
import type { FastifyInstance } from "fastify";
import { type MortiseError, notFound } from "../../base/errors.ts";
import { forUser } from "../../base/log.ts";
import type { Services } from "../services.ts";
import { readSqlRequest, sendRows } from "./request.ts";

type ById = { Params: { id: string } };

const KEPT_FAILURES = 100;

export function sqlRoutes(app: FastifyInstance, { queries }: Services): void {
  /** A response that has begun can only break off. Its client may then ask why. */
  const lateFailures = new Map<string, MortiseError>();
  const remember = (id: string, error: unknown): void => {
    lateFailures.set(id, forUser(error));
    const [oldest = ""] = lateFailures.keys();
    if (lateFailures.size > KEPT_FAILURES) lateFailures.delete(oldest);
  };

  app.post("/druid/v2/sql", async ({ body: given }, reply) => {
    const { request, format } = readSqlRequest(given);
    const abandoned = new AbortController();
    reply.raw.once("close", () => reply.raw.writableFinished || abandoned.abort());
    const { id, body } = await queries.run(request, format, abandoned.signal);
    lateFailures.delete(id);
    if (!Buffer.isBuffer(body)) body.once("error", (error) => abandoned.signal.aborted || remember(id, error));
    return sendRows(reply.header("X-Druid-SQL-Query-Id", id), format, body);
  });

  app.get<ById>("/druid/v2/sql/:id/failure", ({ params: { id } }) => {
    throw lateFailures.get(id) ?? notFound(`No recent query with the id '${id}' has broken off`);
  });

  app.delete<ById>("/druid/v2/sql/:id", ({ params: { id } }, reply) => {
    if (!queries.cancel(id)) throw notFound(`No running query has the id '${id}'`);
    return reply.status(202).send();
  });
}
