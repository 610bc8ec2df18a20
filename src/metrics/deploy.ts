// A push: the state that a project would leave, everything that is wrong with it, and what would change.
import { isDeepStrictEqual } from "node:util";
import { invalidInput } from "../base/errors.ts";
import type { Query } from "../sql/syntax.ts";
import { buildModel } from "./model/build.ts";
import { type Fault, Faults } from "./model/faults.ts";
import { type Cube, isTableNode, type Nodes } from "./model/model.ts";
import { fullNameOf, readNode, readPreagg, type Written } from "./model/read.ts";
import { columnsOfSource } from "./model/sources.ts";
import type { NodeSpec, PreaggSpec } from "./model/spec.ts";
import { type Preagg, type PreaggDefinition, resolvePreagg } from "./preaggs/preagg.ts";
import { checkColumns, tied } from "./preaggs/tie.ts";
import { readOf } from "./reads.ts";
import { questionOf } from "./request.ts";
import { candidateFor } from "./routing/candidate.ts";
import type { Evidence } from "./routing/evidence.ts";
import { reachOf } from "./routing/paths.ts";
import { State, type StoredNode } from "./state.ts";

export interface Project {
  readonly namespace: string;
  /** Each may have a `file`, for messages. */
  readonly nodes: readonly Written[];
  readonly preaggregations: readonly Written[];
  /** It adds to what the namespace has, and removes nothing. */
  readonly isPartial?: boolean;
}

export interface Change {
  readonly name: string;
  readonly kind: "node" | "preagg";
  readonly operation: "create" | "update" | "delete" | "noop";
  readonly fields: readonly string[];
}

export interface Remark {
  readonly name: string;
  /** With the file, the node and the field. */
  readonly message: string;
}

export interface Deployed {
  /** With any, there are no changes. */
  readonly errors: readonly Remark[];
  readonly warnings: readonly Remark[];
  readonly changes: readonly Change[];
}

/** As JSON has it, which is how it is stored. */
const plain = <T>(value: T): T => JSON.parse(JSON.stringify(value));

function changeOf(name: string, kind: Change["kind"], before: object | undefined, after: object | undefined): Change {
  if (!before || !after) return { name, kind, operation: before ? "delete" : "create", fields: [] };
  const [then, now] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
  const fields = [...new Set([...then.keys(), ...now.keys()])].filter(
    (field) => !isDeepStrictEqual(then.get(field), now.get(field)),
  );
  return { name, kind, operation: fields.length > 0 ? "update" : "noop", fields };
}

export class Deployment {
  private readonly faults = new Faults();
  private readonly files = new Map<string, string>();
  /** One that could not be read has no spec. */
  private readonly nodes: ReadonlyMap<string, NodeSpec | undefined>;
  private readonly preaggs: ReadonlyMap<string, PreaggSpec | undefined>;

  constructor(
    private readonly project: Project,
    private readonly before: State,
  ) {
    this.nodes = this.read(project.nodes, readNode);
    this.preaggs = this.read(project.preaggregations, readPreagg);
  }

  reads(): Query[] {
    const nodes = [...this.nodes.values(), ...[...this.before.nodes.values()].map(({ spec }) => spec)];
    const specs = [...nodes.filter((spec) => spec?.node_type === "source"), ...this.preaggs.values()];
    return specs.flatMap((spec) => (spec ? readOf({ schema: spec.schema, name: spec.table }) : []));
  }

  /** There is no state if there are errors. */
  plan(evidence: Evidence): Deployed & { readonly state?: State } {
    const { faults, before } = this;
    const definitions = this.definitions(evidence);
    const { model, nodes } = buildModel(definitions, faults);
    for (const node of model.values()) if (node.kind === "cube") checkCube(node, nodes, faults);
    for (const node of model.values())
      if (isTableNode(node)) faults.within(node.name, "dimension_links", () => reachOf(node));
    const preaggs = this.resolvePreaggs(nodes, evidence);
    const remarks = (found: readonly Fault[]): Remark[] =>
      found.map(({ name, field, message }) => ({
        name,
        message: [...new Set([this.files.get(name), name, field])].filter(Boolean).concat(message).join(": "),
      }));
    const outcome = { errors: remarks(faults.errors), warnings: remarks(faults.warnings) };
    if (faults.errors.length > 0) return { ...outcome, changes: [] };

    const state = new State(definitions as Map<string, StoredNode>, model, preaggs);
    const touched = (
      pushed: ReadonlyMap<string, unknown>,
      then: ReadonlyMap<string, unknown>,
      now: ReadonlyMap<string, unknown>,
    ): string[] => [...pushed.keys(), ...[...then.keys()].filter((name) => !now.has(name))];
    const changes = [
      ...touched(this.nodes, before.nodes, state.nodes).map((name) =>
        changeOf(name, "node", before.nodes.get(name)?.spec, state.nodes.get(name)?.spec),
      ),
      ...touched(this.preaggs, before.preaggs, preaggs).map((name) =>
        changeOf(name, "preagg", before.preaggs.get(name)?.definition.spec, preaggs.get(name)?.definition.spec),
      ),
    ];
    return { ...outcome, changes, state };
  }

