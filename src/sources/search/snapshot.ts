// A point in time of an index, alias or pattern. Every count and every page of one statement is read from it.
import { sumOf } from "../../base/collections.ts";
import { MortiseError, unsupported } from "../../base/errors.ts";
import { forUser } from "../../base/log.ts";
import type { Cluster, Fault, Server } from "./cluster.ts";
import type { IndexDescription } from "./mapping.ts";

/** A part of a request, in the query DSL. */
export type Query = object;

export interface Hit {
  readonly _id?: string;
  readonly _index?: string;
  readonly _source?: unknown;
  readonly fields?: Readonly<Record<string, readonly unknown[]>>;
  readonly sort: readonly unknown[];
}

export interface Reply<Aggregations = undefined> {
  readonly pit_id?: string;
  readonly timed_out?: boolean;
  readonly _shards?: { total: number; successful: number; failed: number; failures?: readonly { reason?: Fault }[] };
  readonly hits?: { readonly total?: { readonly value: number }; readonly hits?: readonly Hit[] };
  readonly aggregations: Aggregations;
}

const KEEP_ALIVE_MINUTES = 5;
const ALWAYS = "pit_id,timed_out,_shards,error";

export class IndexSnapshot {
  private readonly renewal: NodeJS.Timeout;
  /** Of each index behind the name. */
  indexes: Readonly<Record<string, IndexDescription>> = {};

  private constructor(
    readonly cluster: Cluster,
    readonly server: Server,
    readonly name: string,
    private id: string,
    private readonly signal: AbortSignal,
  ) {
    // It must outlast the reading of the statement's other indexes. A failure shows at the next real search.
    const renew = (): Promise<unknown> => this.count({ match_none: {} }).catch(() => undefined);
    this.renewal = setInterval(renew, (KEEP_ALIVE_MINUTES * 60_000) / 3).unref();
  }

  /** Undefined if the name matches no index. */
  static async open(cluster: Cluster, name: string, signal: AbortSignal): Promise<IndexSnapshot | undefined> {
    // These would name one of the cluster's other endpoints.
    if (/^(_|\.*$)/.test(name)) return undefined;
    const server = await cluster.server(signal);
    const path = encodeURIComponent(Buffer.from(name).toString());
    const describe = (): Promise<Record<string, IndexDescription>> =>
      cluster
        .json<Record<string, IndexDescription>>("GET", `${path}?flat_settings=true`, undefined, signal)
        .catch((error) => {
          if (error instanceof MortiseError && error.code === "index_not_found_exception") return {};
          throw error;
        });
    const endpoint = server.isOpenSearch ? "_search/point_in_time?allow_partial_pit_creation=false&" : "_pit?";
    let opened: { id?: string; pit_id?: string };
    try {
      // It is not cancelled, since only its reply says what to close.
      opened = await cluster.json("POST", `${path}/${endpoint}keep_alive=${KEEP_ALIVE_MINUTES}m`);
    } catch (error) {
      const isRefusal = error instanceof MortiseError && error.code !== undefined;
      if (isRefusal && Object.keys(await describe()).length === 0) return undefined;
      throw error;
    }
    const snapshot = new IndexSnapshot(cluster, server, name, opened.pit_id ?? opened.id ?? "", signal);
    try {
      // Mappings only grow, so one that is read later has every field of the snapshot.
      snapshot.indexes = await describe();
      snapshot.checkAliases();
      if (Object.keys(snapshot.indexes).length > 0) return snapshot;
    } catch (error) {
      await snapshot.close();
      throw error;
    }
    await snapshot.close();
    return undefined;
  }

  /** The most hits in one reply. */
  get window(): number {
    return this.least("index.max_result_window", 10_000);
  }

  get mostTerms(): number {
    return this.least("index.max_terms_count", 65_536);
  }

  get mostDocValueFields(): number {
    return this.least("index.max_docvalue_fields_search", 100);
  }

  get shards(): number {
    return sumOf(Object.values(this.indexes), ({ settings }) => Number(settings["index.number_of_shards"] ?? 1));
  }

  async count(query: Query): Promise<number> {
    const { hits } = await this.search({ query, size: 0, track_total_hits: true }, "hits.total");
    if (!hits?.total) throw this.cluster.failure(`gave no count for '${this.name}'`);
    return hits.total.value;
  }

  /** `parts` lists what is wanted of the reply, if not all. A reply that is not whole is an error. */
  async search<Aggregations = undefined>(
    body: object,
    parts?: string,
  ): Promise<Reply<Aggregations> & { text: string }> {
    const { cluster } = this;
    const path = `_search?allow_partial_search_results=false${parts ? `&filter_path=${ALWAYS},${parts}` : ""}`;
    const pit = { id: this.id, keep_alive: `${KEEP_ALIVE_MINUTES}m` };
    const text = await cluster.text("POST", path, { track_total_hits: false, ...body, pit }, this.signal);
    const reply = cluster.parse<Reply<Aggregations>>(text);
    this.id = reply.pit_id ?? this.id;
    if (reply.timed_out) throw cluster.failure(`timed out while it searched '${this.name}'`, "TIMEOUT");
    const { total = 0, successful = 0, failed = 0, failures = [] } = reply._shards ?? {};
    if (failed > 0 || successful < total || total === 0) {
      const cause = failures[0]?.reason;
      const why = cause ? ` (${cause.type}: ${cause.reason})` : "";
      throw cluster.failure(`failed on ${failed || total - successful} of the ${total} shards of '${this.name}'${why}`);
    }
    return { ...reply, text };
  }

  /** Never fails: a point in time that cannot be closed expires. */
  async close(): Promise<void> {
    clearInterval(this.renewal);
    const [path, body] = this.server.isOpenSearch
      ? ["_search/point_in_time", { pit_id: [this.id] }]
      : ["_pit", { id: this.id }];
    await this.cluster.text("DELETE", path, body).catch(forUser);
  }

  private least(setting: string, standard: number): number {
    return Math.min(
      standard,
      ...Object.values(this.indexes).map(({ settings }) => Number(settings[setting] ?? standard)),
    );
  }

  /** Early versions of OpenSearch leave an alias's filter out of a point in time. */
  private checkAliases(): void {
    if (this.server.hasShardDoc || this.name in this.indexes) return;
    if (Object.values(this.indexes).some(({ aliases }) => Object.values(aliases).some(({ filter }) => filter))) {
      throw unsupported(`'${this.name}' may stand for an alias with a filter, which needs OpenSearch 3.3`);
    }
  }
}
