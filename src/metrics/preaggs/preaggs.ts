// Adding and removing pre-aggregations outside a push: building, planning and registering them.
import { hash } from "node:crypto";
import { groupBy } from "../../base/collections.ts";
import { invalidInput, MortiseError, notFound, present } from "../../base/errors.ts";
import { suggestion } from "../../base/suggest.ts";
import type { MaterializedViews } from "../../query/views/views.ts";
import type { Query } from "../../sql/syntax.ts";
import type { Storage } from "../../storage/storage.ts";
import type { TableName } from "../../storage/table.ts";
import type { Remark } from "../deploy.ts";
import type { Metrics } from "../metrics.ts";
import { shortName } from "../model/model.ts";
import type { Availability, PreaggSpec } from "../model/spec.ts";
import { readOf, readsOfNodes } from "../reads.ts";
import type { MetricRequest } from "../request.ts";
import type { State } from "../state.ts";
import type { ModelStore } from "../store.ts";
import { whyUnfit } from "./match.ts";
import { type Preagg, resolvePreagg } from "./preagg.ts";
import { inputsOf, maxAgeOf, tied } from "./tie.ts";

/** The database of the materialized views. */
const SCHEMA = "preaggs";

interface PreaggRequest extends Pick<MetricRequest, "metrics" | "dimensions" | "sources"> {
  readonly name?: string;
  readonly maxAgeSeconds?: number;
}

function readsOf({ node, joins, table }: Preagg): Query[] {
  return [...readsOfNodes([node, ...joins.map((join) => join.node)]), readOf(table)];
}

export class Preaggs {
  constructor(
    private readonly metrics: Metrics,
    private readonly store: ModelStore,
    private readonly views: MaterializedViews,
    private readonly storage: Storage,
  ) {}

  /** Each with why it cannot be used now, if that is so. */
  statuses(preaggs: readonly Preagg[]): Promise<{ preagg: Preagg; why?: string }[]> {
    return this.metrics.onSnapshot(
      () => [],
      (evidence) => preaggs.map((preagg) => ({ preagg, why: whyUnfit(preagg, evidence) })),
    );
  }

  /** Makes a materialized view for each source that the request is routed to. */
  build(request: PreaggRequest, signal?: AbortSignal): Promise<Preagg[]> {
    return this.metrics.inTurn(async () => {
      const preaggs = await this.forRequest(request, "built");
      const checkInputs = (evidence: Parameters<typeof inputsOf>[2]): unknown =>
        preaggs.map((preagg) => inputsOf(preagg, preagg.sql, evidence));
      await this.metrics.onSnapshot(() => preaggs.flatMap(readsOf), checkInputs);
      for (const preagg of preaggs) {
        await this.createView(preagg, signal);
        this.store.commit(this.store.state.withPreaggs([preagg]));
      }
      return preaggs;
    });
  }

  /** The same, for the user to compute. Each is used once `makeAvailable` names its table. */
  plan(request: PreaggRequest): Promise<Preagg[]> {
    return this.metrics.inTurn(async () => {
      const { state } = this.store;
      const preaggs = (await this.forRequest(request, "planned")).map((preagg) => {
        const known = state.preaggs.get(preagg.name);
        return known?.sql === preagg.sql ? known : preagg;
      });
      this.store.commit(state.withPreaggs(preaggs));
      return preaggs;
    });
  }

  register(spec: PreaggSpec): Promise<Preagg> {
    return this.metrics.inTurn(() => {
      this.checkName(spec.name, "registered");
      return this.adopt(
        resolvePreagg({ origin: "registered", spec }, this.store.state.model),
        spec.valid_through_ts !== undefined,
      );
    });
  }

  /** The user's word that the table now stands for the data as it is. */
  makeAvailable(nameOrId: string, table: Partial<TableName>, availability: Availability): Promise<Preagg> {
    return this.metrics.inTurn(() => {
      const { definition } = this.find(nameOrId);
      if (definition.origin === "built")
        throw invalidInput(`'${definition.spec.name}' is a materialized view, which is kept current by itself`);
      const spec = {
        ...definition.spec,
        schema: table.schema ?? definition.spec.schema,
        table: table.name ?? definition.spec.table,
      };
      return this.adopt(resolvePreagg({ ...definition, spec, availability }, this.store.state.model), true);
    });
  }

