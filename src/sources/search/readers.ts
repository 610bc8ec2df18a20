// The ways to read an index: hits from `_source` or from doc values, and buckets of an aggregation.
import { invalidInput, MortiseError, present } from "../../base/errors.ts";
import type { Cell, WriteRows } from "../stage.ts";
import { parseExactly } from "./cluster.ts";
import { type Field, type IndexTable, metaFields } from "./index-table.ts";
import type { Hit, Query, Reply } from "./snapshot.ts";
import { collect, readers } from "./values.ts";

export interface Reader {
  /** The first request, but for its query. */
  readonly request: object;
  /** Writes the rows of the documents that match. It may work in `lanes` requests at a time. */
  read(query: Query, write: WriteRows, lanes?: number): Promise<void>;
}

export interface HitOptions {
  readonly usesDocValues: boolean;
  readonly pageSize: number;
  /** Stop after this many. */
  readonly limit?: number;
  /** With it, `limit` fits one page. */
  readonly order?: readonly object[];
}

const TIME_FORMAT = "strict_date_optional_time_nanos";

/** Runs them all to their end, so that none is still writing when a failure is reported. */
export async function together(work: readonly Promise<void>[]): Promise<void> {
  for (const result of await Promise.allSettled(work)) if (result.status === "rejected") throw result.reason;
}

/** Pages by `search_after`, which unlike a scroll can be asked again without losing a page. */
export function hitReader(table: IndexTable, fields: readonly Field[], options: HitOptions): Reader {
  const { snapshot } = table;
  const { usesDocValues, pageSize, limit = Infinity, order } = options;
  const { hasShardDoc } = snapshot.server;
  // With `_doc` first, a page starts where the last one ended. Any other order looks at every match for each page.
  const sort = order ?? (hasShardDoc ? ["_doc", "_shard_doc"] : ["_doc", "_index", "_id"]);
  const request = { size: Math.min(pageSize, limit), sort, ...fetching(fields, usesDocValues, snapshot.name) };
  const meta = fields.filter((field) => metaFields.includes(field)).map(({ name }) => name);
  const parts = ["sort", "_source", "fields", ...meta].map((part) => `hits.hits.${part}`).join();

  function rowsOf(hits: readonly Hit[], text: string): Cell[][] {
    const page = new Page(fields, usesDocValues);
    let rows = hits.map((hit) => page.rowOf(hit));
    if (page.arrays.size > 0) throw table.foundArrays([...page.arrays]);
    if (page.hasNumberAsText)
      rows = (parseExactly<Reply>(text).hits?.hits ?? []).slice(0, hits.length).map((hit) => page.rowOf(hit));
    return rows;
  }

  /** Reads the documents whose number in their shard is in a range. */
  async function readLane(
    query: Query,
    write: WriteRows,
    from: number,
    to: number,
    failed: AbortSignal,
  ): Promise<void> {
    let after: readonly unknown[] | undefined = from > 0 ? [from - 1, Number.MAX_SAFE_INTEGER] : undefined;
    for (let left = limit; left > 0 && !failed.aborted; left -= request.size) {
      const reply: Reply & { text: string } = await snapshot.search({ ...request, query, search_after: after }, parts);
      const all = reply.hits?.hits ?? [];
      const hits = to === Infinity ? all : all.filter(({ sort: [place] }) => Number(place) < to);
      await write(rowsOf(hits, reply.text));
      if (hits.length < request.size) return;
      after = hits.at(-1)?.sort;
    }
  }

  return {
    request,
    async read(query, write, wanted = 1) {
      const lanes = hasShardDoc && limit === Infinity ? wanted : 1;
      const start = (lane: number): number =>
        lane === lanes ? Infinity : Math.floor((table.documents / snapshot.shards / lanes) * lane);
      const failure = new AbortController();
      const run = (lane: number): Promise<void> =>
        readLane(query, write, start(lane), start(lane + 1), failure.signal).catch((error) => {
          failure.abort();
          throw error;
        });
      await together(Array.from({ length: lanes }, (_, lane) => run(lane)));
    },
  };
}

function fetching(fields: readonly Field[], usesDocValues: boolean, index: string): object {
  const own = fields.filter((field) => !metaFields.includes(field));
  const asked = (field: string, { kind }: Field): object =>
    kind === "time" ? { field, format: TIME_FORMAT } : { field };
  if (usesDocValues) {
    const stored = fields.some(({ name }) => name === "_id") ? {} : { stored_fields: "_none_" };
    return { _source: false, ...stored, docvalue_fields: own.map((field) => asked(present(field.proof).field, field)) };
  }
  const lost = own.find(({ from }) => from === "nowhere");
  if (lost) throw invalidInput(`The mapping of '${index}' leaves '${lost.name}' out of _source, so it cannot be read`);
  const paths = own.filter(({ from }) => from === "source").map(({ path }) => path);
  const others = own.filter(({ from }) => from === "fields").map((field) => asked(field.name, field));
  return { _source: paths.length > 0 && [...new Set(paths)], ...(others.length > 0 && { fields: others }) };
}

