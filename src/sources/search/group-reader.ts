// Distinct values and simple aggregates, as the buckets of an aggregation.
import { MortiseError, present } from "../../base/errors.ts";
import type { Cell } from "../stage.ts";
import type { Reader } from "./hit-reader.ts";
import type { Field, IndexTable } from "./index-table.ts";
import type { Reply } from "./snapshot.ts";
import { readers } from "./values.ts";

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
