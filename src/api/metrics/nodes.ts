// The routes that list and show nodes.
import type { FastifyInstance } from "fastify";
import { z } from "zod";
import { notFound } from "../../base/errors.ts";
import { suggestion } from "../../base/suggest.ts";
import { validated } from "../../base/validate.ts";
import type { Metrics } from "../../metrics/metrics.ts";
import { findMetric, isTableNode, type ModelNode } from "../../metrics/model/model.ts";
import { Unserved } from "../../metrics/routing/explanation.ts";
import { tableText } from "../../metrics/sql/print.ts";
import { columnsOfNode, metricShape, nodeShape, parentsOf, queriesOf, typeText } from "./shapes.ts";

type Named = { Params: { name: string } };

const listSchema = z.object({
  node_type: z.string().optional(),
  type_: z.string().optional(),
  prefix: z.string().default(""),
});

export function nodeNamed({ state: { model } }: Metrics, name: string): ModelNode {
  const node = model.get(name);
  if (node) return node;
  throw notFound(`There is no node '${name}'${suggestion(name, model.keys())}`);
}

function edgesOf(node: ModelNode): object[] {
  const edge = (to: string, kind: string, role?: string): object => ({ from: node.name, to, kind, role: role || null });
  const reads = parentsOf(node).map((parent) => edge(parent, "reads"));
  if (!isTableNode(node)) return reads;
  return [
    ...reads,
    ...node.links.map(({ to, spec }) => edge(to.name, "join", spec.role)),
    ...node.references.map((reference) => edge(reference.node.name, "reference", reference.role)),
  ];
}

export function nodeRoutes(app: FastifyInstance, metrics: Metrics): void {
  const sorted = (): ModelNode[] => [...metrics.state.model.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  function listed(query: unknown, given: z.input<typeof listSchema> = {}): ModelNode[] {
    const { node_type, type_: type = node_type, prefix } = { ...validated(listSchema, query, "The request"), ...given };
    return sorted().filter(({ name, kind }) => name.startsWith(prefix ?? "") && (!type || kind === type));
  }

  app.get("/nodes", ({ query }) => listed(query).map(({ name }) => name));
  app.get("/metrics", ({ query }) => listed(query, { type_: "metric" }).map(({ name }) => name));
  app.get("/namespaces", () => {
    const namespaces = new Set(sorted().map(({ name }) => name.slice(0, Math.max(0, name.lastIndexOf(".")))));
    return [...namespaces].map((namespace) => ({ namespace }));
  });
  app.get<Named>("/namespaces/:name", ({ params, query }) =>
    listed(query, { prefix: `${params.name}.` }).map(({ name, kind }) => ({ name, type: kind })),
  );
  for (const path of ["/nodes/:name", "/cubes/:name"])
    app.get<Named>(path, ({ params }) => nodeShape(nodeNamed(metrics, params.name), metrics.state));

  app.get<Named>("/metrics/:name", async ({ params }) => {
    const metric = findMetric(metrics.state.model, nodeNamed(metrics, params.name).name);
    const { available } = await metrics.dimensions({ metrics: [metric.name] }).catch((error) => {
      if (error instanceof Unserved) return { available: [] };
      throw error;
    });
    return metricShape(metric, available);
  });

  app.get("/mortise/v1/metrics/graph", () => ({
    nodes: sorted().map((node) => ({
      name: node.name,
      type: node.kind,
      description: node.spec.description ?? "",
      columns: columnsOfNode(node, metrics.state).map(({ name, type }) => ({ name, type: typeText(type) })),
      queries: queriesOf(node),
      table: isTableNode(node) && node.table ? tableText(node.table) : undefined,
    })),
    edges: sorted().flatMap(edgesOf),
  }));
}