class Page {
  /** Fields that were taken to hold single values, and do not. */
  readonly arrays = new Set<Field>();
  /** JavaScript may have changed its spelling, as from `1.0` to `1`. */
  hasNumberAsText = false;

  constructor(
    private readonly fields: readonly Field[],
    private readonly usesDocValues: boolean,
  ) {}

  rowOf(hit: Hit): Cell[] {
    return this.fields.map((field) => {
      const values = this.valuesOf(field, hit);
      const read = readers[field.kind];
      if (values.length === 0) return null;
      if (field.kind === "text" && values.some((value) => typeof value === "number")) this.hasNumberAsText = true;
      if (values.length === 1 && !field.isArray) return read(values[0]);
      if (field.kind === "json") return read(values);
      if (!field.isArray) this.arrays.add(field);
      const cells = values.map(read).filter((cell) => cell !== null);
      return cells.length > 0 ? cells : null;
    });
  }

  private valuesOf(field: Field, hit: Hit): readonly unknown[] {
    if (field.name === "_id" || field.name === "_index") return [hit[field.name]];
    if (this.usesDocValues) return hit.fields?.[present(field.proof).field] ?? [];
    if (field.from === "fields") return hit.fields?.[field.name] ?? [];
    const values: unknown[] = [];
    collect(hit._source, field.path, values, field.kind === "json");
    return values;
  }
}

/** What is computed for each group: its documents, or a figure of one field's values. */
export type Measure =
  { readonly figure: "documents" } | { readonly figure: "count" | "min" | "max" | "sum"; readonly field: Field };

type Bucket = { key?: Record<string, Cell>; doc_count: number } & Record<`m${number}`, Record<string, number | null>>;
type Groups = { groups?: { after_key?: object; buckets?: readonly Bucket[] } & Bucket };

/** Below `search.max_buckets` as it comes. Where that is set lower, the pages shrink. */
export const BUCKETS_A_PAGE = 60_000;

/** A row for each group, of its keys and then its measures. Without keys there is one group. */
export function groupReader({ snapshot }: IndexTable, keys: readonly Field[], measures: readonly Measure[]): Reader {
  const figures = measures.flatMap((measure, place) => {
    if (measure.figure === "documents") return [];
    return [
      [
        `m${place}`,
        { [measure.figure === "count" ? "value_count" : "stats"]: { field: present(measure.field.proof).field } },
      ],
    ];
  });
  const sources = keys.map(({ proof }, place) => ({
    [place]: { terms: { field: present(proof).field, missing_bucket: true } },
  }));
  let size = Math.ceil(BUCKETS_A_PAGE / (1 + figures.length));
  const requestFrom = (after?: object): object => {
    const grouping = keys.length > 0 ? { composite: { size, sources, after } } : { filter: { match_all: {} } };
    return {
      size: 0,
      aggs: { groups: { ...grouping, ...(figures.length > 0 && { aggs: Object.fromEntries(figures) }) } },
    };
  };
  const rowOf = (bucket: Bucket): Cell[] => [
    ...keys.map((_, place) => bucket.key?.[place] ?? null),
    ...measures.map((measure, place) => measured(measure, bucket.doc_count, bucket[`m${place}`] ?? {})),
  ];
  return {
    request: requestFrom(),
    async read(query, write) {
      for (let after: object | undefined; ; ) {
        const asked = size;
        const reply: Reply<Groups> | undefined = await snapshot
          .search<Groups>({ ...requestFrom(after), query }, "aggregations")
          .catch((error) => {
            if (!(error instanceof MortiseError) || error.code !== "too_many_buckets_exception" || asked === 1)
              throw error;
            size = Math.ceil(asked / 4);
            return undefined;
          });
        if (!reply) continue;
        const groups = present(reply.aggregations.groups);
        const buckets = keys.length > 0 ? present(groups.buckets) : [groups];
        await write(buckets.map(rowOf));
        after = groups.after_key;
        if (!after || buckets.length < asked) return;
      }
    },
  };
}

function measured(measure: Measure, documents: number, figures: Readonly<Record<string, number | null>>): Cell {
  if (measure.figure === "documents") return documents;
  if (measure.figure === "count") return Number(figures.value);
  if (Number(figures.count) === 0) return null;
  const value = Number(figures[measure.figure]);
  return measure.field.kind === "time" ? readers.time(new Date(value).toISOString()) : value;
}
