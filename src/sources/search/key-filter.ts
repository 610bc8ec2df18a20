// The keys of one side of a join, sent to the other side's index as terms filters. The keys stay in the engine.
import { minBy } from "../../base/collections.ts";
import { present } from "../../base/errors.ts";
import { printQuery } from "../../engines/duckdb/print-plan.ts";
import type { Session } from "../../engines/duckdb/session.ts";
import { lower } from "../../engines/lower.ts";
import { type Column, call, callWith, type Expr, integer } from "../../plan/expr.ts";
import { COUNT, MAX } from "../../plan/functions/aggregates.ts";
import { convert } from "../../plan/functions/cast.ts";
import { primitive } from "../../plan/functions/entry.ts";
import { isNull } from "../../plan/functions/logic.ts";
import { aggregate, aggregateCall, ascending, computed, type Plan, project } from "../../plan/plan.ts";
import { BIGINT, VARCHAR } from "../../plan/types.ts";
import { allOf, anyOf, lacking, termOf, unseen } from "./filters.ts";
import type { Field, IndexTable, Proof } from "./index-table.ts";
import type { Query } from "./snapshot.ts";

export interface Key {
  readonly field: Field;
  /** Its value in the other side's rows. */
  readonly partner: Expr;
  readonly matchesNull: boolean;
}

export interface KeyFilter {
  /** It gives the same rows each time it runs. */
  readonly partner: Plan;
  readonly keys: readonly Key[];
}

interface CountedKey extends Key {
  readonly proof: Proof;
  readonly distinct: number;
  /** The documents that may match though no term finds them. */
  readonly others: Query | undefined;
}

const MOST_BATCH_CHARACTERS = 4 * 2 ** 20;
/** Never less than the UTF-16 units that `ignore_above` counts. */
const BYTES = primitive("bytes", BIGINT, "strlen($0)");
const JSON_ITEM = primitive("json_item", VARCHAR, "(',' || to_json([$*]))", { seesNulls: true });

export function takesTerms({ kind, isArray, proof }: Field): boolean {
  return proof !== undefined && !isArray && (kind === "text" || kind === "integer" || kind === "boolean");
}

/** The keys whose every value a terms filter can hold, the one with the most values first. */
export async function countKeys(
  { partner, keys }: KeyFilter,
  table: IndexTable,
  session: Session,
): Promise<CountedKey[]> {
  const calls = keys.flatMap(({ partner: value }) => [
    { ...aggregateCall(COUNT, [value]), distinct: true },
    aggregateCall(COUNT, [], isNull(value)),
    aggregateCall(MAX, [value.type.kind === "varchar" ? call(BYTES, value) : integer(0)]),
  ]);
  const columns = calls.map(({ column }) => column);
  const [figures = []] = await session.rows(printQuery(lower(aggregate(partner, [], calls)), columns));
  const counted = keys.flatMap((key, place): CountedKey[] => {
    const [distinct = 0, nulls = 0, bytes = 0] = figures.slice(3 * place, 3 * place + 3).map(Number);
    const proof = present(key.field.proof);
    if (bytes > (proof.longest ?? Infinity)) return [];
    const hidden = proof.isComplete ? undefined : unseen(key.field, proof, table);
    return [{ ...key, proof, distinct, others: key.matchesNull && nulls > 0 ? lacking(proof.field) : hidden }];
  });
  const lead = minBy(counted, ({ distinct }) => -distinct);
  return lead ? [lead, ...counted.filter((key) => key !== lead)] : [];
}

/** Filters that let every matching document through, and none twice: each value of the first key is in one of them. */
export async function* keyBatches(
  partner: Plan,
  keys: readonly CountedKey[],
  size: number,
  mostTerms: number,
  session: Session,
): AsyncGenerator<Query> {
  const bindings = keys.map((key) => computed(key.field.name, key.partner));
  const columns: Column[] = bindings.map(({ column }) => column);
  const sorted: Plan = { kind: "sort", input: aggregate(partner, bindings), keys: columns.slice(0, 1).map(ascending) };
  const item = computed(
    "item",
    callWith(
      JSON_ITEM,
      columns.map((column) => convert(column, VARCHAR)),
    ),
  );
  let sets = keys.map(() => new Set<string>());
  let characters = 0;

  function take(): Query {
    const filters = keys.flatMap(({ proof, others, partner: { type } }, place) => {
      const written = [...present(sets[place])];
      if (written.length > mostTerms) return [];
      const terms =
        type.kind === "bigint"
          ? written.flatMap((each) => termOf({ value: BigInt(each), type }, proof) ?? [])
          : written;
      const query = { terms: { [proof.field]: terms } };
      return [place > 0 && others ? anyOf([query, others]) : query];
    });
    [sets, characters] = [keys.map(() => new Set()), 0];
    return allOf(filters);
  }

  for await (const bytes of session.streamText(printQuery(lower(project(sorted, [item])), [item.column]))) {
    for (const row of JSON.parse(`[${bytes.subarray(1)}]`) as (string | null)[][]) {
      const [lead = null] = row;
      if (lead === null) continue;
      const leads = present(sets[0]);
      if ((leads.size >= size || characters > MOST_BATCH_CHARACTERS) && !leads.has(lead)) yield take();
      for (const [place, value] of row.entries()) {
        const set = present(sets[place]);
        if (value === null || set.size > mostTerms || set.has(value)) continue;
        set.add(value);
        characters += value.length;
      }
    }
  }
  if (present(sets[0]).size > 0) yield take();
  const others = keys[0]?.others;
  if (others) yield others;
}
