// The coordinator's API for datasources.
import { setTimeout as sleep } from "node:timers/promises";
import type { FastifyInstance } from "fastify";
import { DEFAULT_SCHEMA } from "../../plan/relation.ts";
import { parseInterval, UTC } from "../../plan/time.ts";
import type { Services } from "../services.ts";

type ByTable = { Params: { name: string }; Querystring: { interval?: string } };

const DATASOURCES = "/druid/coordinator/v1/datasources";
const LOAD_HOLD_MS = 1000;

export function coordinatorRoutes(app: FastifyInstance, { storage }: Services): void {
  app.get(DATASOURCES, () =>
    storage
      .tables(DEFAULT_SCHEMA)
      .map(({ name }) => name)
      .sort(),
  );

  app.get<ByTable>(`${DATASOURCES}/:name/loadstatus`, async ({ params: { name }, query }, reply) => {
    const wanted =
      query.interval === undefined ? undefined : parseInterval(String(query.interval).replace("_", "/"), UTC);
    const share = (): number | undefined => storage.settledShare({ schema: DEFAULT_SCHEMA, name }, wanted);
    if ((share() ?? 1) < 1) await Promise.race([storage.settled(), sleep(LOAD_HOLD_MS, undefined, { ref: false })]);
    const loaded = share();
    if (loaded === undefined) return reply.status(204).send();
    return reply
      .type("application/json")
      .send(`{${JSON.stringify(name)}:${(Math.floor(loaded * 1000) / 10).toFixed(1)}}`);
  });

  app.delete<ByTable>(`${DATASOURCES}/:name`, async ({ params: { name } }) => {
    const dropped = await storage.writes.drop({ schema: DEFAULT_SCHEMA, name });
    return { numChangedSegments: dropped?.segments.length ?? 0, segmentStateChanged: dropped !== undefined };
  });
}
