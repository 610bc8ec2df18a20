// What a key clause means when rows arrive, as lowered plans: the old rows that they meet, and one row for each key.
import { present } from "../base/errors.ts";
import { type Column, call, callWith, type Expr, integer, literal, newColumn, text, type Value } from "../plan/expr.ts";
import { aggregator, COUNT, MAX, MIN, SUM } from "../plan/functions/aggregates.ts";
import { NARROW, WIDEN } from "../plan/functions/cast.ts";
import { typeOfFirst } from "../plan/functions/entry.ts";
import { and, EQUAL, failure, GREATER, LESS, or, SAME, when } from "../plan/functions/logic.ts";
import {
  type AggregateCall,
  aggregate,
  aggregateCall,
  ascending,
  type Branch,
  computed,
  filter,
  join,
  kept,
  type Plan,
  project,
  unionAll,
} from "../plan/plan.ts";
import { BIGINT, type SqlType, VARCHAR } from "../plan/types.ts";
import type { MergeFunction } from "../sql/table-syntax.ts";
import type { Description, NewColumn, NewSegment } from "./catalog.ts";
import type { ObjectStore } from "./object-store.ts";
import { type Places, readFiles, readPlaces } from "./read-segments.ts";
import { factsOf } from "./statistics/merge.ts";
import { type StoredColumn, type Table, uniqueKeyOf } from "./table.ts";

export interface Arriving {
  readonly plan: Plan;
  /** One for each of the table's columns. */
  readonly values: readonly Column[];
  /** Counts the rows from 0. */
  readonly order: Column;
  /** The places of the columns in which a key that exists keeps its value. */
  readonly untouched: readonly number[];
}

const FIRST = aggregator("arg_min_null", typeOfFirst);
export const LAST = aggregator("arg_max_null", typeOfFirst);
const LAST_NOT_NULL = aggregator("arg_max", typeOfFirst);

const merges: Record<MergeFunction, (value: Column, order: Column) => AggregateCall> = {
  SUM: (value) => aggregateCall(SUM, [value]),
  MIN: (value) => aggregateCall(MIN, [value]),
  MAX: (value) => aggregateCall(MAX, [value]),
  REPLACE: (value, order) => aggregateCall(LAST, [value, order]),
  REPLACE_IF_NOT_NULL: (value, order) => aggregateCall(LAST_NOT_NULL, [value, order]),
};

export function dependsOnOldRows({ declared }: Description, { untouched }: Arriving): boolean {
  return declared?.kind === "AGGREGATE" || untouched.length > 0;
}

/** The old rows that a new segment replaces, unless the ranges of its key show that there are none. */
export function replacedBy(store: ObjectStore, table: Table, added: NewSegment): Places | undefined {
  const key = uniqueKeyOf(table).map((column) => ({
    column,
    field: present(added.fields[table.columns.indexOf(column)]),
  }));
  const segments = table.segments.filter((segment) =>
    key.every(({ column, field }) => {
      const [old, { range, nulls }] = [factsOf([segment], column).range, field.statistics];
      return nulls > 0 || !old || !range || (range.min <= old.max && old.min <= range.max);
    }),
  );
  if (segments.length === 0) return undefined;
  const values = table.columns.map(({ name, type }) => newColumn(name, type));
  const fields = key.map(({ column, field }) => ({
    field: field.name,
    column: present(values[table.columns.indexOf(column)]),
  }));
  const plan = readFiles([store.path(added.key)], fields);
  return rowsWithKeys(store, { ...table, segments }, { plan, values }, uniqueKeyOf(table));
}

/** The table's rows whose key is among those that arrive. `wanted` includes the key. */
function rowsWithKeys(
  store: ObjectStore,
  table: Table,
  arriving: Pick<Arriving, "plan" | "values">,
  wanted: readonly StoredColumn[],
): Places & { readonly columns: readonly Column[] } {
  const read = wanted.map((value) => ({ value, column: newColumn(value.name, value.type) }));
  const places = readPlaces(store, table.segments, read);
  const equations = read
    .filter(({ value }) => value.declared?.isKey)
    .map(({ value, column }) =>
      call(value.declared?.notNull ? EQUAL : SAME, column, present(arriving.values[table.columns.indexOf(value)])),
    );
  const plan = join("semi", places.plan, arriving.plan, and(equations));
  return { ...places, plan, columns: read.map(({ column }) => column) };
}