  private read<Spec>(
    items: readonly Written[],
    reader: (...given: Parameters<typeof readNode>) => Spec | undefined,
  ): Map<string, Spec | undefined> {
    const specs = new Map<string, Spec | undefined>();
    for (const written of items) {
      const name = fullNameOf(written, this.project.namespace);
      const spec = reader(written, this.project.namespace, this.faults);
      if (specs.has(name))
        this.faults.add(name, "name", `it is defined twice${written.file ? `, also in ${written.file}` : ""}`);
      else if (name) specs.set(name, spec && plain(spec));
      if (written.file && !this.files.has(name)) this.files.set(name, String(written.file));
    }
    return specs;
  }

  private isReplaced(namespace: string | undefined): boolean {
    return !this.project.isPartial && namespace === this.project.namespace;
  }

  private definitions(evidence: Evidence): Map<string, StoredNode | undefined> {
    const { catalog } = evidence.pinned.scope.context;
    const definitions = new Map<string, StoredNode | undefined>(
      [...this.before.nodes].filter(([, { namespace }]) => !this.isReplaced(namespace)),
    );
    for (const [name, spec] of this.nodes) {
      const old = this.before.nodes.get(name);
      const namespace = (this.project.isPartial && old?.namespace) || this.project.namespace;
      const columns =
        spec?.node_type === "source"
          ? this.faults.within(name, "table", () => columnsOfSource(spec, catalog, this.faults))
          : undefined;
      const now = spec && plain({ spec, columns, namespace, availability: old?.availability });
      definitions.set(name, isDeepStrictEqual(now, old) ? old : now);
    }
    return definitions;
  }

  private resolvePreaggs(nodes: Nodes, evidence: Evidence): Map<string, Preagg> {
    const preaggs = new Map<string, Preagg>();
    for (const [name, { definition }] of this.before.preaggs) {
      if (this.preaggs.has(name) || this.isReplaced(definition.namespace)) continue;
      // Only one that a project declares can hold up a push. Any other goes with what it stood on.
      const faults = definition.origin === "declared" ? this.faults : new Faults();
      const preagg = faults.within(name, "", () => resolvePreagg(definition, nodes));
      if (preagg) preaggs.set(name, preagg);
      else if (faults !== this.faults)
        for (const { message } of faults.errors)
          this.faults.warn(name, "", `This pre-aggregation is removed. ${message}`);
    }
    for (const [name, spec] of this.preaggs) {
      const preagg = spec && this.declare(spec, nodes, evidence);
      if (preagg) preaggs.set(name, preagg);
    }
    return preaggs;
  }

  /** Pushing it again says nothing about its rows, unless it names another table or a new `valid_through_ts`. */
  private declare(spec: PreaggSpec, nodes: Nodes, evidence: Evidence): Preagg | undefined {
    const { name, schema, table, valid_through_ts: validThrough } = spec;
    const old = this.before.preaggs.get(name)?.definition;
    if (old?.origin === "built") return void this.faults.add(name, "name", "a built pre-aggregation has this name");
    const isSame =
      old?.spec.schema === schema && old.spec.table === table && old.spec.valid_through_ts === validThrough;
    const definition: PreaggDefinition = {
      ...(isSame && old),
      origin: "declared",
      namespace: this.project.namespace,
      spec,
    };
    const preagg = this.faults.within(name, "metrics", () => resolvePreagg(definition, nodes));
    if (!preagg) return undefined;
    return this.faults.within(name, "table", () => {
      if (!evidence.pinned.scope.context.catalog.relation(schema, table))
        this.faults.warn(name, "table", `There is no table '${schema}.${table}'`);
      else if (validThrough !== undefined && !definition.tie) return tied(preagg, evidence);
      else checkColumns(preagg, evidence);
      return preagg;
    });
  }
}

function checkCube({ name, spec }: Cube, nodes: Nodes, faults: Faults): void {
  const { metrics, dimensions, filters } = spec;
  const requests = {
    metrics: { metrics },
    dimensions: { metrics, dimensions },
    filters: { metrics, dimensions, filters },
  };
  for (const [field, request] of Object.entries(requests)) {
    const question = faults.within(name, field, () => {
      const asked = questionOf(request, nodes);
      for (const metric of asked.bases) {
        const candidates = metric.sources.map((source) => candidateFor(source, asked));
        const reasons = candidates.flatMap(({ node, obstacles }) =>
          obstacles.map(({ reason }) => `${node.name}: ${reason}`),
        );
        if (candidates.every(({ obstacles }) => obstacles.length > 0))
          throw invalidInput(`No source of '${metric.name}' can serve it. ${reasons.join("; ")}`);
      }
      return asked;
    });
    if (!question) return;
  }
}