  drop(nameOrId: string): Promise<void> {
    return this.metrics.inTurn(async () => {
      const preagg = this.find(nameOrId);
      if (preagg.definition.origin === "declared")
        throw invalidInput(`A project declares '${preagg.name}'; remove its file, and push`);
      this.store.commit(this.store.state.withPreaggs([], preagg.name));
      await this.dropView(preagg);
    });
  }

  find(nameOrId: string): Preagg {
    const { preaggs } = this.store.state;
    const preagg = preaggs.get(nameOrId) ?? [...preaggs.values()].find(({ id }) => String(id) === nameOrId);
    if (preagg) return preagg;
    throw notFound(`There is no pre-aggregation '${nameOrId}'${suggestion(nameOrId, preaggs.keys())}`);
  }

  /** After a push, builds again the views whose query has changed, and drops those that nothing stands for. */
  async follow(before: State): Promise<Remark[]> {
    const warnings: Remark[] = [];
    for (const old of before.preaggs.values()) {
      const now = this.store.state.preaggs.get(old.name);
      try {
        if (!now) await this.dropView(old);
        else if (now.definition.origin === "built" && now.sql !== old.sql) await this.createView(now);
      } catch (error) {
        if (!(error instanceof MortiseError)) throw error;
        warnings.push({
          name: old.name,
          message: `${old.name}: it could not be built again, and is not used. ${error.reason}`,
        });
      }
    }
    return warnings;
  }

  private async adopt(preagg: Preagg, isAvailable: boolean): Promise<Preagg> {
    const checked = await this.metrics.onSnapshot(
      () => readsOf(preagg),
      (evidence) => tied(preagg, evidence),
    );
    const adopted = isAvailable ? checked : preagg;
    this.store.commit(this.store.state.withPreaggs([adopted]));
    return adopted;
  }

  private checkName(name: string, origin: string): void {
    const taken = this.store.state.preaggs.get(name)?.definition.origin ?? origin;
    if (taken !== origin) throw new MortiseError("CONFLICT", `A ${taken} pre-aggregation is named '${name}'`);
  }

  private async forRequest(request: PreaggRequest, origin: "built" | "planned"): Promise<Preagg[]> {
    const { question, routes } = await this.metrics.compile({ ...request, useMaterialized: false });
    const bySource = groupBy(routes, ({ chosen }) => present(chosen).node);
    const listed = (items: readonly { name: string }[]): Record<string, string> =>
      Object.fromEntries(items.map(({ name }) => [name, ""]));
    return [...bySource].map(([node, own]) => {
      const content = {
        metrics: listed(own.map(({ metric }) => metric)),
        dimensions: listed(question.keys),
        source: node.name,
      };
      const given =
        request.name && (bySource.size > 1 ? `${request.name}_${node.name.replaceAll(".", "_")}` : request.name);
      const name = given || `${shortName(node)}_${hash("md5", JSON.stringify([content, origin])).slice(0, 8)}`;
      this.checkName(name, origin);
      const spec = { name, schema: SCHEMA, table: name, ...content, max_age_seconds: request.maxAgeSeconds };
      return resolvePreagg({ origin, spec }, this.store.state.model);
    });
  }

  private async createView(preagg: Preagg, signal?: AbortSignal): Promise<void> {
    const { table: name, sql } = preagg;
    if (!this.storage.databases().includes(SCHEMA)) this.storage.writes.createDatabase(SCHEMA);
    const ifExists = this.ownsView(preagg) ? "replace" : "fail";
    await this.views.create(
      { name, sql, dialect: "mysql", ifExists, maxAgeMs: maxAgeOf(preagg), properties: { preagg: preagg.name } },
      signal,
    );
  }

  private async dropView(preagg: Preagg): Promise<void> {
    if (preagg.definition.origin === "built" && this.ownsView(preagg)) await this.views.drop(preagg.table);
  }

  private ownsView({ table, name }: Preagg): boolean {
    return this.storage.table(table)?.properties.preagg === name;
  }
}
