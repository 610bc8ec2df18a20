// Restates the parts of a plan that Spark lacks, or would answer differently.
import { mapKeeping, memoized, partition } from "../../base/collections.ts";
import { type Column, callWith, type Expr, hasSubquery, integer, nullOf } from "../../plan/expr.ts";
import { factsBelow, mayFail } from "../../plan/facts.ts";
import { GROUPING } from "../../plan/functions/aggregates.ts";
import { primitive } from "../../plan/functions/entry.ts";
import { and, conjunctsOf } from "../../plan/functions/logic.ts";
import { DENSE_RANK } from "../../plan/functions/window-functions.ts";
import { instantiate } from "../../plan/identity.ts";
import {
  type Aggregate,
  aggregate,
  aggregateCall,
  ascending,
  type Binding,
  type Branch,
  computed,
  type Filter,
  fence,
  filter,
  kept,
  type Plan,
  project,
  type SortKey,
  unionAll,
  type Window,
  type WindowCall,
  type WindowSpec,
} from "../../plan/plan.ts";
import { outputOf, subqueriesOf, transform } from "../../plan/traverse.ts";
import { BIGINT } from "../../plan/types.ts";
import { mayJoin } from "../faults.ts";
import { withPlainSubqueries } from "./subqueries.ts";

export function adapt(root: Plan): Plan {
  return transform(keepingOrder(root), (node, descend) => {
    const plan = descend(node.kind === "limit" ? limitingFirst(node) : node);
    if (plan.kind === "aggregate" && plan.keys.length > 0 && plan.sets?.some((set) => set.length === 0))
      return withGrandTotals(plan);
    if (plan.kind === "filter") return guarded(plan);
    return plan.kind === "window" ? withoutExclusions(plan) : withPlainSubqueries(plan);
  });
}

/** Spark moves a term below a join, a grouping or an EXCEPT, where it may fail on a row that those would drop. */
function guarded(plan: Filter): Plan {
  const dropsRows = (input: Plan): boolean =>
    input.kind === "project" ? dropsRows(input.input) : input.kind !== "scan" && input.kind !== "values";
  const isRisky = (term: Expr): boolean =>
    !hasSubquery(term) && mayFail(term, factsBelow(plan)) && !(mayJoin(term) && plan.input.kind === "join");
  const [risky, safe] = partition(conjunctsOf(plan.predicate), isRisky);
  if (risky.length === 0 || !dropsRows(plan.input)) return withPlainSubqueries(plan);
  return filter(fence(withPlainSubqueries(filter(plan.input, and(safe)))), and(risky));
}

/** Spark takes the first rows of an order only where the limit stands directly on the sort. */
function limitingFirst(plan: Plan): Plan {
  if (plan.kind !== "limit" || plan.input.kind !== "project" || !isOrdered(plan.input)) return plan;
  return { ...plan.input, input: limitingFirst({ ...plan, input: plan.input.input }) };
}

function isOrdered(plan: Plan): boolean {
  return plan.kind === "sort" || ((plan.kind === "project" || plan.kind === "limit") && isOrdered(plan.input));
}

/** A subquery above the last sort becomes a join, which keeps no order, so the rows are sorted once more. */
function keepingOrder(root: Plan): Plan {
  let isDisturbed = false;
  function withKeys(plan: Plan): { rows: Plan; keys: SortKey[] } | undefined {
    if (plan.kind === "sort") {
      const items = plan.keys.map(({ expr }) => computed("key", expr));
      const keys = plan.keys.map((key, place) => ({ ...key, expr: items[place]?.column as Column }));
      return {
        rows: { ...plan, input: project(plan.input, [...outputOf(plan.input).map(kept), ...items]), keys },
        keys,
      };
    }
    if (plan.kind !== "project" && plan.kind !== "limit") return undefined;
    isDisturbed ||= subqueriesOf(plan).length > 0;
    const below = withKeys(plan.input);
    if (!below) return undefined;
    const carried = below.keys.map(({ expr }) => kept(expr as Column));
    const rows =
      plan.kind === "limit" ? { ...plan, input: below.rows } : project(below.rows, [...plan.items, ...carried]);
    return { ...below, rows };
  }
  const keyed = withKeys(root);
  return keyed && isDisturbed ? { kind: "sort", input: keyed.rows, keys: keyed.keys } : root;
}

/** Over no rows, Spark leaves out the empty grouping set's row. An aggregate without keys has it. */
function withGrandTotals(plan: Aggregate): Plan {
  const { input, keys, calls, sets = [] } = plan;
  const columns = outputOf(plan);
  const branch = (rows: Plan): Branch => {
    const { plan: copy, renamed } = instantiate(rows);
    return { input: copy, columns: columns.map(renamed) };
  };
  const total = project(
    withPlainSubqueries(
      aggregate(
        input,
        [],
        calls.filter(({ fn }) => fn !== GROUPING),
      ),
    ),
    [
      ...keys.map(({ column }) => ({ column, expr: nullOf(column.type) })),
      ...calls.map(({ column, fn, args }) => ({
        column,
        expr: fn === GROUPING ? integer(2 ** args.length - 1) : column,
      })),
    ],
  );
  const others = sets.filter((set) => set.length > 0);
  const grouped = others.length > 0 ? [branch(withPlainSubqueries({ ...plan, sets: others }))] : [];
  return unionAll(columns, [...grouped, ...sets.filter((set) => set.length === 0).map(() => branch(total))]);
}

const MICROS_OF = primitive("micros", BIGINT, "epoch_us($0)", { spark: "unix_micros($0)" });

/** A running total that leaves out the current row's ties ends one microsecond before, or else one rank before. */
function withoutExclusions(plan: Window): Plan {
  const ranks: WindowCall[] = [];
  // Spark computes windows in one pass only if they are ordered by the same column.
  const micros: Binding[] = [];
  const wholeKey = memoized((over: WindowSpec): SortKey => {
    const [key, another] = over.orderBy;
    if (key?.expr.type.kind === "timestamp" && !another) {
      const item = computed("micros", callWith(MICROS_OF, [key.expr]));
      micros.push(item);
      return { ...key, expr: item.column };
    }
    const rank = { ...aggregateCall(DENSE_RANK, []), over: { ...over, frame: undefined } };
    ranks.push(rank);
    return ascending(rank.column);
  });
  const calls = mapKeeping(plan.calls, (call): WindowCall => {
    const { over } = call;
    if (!over.frame?.excludesTies) return call;
    const frame = { unit: "range", start: over.frame.start, end: { kind: "preceding", offset: integer(1) } } as const;
    return { ...call, over: { ...over, orderBy: [wholeKey(over)], frame } };
  });
  let { input } = plan;
  if (micros.length > 0) input = withPlainSubqueries(project(input, [...outputOf(input).map(kept), ...micros]));
  if (ranks.length > 0) input = withPlainSubqueries({ ...plan, input, calls: ranks });
  return withPlainSubqueries({ ...plan, input, calls });
}
