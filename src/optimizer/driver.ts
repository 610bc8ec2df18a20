// Applies rules from the root down, telling each what the nodes above it need.
import { groupBy, mapKeeping, memoized, updated } from "../base/collections.ts";
import { columnsOfAll } from "../plan/columns.ts";
import { type Column, type Expr, mapArgs } from "../plan/expr.ts";
import type { Definition, Plan, Shared } from "../plan/plan.ts";
import { exprsOf, mapExprs, mapInputs, nodesOf, outputOf, outputSet, subqueriesOf } from "../plan/traverse.ts";
import type { Demand, Judge, Rule } from "./rule.ts";

/** Rules settle long before this. It only bounds the time, since a plan is right after every step. */
const MOST_PASSES = 12;
const MOST_STEPS_A_NODE = 30;

export interface Run {
  /** The columns that the statement returns. */
  readonly columns: readonly Column[];
  readonly judge: Judge;
  fired(rule: string): void;
}

/** Repeats passes until one changes nothing. */
export function settle(root: Plan, rules: readonly Rule[], run: Run): Plan {
  let plan = root;
  for (let pass = 0; pass < MOST_PASSES; pass += 1) {
    const before = plan;
    plan = applyOnce(plan, rules, run);
    if (plan === before) break;
  }
  return plan;
}

export function applyOnce(root: Plan, rules: readonly Rule[], { columns, judge, fired }: Run): Plan {
  let readers: Map<Definition, Shared[]> | undefined;
  const visitDefinition = memoized((definition: Definition): Definition => {
    readers ??= groupBy(
      [...nodesOf(root)].filter((node) => node.kind === "shared"),
      (node) => node.definition,
    );
    const read = readers.get(definition)?.flatMap((node) => node.columns.map(({ original }) => original));
    const demand = { columns: new Set(read ?? outputOf(definition.plan)), countsDuplicates: true };
    return updated(definition, { plan: visit(definition.plan, demand) });
  });

  function step(plan: Plan, demand: Demand): Plan {
    for (const rule of rules) {
      const result = rule.rewrite(plan, demand, judge);
      if (result === plan) continue;
      for (const column of demand.columns) {
        if (!outputSet(result).has(column)) throw new Error(`The rule ${rule.name} lost the column ${column.name}`);
      }
      fired(rule.name);
      return result;
    }
    return plan;
  }

  function visit(node: Plan, demand: Demand): Plan {
    let plan = node;
    for (let steps = 0, before: Plan | undefined; plan !== before && steps < MOST_STEPS_A_NODE; steps += 1) {
      before = plan;
      plan = step(plan, demand);
    }
    if (plan.kind === "shared") return updated(plan, { definition: visitDefinition(plan.definition) });
    if (plan.kind === "set") {
      const countsDuplicates = plan.operator === "union all" ? demand.countsDuplicates : plan.operator.endsWith("all");
      const branches = mapKeeping(plan.branches, (branch) =>
        updated(branch, { input: visit(branch.input, { columns: new Set(branch.columns), countsDuplicates }) }),
      );
      return updated(plan, { branches });
    }
    const parent = subqueriesOf(plan).length > 0 ? mapExprs(plan, visitSubqueries) : plan;
    return mapInputs(parent, (input) => visit(input, demandOn(input, parent, demand)));
  }

  function visitSubqueries(expr: Expr): Expr {
    const rebuilt = mapArgs(expr, visitSubqueries);
    if (rebuilt.kind !== "subquery") return rebuilt;
    const demand = { columns: new Set(rebuilt.results), countsDuplicates: rebuilt.form === "scalar" };
    return updated(rebuilt, { plan: visit(rebuilt.plan, demand) });
  }

  return visit(root, { columns: new Set(columns), countsDuplicates: true });
}

const columnsReadBy = memoized((plan: Plan) => columnsOfAll(exprsOf(plan)));

function demandOn(input: Plan, parent: Plan, demand: Demand): Demand {
  const read = columnsReadBy(parent);
  const passed = parent.kind === "project" || parent.kind === "aggregate" ? read : demand.columns;
  const columns = new Set(outputOf(input).filter((column) => read.has(column) || passed.has(column)));
  return { columns, countsDuplicates: countsDuplicatesOf(input, parent, demand) };
}

function countsDuplicatesOf(input: Plan, parent: Plan, demand: Demand): boolean {
  if (parent.kind === "limit" || parent.kind === "window") return true;
  if (parent.kind === "aggregate") return parent.calls.some(({ fn, distinct }) => !distinct && !fn.duplicateSafe);
  const isProbed =
    parent.kind === "join" && input === parent.right && (parent.type === "semi" || parent.type === "anti");
  return !isProbed && demand.countsDuplicates;
}
