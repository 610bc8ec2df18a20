// Synchronous SQL.
import type { FastifyInstance } from "fastify";
import { notFound } from "../../base/errors.ts";
import type { Services } from "../services.ts";
import { readSqlRequest, sendRows } from "./request.ts";

export function sqlRoutes(app: FastifyInstance, { queries }: Services): void {
  app.post("/druid/v2/sql", async ({ body }, reply) => {
    const { request, format } = readSqlRequest(body);
    const abandoned = new AbortController();
    reply.raw.once("close", () => reply.raw.writableFinished || abandoned.abort());
    const answer = await queries.run(request, format, abandoned.signal);
    return sendRows(reply.header("X-Druid-SQL-Query-Id", answer.id), format, answer.body);
  });

  app.delete<{ Params: { id: string } }>("/druid/v2/sql/:id", ({ params }, reply) => {
    if (!queries.cancel(params.id)) throw notFound(`No running query has the id '${params.id}'`);
    return reply.status(202).send();
  });
}
