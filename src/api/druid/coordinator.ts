// The coordinator's API: datasources and lookups.
import { setTimeout as sleep } from "node:timers/promises";
import type { FastifyInstance } from "fastify";
import { stringify } from "lossless-json";
import { notFound } from "../../base/errors.ts";
import { DEFAULT_SCHEMA } from "../../plan/relation.ts";
import { parseInterval, UTC } from "../../plan/time.ts";
import type { Services } from "../services.ts";

type ByTable = { Params: { name: string }; Querystring: { interval?: string } };
type ByLookup = { Params: { tier: string; name: string } };

const DATASOURCES = "/druid/coordinator/v1/datasources";
const LOOKUPS = "/druid/coordinator/v1/lookups";
const LOAD_HOLD_MS = 1000;

export function coordinatorRoutes(app: FastifyInstance, { storage, lookups }: Services): void {
  app.get(DATASOURCES, () =>
    storage
      .tables(DEFAULT_SCHEMA)
      .map(({ name }) => name)
      .sort(),
  );

  app.get<ByTable>(`${DATASOURCES}/:name/loadstatus`, async ({ params: { name }, query }, reply) => {
    const wanted = query.interval === undefined ? undefined : parseInterval(query.interval.replace("_", "/"), UTC);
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

  const lookupOf = ({ tier, name }: ByLookup["Params"]): ByLookup["Params"] => {
    if (!lookups.find(tier, name)) throw notFound(`There is no lookup '${name}' in the tier '${tier}'`);
    return { tier, name };
  };

  app.post(`${LOOKUPS}/config`, async ({ body }, reply) => {
    await lookups.update(body);
    return reply.status(202).type("application/json").send(stringify(body));
  });

  app.post<ByLookup>(`${LOOKUPS}/config/:tier/:name`, async ({ params: { tier, name }, body }, reply) => {
    await lookups.update({ [tier]: { [name]: body } });
    return reply.status(202).send();
  });

  app.get(`${LOOKUPS}/config`, () => [...new Set(lookups.list().map(({ tier }) => tier))]);

  app.get<ByLookup>(`${LOOKUPS}/config/:tier`, ({ params }) =>
    lookups
      .list()
      .filter(({ tier }) => tier === params.tier)
      .map(({ name }) => name),
  );

  app.delete<ByLookup>(`${LOOKUPS}/config/:tier/:name`, async ({ params }, reply) => {
    await lookups.remove(lookupOf(params).name);
    return reply.status(202).send();
  });

  // A lookup can be queried from the moment it is acknowledged. Clients compare this answer byte for byte.
  app.get<ByLookup & { Querystring: { detailed?: string } }>(`${LOOKUPS}/status/:tier/:name`, ({ params, query }) => {
    lookupOf(params);
    return query.detailed === "true" ? { loaded: true, pendingNodes: [] } : { loaded: true };
  });
}
