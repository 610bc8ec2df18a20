// The coordinator's API for lookups.
import type { FastifyInstance } from "fastify";
import { notFound } from "../../base/errors.ts";
import type { LookupInfo } from "../../sources/lookups.ts";
import { parseJsonNumbersAsText } from "../json.ts";
import type { Services } from "../services.ts";

type ByLookup = { Params: { tier: string; name: string }; Querystring: { detailed?: string }; Body?: string };

const LOOKUPS = "/druid/coordinator/v1/lookups";

export function lookupRoutes(app: FastifyInstance, { lookups }: Services): void {
  const found = ({ tier, name }: ByLookup["Params"]): LookupInfo => {
    const lookup = lookups.list().find((each) => each.tier === tier && each.name === name);
    if (!lookup) throw notFound(`There is no lookup '${name}' in the tier '${tier}'`);
    return lookup;
  };
  const tiers = (): string[] => [...new Set(["__default", ...lookups.list().map(({ tier }) => tier)])];
  const namesIn = (wanted: string): string[] => {
    if (!tiers().includes(wanted)) throw notFound(`There is no tier '${wanted}'`);
    return lookups.list().flatMap(({ tier, name }) => (tier === wanted ? [name] : []));
  };
  // A lookup can be queried from the moment it is acknowledged. Clients compare this answer byte for byte.
  const status = ({ detailed }: ByLookup["Querystring"]): object =>
    detailed === "true" ? { loaded: true, pendingNodes: [] } : { loaded: true };
  const statusesIn = (tier: string, query: ByLookup["Querystring"]): object =>
    Object.fromEntries(namesIn(tier).map((name) => [name, status(query)]));

  app.register(async (posts) => {
    posts.removeContentTypeParser("application/json");
    posts.addContentTypeParser("application/json", { parseAs: "string" }, async (_: unknown, body: string) => body);
    posts.post<ByLookup>(`${LOOKUPS}/config`, async ({ body = "" }, reply) => {
      await lookups.update(parseJsonNumbersAsText(body));
      return reply.status(202).type("application/json").send(body);
    });
    posts.post<ByLookup>(`${LOOKUPS}/config/:tier/:name`, async ({ params: { tier, name }, body = "" }, reply) => {
      await lookups.update({ [tier]: { [name]: parseJsonNumbersAsText(body) } });
      return reply.status(202).send();
    });
  });

  app.get(`${LOOKUPS}/config`, tiers);
  app.get<ByLookup>(`${LOOKUPS}/config/:tier`, ({ params }) => namesIn(params.tier));

  app.get<ByLookup>(`${LOOKUPS}/config/:tier/:name`, async ({ params }, reply) =>
    reply.type("application/json").send(await lookups.specText(found(params).name)),
  );

  app.delete<ByLookup>(`${LOOKUPS}/config/:tier/:name`, async ({ params }, reply) => {
    await lookups.remove(found(params).name);
    return reply.status(202).send();
  });

  app.get<ByLookup>(`${LOOKUPS}/status`, ({ query }) =>
    Object.fromEntries(tiers().map((tier) => [tier, statusesIn(tier, query)])),
  );
  app.get<ByLookup>(`${LOOKUPS}/status/:tier`, ({ params, query }) => statusesIn(params.tier, query));
  app.get<ByLookup>(`${LOOKUPS}/status/:tier/:name`, ({ params, query }) => found(params) && status(query));
}
