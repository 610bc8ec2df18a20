// A refresh that reads only the rows appended to one table, where the view's query allows that.
import { memoized } from "../../base/collections.ts";
import { present } from "../../base/errors.ts";
import { isMergeable, mergeOf, merging } from "../../optimizer/partial-aggregate.ts";
import type { BoundQuery } from "../../plan/bind/scope.ts";
import { type Column, type Expr, newColumn } from "../../plan/expr.ts";
import { convert, NARROW } from "../../plan/functions/cast.ts";
import { instantiate } from "../../plan/identity.ts";
import { computed, type Definition, type Plan, project, scanAll, unionAll } from "../../plan/plan.ts";
import type { Relation } from "../../plan/relation.ts";
import { nodesOf, outputOf, subqueriesOf } from "../../plan/traverse.ts";
import { isInteger, sameType } from "../../plan/types.ts";
import { appendedAfter } from "../../storage/appends.ts";
import { isCurrent } from "../../storage/freshness.ts";
import type { Snapshot, Storage } from "../../storage/storage.ts";
import type { Inputs, Table } from "../../storage/table.ts";

export interface CatchUp {
  /** It has the columns of the whole query. */
  readonly plan: Plan;
  /** Its rows are added to the stored ones. Otherwise they take their place. */
  readonly appends: boolean;
}

/** `inputs` are those of `query`, which has the columns of `view`, in order. */
export function catchUp(
  query: BoundQuery,
  inputs: Inputs,
  view: Table,
  snapshot: Snapshot,
  storage: Storage,
): CatchUp | undefined {
  const growth = soleGrowth(inputs, view, snapshot);
  const keepsTypes = query.columns.every(({ column }, place) =>
    sameType(column.type, present(view.columns[place]).type),
  );
  // Among equal rows these may choose otherwise than they did for the stored result.
  const chooses = [...nodesOf(query.plan)].some(({ kind }) => kind === "limit" || kind === "window");
  if (!growth || !keepsTypes || chooses) return undefined;
  const change = new Change(snapshot.relation(growth.table), storage.coldRelation(growth.appended));
  const added = change.addedTo(query.plan);
  if (added) return { plan: added, appends: true };
  const outputs = query.columns.map(({ column }) => column);
  const plan = merged(query.plan, outputs, snapshot.relation(view), change);
  return plan && { plan, appends: false };
}

/** The one input that has changed, and its new segments as a table, if nothing else has happened to it. */
function soleGrowth(inputs: Inputs, view: Table, snapshot: Snapshot): { table: Table; appended: Table } | undefined {
  const { inputs: old, refreshed, expires } = present(view.materialized);
  const [key, other] = Object.keys({ ...old, ...inputs }).filter(
    (input) => old[input] !== inputs[input] || old[input] === null,
  );
  if (key === undefined || other !== undefined || refreshed === undefined || expires !== undefined) return undefined;
  const [table, was] = [snapshot.tables.get(key), old[key]];
  const segments = table && !table.view && typeof was === "number" && appendedAfter(table, was);
  // The stored rows of another view would bring the same change a second way.
  const isEchoed = Object.keys(inputs).some((input) => {
    const below = snapshot.tables.get(input);
    return below?.materialized && key in below.materialized.inputs && isCurrent(snapshot, below);
  });
  return segments && !isEchoed ? { table, appended: { ...table, segments } } : undefined;
}

class Change {
  private readonly addedToDefinition = memoized((definition: Definition) => {
    const plan = this.addedTo(definition.plan);
    return plan && { plan };
  });

  constructor(
    private readonly whole: Relation,
    private readonly appended: Relation,
  ) {}

  reaches(plan: Plan): boolean {
    return [...nodesOf(plan)].some((node) => node.kind === "scan" && node.relation === this.whole);
  }

  reachesSubquery(plan: Plan): boolean {
    return subqueriesOf(plan).some((subquery) => this.reaches(subquery.plan));
  }

  /** The rows that a plan gains, if it can lose none and each comes from one new row alone. */
  addedTo(plan: Plan): Plan | undefined {
    if (!this.reaches(plan) || this.reachesSubquery(plan)) return undefined;
    switch (plan.kind) {
      case "scan":
        return { ...plan, relation: this.appended };
      case "sort":
        return this.addedTo(plan.input);
      case "filter":
      case "project":
      case "unnest": {
        const input = this.addedTo(plan.input);
        return input && { ...plan, input };
      }
      case "shared": {
        const definition = this.addedToDefinition(plan.definition);
        return definition && { ...plan, definition };
      }
      case "join": {
        const left = plan.type !== "full" && !this.reaches(plan.right) && this.addedTo(plan.left);
        const right = plan.type === "inner" && !this.reaches(plan.left) && this.addedTo(plan.right);
        return left ? { ...plan, left } : right ? { ...plan, right } : undefined;
      }
      case "set": {
        const growing = plan.branches.filter(({ input }) => this.reaches(input));
        const branches = growing.flatMap(({ input, columns }) => {
          const added = this.addedTo(input);
          return added ? [{ input: added, columns }] : [];
        });
        const isLinear = plan.operator === "union all" && branches.length === growing.length;
        return isLinear ? unionAll(plan.columns, branches) : undefined;
      }
      default:
        return undefined;
    }
  }
}

/**
 * An aggregate's stored groups, merged with those of the new rows. That takes every key and every call's result among
 * the stored columns. `outputs` says what each of those is in terms of the plan's own columns.
 */
function merged(
  plan: Plan,
  outputs: readonly (Expr | undefined)[],
  stored: Relation,
  change: Change,
): Plan | undefined {
  if (change.reachesSubquery(plan)) return undefined;
  if (plan.kind === "sort") return merged(plan.input, outputs, stored, change);
  if (plan.kind === "project") {
    const below = outputs.map((output) => exactSource(plan.items.find(({ column }) => column === output)?.expr));
    const input = merged(plan.input, below, stored, change);
    return input && { ...plan, input };
  }
  if (plan.kind !== "aggregate" || plan.sets || !plan.calls.every(isMergeable)) return undefined;
  const state = outputOf(plan);
  const added = change.addedTo(plan.input);
  if (!added || !state.every((column) => outputs.includes(column))) return undefined;
  const scan = scanAll(stored);
  const old = state.map((column) =>
    computed(column.name, convert(present(scan.columns[outputs.indexOf(column)]).column, column.type)),
  );
  const fresh = instantiate({ ...plan, input: added });
  const partials = new Map(state.map((column) => [column, newColumn(column.name, column.type)]));
  const partial = (column: Column): Column => present(partials.get(column));
  const both = unionAll(state.map(partial), [
    { input: project(scan, old), columns: old.map(({ column }) => column) },
    { input: fresh.plan, columns: state.map(fresh.renamed) },
  ]);
  return merging(
    plan,
    both,
    plan.keys.map(({ column }) => ({ column, expr: partial(column) })),
    plan.calls.map((call) => mergeOf(call, partial(call.column))),
  );
}

/** A sum of integers is stored narrower than it is computed, which loses nothing. */
function exactSource(expr: Expr | undefined): Expr | undefined {
  const isNarrowed =
    expr?.kind === "call" && expr.fn === NARROW && [expr, ...expr.args].every(({ type }) => isInteger(type));
  return isNarrowed ? expr.args[0] : expr;
}