/** The text of one key, if there is any, that arrives twice or that `old` has already. */
export function repeatedKey(store: ObjectStore, table: Description, arriving: Arriving, old?: Table): Branch {
  const key = arriving.values.filter((_, place) => table.columns[place]?.declared?.isKey);
  const branches: Branch[] = [{ input: arriving.plan, columns: key }];
  if (old) {
    const { plan, columns } = rowsWithKeys(store, old, arriving, uniqueKeyOf(old));
    branches.push({ input: plan, columns });
  }
  const all = key.map(({ name, type }) => newColumn(name, type));
  const count = aggregateCall(COUNT, []);
  const groups = aggregate(unionAll(all, branches), all.map(kept), [count]);
  const items = all.map((column) => computed(column.name, callWith(WIDEN, [column], VARCHAR)));
  const repeated = project(filter(groups, call(GREATER, count.column, integer(1))), items);
  return {
    input: { kind: "limit", input: repeated, count: 1n, offset: 0n },
    columns: items.map(({ column }) => column),
  };
}

/** One row for each key that arrives, in the order of the keys. The row that `old` has for it counts as the earliest. */
export function mergedByKey(store: ObjectStore, table: Description, arriving: Arriving, old?: Table): Branch {
  const branches: Branch[] = [{ input: arriving.plan, columns: [...arriving.values, arriving.order] }];
  if (old) {
    const { plan, columns } = rowsWithKeys(store, old, arriving, old.columns);
    const earliest = computed("order", integer(-1));
    branches.push({ input: project(plan, [...columns.map(kept), earliest]), columns: [...columns, earliest.column] });
  }
  const order = newColumn("order", BIGINT);
  const parts = table.columns.map((stored, place) => {
    const value = newColumn(stored.name, stored.type);
    if (stored.declared?.isKey) return { stored, value };
    const merge = arriving.untouched.includes(place)
      ? aggregateCall(FIRST, [value, order])
      : merges[stored.declared?.merge ?? "REPLACE"](value, order);
    return { stored, value, merge };
  });
  const key = parts.filter(({ merge }) => !merge).map(({ value }) => value);
  const groups = aggregate(
    unionAll([...parts.map(({ value }) => value), order], branches),
    key.map(kept),
    parts.flatMap(({ merge }) => merge ?? []),
  );
  const items = parts.map(({ stored, value, merge }) => computed(stored.name, fitted(merge?.column ?? value, stored)));
  const sorted: Plan = { kind: "sort", input: groups, keys: key.map(ascending) };
  return { input: project(sorted, items), columns: items.map(({ column }) => column) };
}

/** A sum is wider than its column. */
function fitted(value: Column, { name, type, declared }: NewColumn): Expr {
  if (declared?.merge !== "SUM") return value;
  const narrowed = callWith(NARROW, [value], type);
  const [least, most] = boundsOf(type, declared.bits).map((bound) => literal(bound, value.type));
  if (!least || !most) return narrowed;
  const message = text(`The sum of column '${name}' would be outside the range of ${declared.typeText}`);
  const isOutside = or([call(LESS, value, least), call(GREATER, value, most)]);
  return when(isOutside, failure("ValueOutOfRange", message, type), narrowed);
}

function boundsOf(type: SqlType, bits = 64): Value[] {
  if (type.kind === "bigint") return [-(2n ** BigInt(bits - 1)), 2n ** BigInt(bits - 1) - 1n];
  if (type.kind !== "decimal") return [];
  const most = `${"9".repeat(type.precision - type.scale)}.${"9".repeat(type.scale)}`;
  return [`-${most}`, most];
}
