// The upload behind `mortise load`.
import type { FastifyInstance } from "fastify";
import { invalidInput, MortiseError } from "../../base/errors.ts";
import { typeName } from "../../plan/types.ts";
import { startLoad } from "../../query/load.ts";
import type { Services } from "../services.ts";

const FILE_TYPE = "application/octet-stream";

export function loadRoutes(root: FastifyInstance, services: Services): void {
  root.register(async (app) => {
    // The body is left unread, so that it streams and has no size limit.
    app.removeAllContentTypeParsers();
    app.addContentTypeParser("*", (_request, _body, done) => done(null));

    app.post("/mortise/v1/load", async (request, reply) => {
      // A page on another site cannot send this type without a preflight, which no route answers.
      if (request.headers["content-type"] !== FILE_TYPE) throw invalidInput(`The Content-Type must be ${FILE_TYPE}`);
      const abandoned = new AbortController();
      reply.raw.on("close", () => {
        if (!reply.raw.writableEnded) abandoned.abort(new MortiseError("CANCELED", "The client went away"));
      });
      const { task, ...found } = await startLoad(services, request.query, request.raw, abandoned.signal);
      const columns = task.columns.map(({ name, type }) => ({ name, type: typeName(type) }));
      return reply.status(202).send({ taskId: task.id, ...found, columns });
    });
  });
}
