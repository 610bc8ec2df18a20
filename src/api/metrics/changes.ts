// The routes that change the model: pushes, single nodes and links, and availability.
import { randomUUID } from "node:crypto";
import type { FastifyInstance } from "fastify";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import { invalidInput, MortiseError, notFound } from "../../base/errors.ts";
import { validated } from "../../base/validate.ts";
import type { Deployed } from "../../metrics/deploy.ts";
import type { Metrics } from "../../metrics/metrics.ts";
import { isTableNode } from "../../metrics/model/model.ts";
import type { Written } from "../../metrics/model/read.ts";
import { availabilitySpec, nodeSpecs } from "../../metrics/model/spec.ts";
import { nodeNamed } from "./nodes.ts";
import { nodeShape, warningShapes } from "./shapes.ts";

type Named = { Params: { name: string } };

const KEPT_DEPLOYMENTS = 20;

const written = z.record(z.string(), z.unknown());
const projectSchema = z.object({
  namespace: z.string({ error: "it is missing; dj.yaml names it" }).trim().min(1, "it is empty; dj.yaml names it"),
  nodes: z.array(written).default([]),
  preaggregations: z.array(written).default([]),
  allow_empty: z.boolean().default(false),
});

function deploymentShape(
  namespace: string,
  { errors, warnings, changes }: Deployed,
): { uuid: string; [field: string]: unknown } {
  const results = [
    ...errors.map(({ name, message }) => ({
      name,
      deploy_type: "node",
      status: "invalid",
      operation: "unknown",
      message,
      changed_fields: [],
    })),
    ...changes.map(({ name, kind, operation, fields }) => ({
      name,
      deploy_type: kind,
      status: operation === "noop" ? "skipped" : "success",
      operation,
      message: "",
      changed_fields: fields,
    })),
  ];
  const status = errors.length > 0 ? "failed" : "success";
  return {
    uuid: randomUUID(),
    namespace,
    status,
    results,
    warnings: warningShapes(warnings.map(({ message }) => message)),
    downstream_impacts: [],
  };
}

export function changeRoutes(app: FastifyInstance, metrics: Metrics): void {
  const deployments = new LRUCache<string, object>({ max: KEPT_DEPLOYMENTS });

  async function deploy(body: unknown, isDryRun: boolean): Promise<object> {
    const { allow_empty: allowsEmpty, ...project } = validated(projectSchema, body, "The project");
    if (project.nodes.length === 0 && !allowsEmpty)
      throw invalidInput(
        `The project has no nodes, so it would remove all of '${project.namespace}'. If that is meant, push with --allow-empty`,
      );
    const deployment = deploymentShape(project.namespace, await metrics.push(() => project, isDryRun));
    deployments.set(deployment.uuid, deployment);
    return deployment;
  }

  /** `node` is called in the change's turn, so that it sees every change before it. */
  async function put(name: string, node: () => Written): Promise<object> {
    const namespace = name.slice(0, Math.max(0, name.lastIndexOf(".")));
    const { errors } = await metrics.push(() => ({ namespace, nodes: [node()], preaggregations: [], isPartial: true }));
    if (errors.length > 0) throw invalidInput(errors.map(({ message }) => message).join("\n"));
    return nodeShape(nodeNamed(metrics, name), metrics.state);
  }

  app.post("/deployments", ({ body }) => deploy(body, false));
  app.post("/deployments/impact", ({ body }) => deploy(body, true));
  app.get<Named>("/deployments/:name", ({ params }) => {
    const deployment = deployments.get(params.name);
    if (deployment) return deployment;
    throw notFound(`There is no deployment '${params.name}' among the last ${KEPT_DEPLOYMENTS}`);
  });

  for (const type of Object.keys(nodeSpecs)) {
    app.post(`/nodes/${type}`, async ({ body }, reply) => {
      const node = validated(z.looseObject({ name: z.string().trim() }), body, "The node");
      const created = await put(node.name, () => {
        if (metrics.state.nodes.has(node.name))
          throw new MortiseError("CONFLICT", `A node named '${node.name}' already exists`);
        return { ...node, node_type: type };
      });
      return reply.status(201).send(created);
    });
  }

  app.post<Named>("/nodes/:name/link", async ({ params: { name }, body }, reply) => {
    const link = validated(written, body, "The link");
    await put(name, () => {
      const node = nodeNamed(metrics, name);
      if (!isTableNode(node)) throw invalidInput(`A ${node.kind} has no links`);
      const others = node.spec.dimension_links.filter(
        (each) =>
          each.type !== "join" || each.dimension_node !== link.dimension_node || each.role !== (link.role ?? undefined),
      );
      return { ...node.spec, dimension_links: [...others, { ...link, type: "join" }] };
    });
    return reply.status(201).send({ message: `'${name}' is linked to '${link.dimension_node}'` });
  });

  app.post<Named>("/data/:name/availability", async ({ params, body }) => {
    await metrics.setAvailability(params.name, validated(availabilitySpec, body, "The availability record"));
    return { message: "The availability record is stored" };
  });

  // A namespace is only the start of its nodes' names, so there is nothing to make or to configure.
  app.post<Named>("/namespaces/:name", ({ params }, reply) => reply.status(201).send({ namespace: params.name }));
  app.patch<Named>("/namespaces/:name/git", ({ params }) => ({ namespace: params.name }));
}
