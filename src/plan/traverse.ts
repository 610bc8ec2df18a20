// Walking and rebuilding plans. A function that changes nothing returns the object it was given.
import { mapKeeping, memoized, updated } from "../base/collections.ts";
import { argsOf, type Column, type Expr, mapArgs, type Subquery } from "./expr.ts";
import type { AggregateCall, Binding, Definition, Plan, SortKey, WindowSpec } from "./plan.ts";

type Change<T> = (value: T) => T;

export const outputOf: (plan: Plan) => readonly Column[] = memoized((plan: Plan): readonly Column[] => {
  const columnsOf = (items: readonly { column: Column }[]): Column[] => items.map((item) => item.column);
  switch (plan.kind) {
    case "scan":
    case "read":
    case "shared":
      return columnsOf(plan.columns);
    case "values":
    case "set":
      return plan.columns;
    case "filter":
    case "sort":
    case "limit":
      return outputOf(plan.input);
    case "project":
      return columnsOf(plan.items);
    case "join":
      if (plan.type === "semi" || plan.type === "anti") return outputOf(plan.left);
      return [...outputOf(plan.left), ...outputOf(plan.right)];
    case "aggregate":
      return columnsOf([...plan.keys, ...plan.calls]);
    case "window":
      return [...outputOf(plan.input), ...columnsOf(plan.calls)];
    case "unnest":
      return [...outputOf(plan.input), plan.column];
  }
});

export const outputSet: (plan: Plan) => ReadonlySet<Column> = memoized((plan: Plan) => new Set(outputOf(plan)));

/** A shared definition is no input: several nodes may hold it. */
export function inputsOf(plan: Plan): readonly Plan[] {
  if (plan.kind === "join") return [plan.left, plan.right];
  if (plan.kind === "set") return plan.branches.map((branch) => branch.input);
  return "input" in plan ? [plan.input] : [];
}

export function mapInputs(plan: Plan, change: Change<Plan>): Plan {
  if (plan.kind === "join") return updated(plan, { left: change(plan.left), right: change(plan.right) });
  if (plan.kind === "set") {
    const branches = mapKeeping(plan.branches, (branch) => updated(branch, { input: change(branch.input) }));
    return updated(plan, { branches });
  }
  return "input" in plan ? updated(plan, { input: change(plan.input) }) : plan;
}

export function mapCallExprs<Call extends AggregateCall>(call: Call, change: Change<Expr>): Call {
  const changes: Partial<AggregateCall> = {
    args: mapKeeping(call.args, change),
    filter: change(call.filter),
    orderBy: mapSortKeys(call.orderBy, change),
  };
  return updated(call, changes as Partial<Call>);
}

function mapSortKeys(keys: readonly SortKey[], change: Change<Expr>): readonly SortKey[] {
  return mapKeeping(keys, (key) => updated(key, { expr: change(key.expr) }));
}

function mapBindings(bindings: readonly Binding[], change: Change<Expr>): readonly Binding[] {
  return mapKeeping(bindings, (binding) => updated(binding, { expr: change(binding.expr) }));
}

function mapWindow(spec: WindowSpec, change: Change<Expr>): WindowSpec {
  const partitionBy = mapKeeping(spec.partitionBy, change);
  return updated(spec, { partitionBy, orderBy: mapSortKeys(spec.orderBy, change) });
}

/** Changes the expressions of this node alone. */
export function mapExprs<Node extends Plan>(plan: Node, change: Change<Expr>): Node;
export function mapExprs(plan: Plan, change: Change<Expr>): Plan {
  switch (plan.kind) {
    case "scan":
    case "read":
    case "shared":
    case "set":
    case "limit":
      return plan;
    case "values":
      return updated(plan, { rows: mapKeeping(plan.rows, (row) => mapKeeping(row, change)) });
    case "filter":
      return updated(plan, { predicate: change(plan.predicate) });
    case "project":
      return updated(plan, { items: mapBindings(plan.items, change) });
    case "join": {
      const { hint } = plan;
      const changed = updated(plan, { condition: change(plan.condition) });
      return hint?.kind === "skew" ? updated(changed, { hint: updated(hint, { key: change(hint.key) }) }) : changed;
    }
    case "aggregate": {
      const calls = mapKeeping(plan.calls, (call) => mapCallExprs(call, change));
      return updated(plan, { keys: mapBindings(plan.keys, change), calls });
    }
    case "window": {
      const calls = mapKeeping(plan.calls, (call) =>
        updated(mapCallExprs(call, change), { over: mapWindow(call.over, change) }),
      );
      return updated(plan, { calls });
    }
    case "sort":
      return updated(plan, { keys: mapSortKeys(plan.keys, change) });
    case "unnest":
      return updated(plan, { array: change(plan.array) });
  }
}

export function exprsOf(plan: Plan): Expr[] {
  const exprs: Expr[] = [];
  mapExprs(plan, (expr) => {
    exprs.push(expr);
    return expr;
  });
  return exprs;
}

/** The outermost subqueries in this node's expressions. */
export const subqueriesOf: (plan: Plan) => readonly Subquery[] = memoized((plan: Plan) => {
  const found: Subquery[] = [];
  const visit = (expr: Expr): void => {
    if (expr.kind === "subquery") found.push(expr);
    for (const arg of argsOf(expr)) visit(arg);
  };
  for (const expr of exprsOf(plan)) visit(expr);
  return found;
});

/** Changes the plans directly below this node: its inputs, and those of its subqueries. */
export function mapChildren(plan: Plan, change: Change<Plan>): Plan {
  const inExpr = (expr: Expr): Expr => {
    const rebuilt = mapArgs(expr, inExpr);
    return rebuilt.kind === "subquery" ? updated(rebuilt, { plan: change(rebuilt.plan) }) : rebuilt;
  };
  return mapInputs(subqueriesOf(plan).length > 0 ? mapExprs(plan, inExpr) : plan, change);
}

export function childrenOf(plan: Plan): readonly Plan[] {
  return [...inputsOf(plan), ...subqueriesOf(plan).map((subquery) => subquery.plan)];
}

/** Every node of a plan once, parents first, with its subqueries and shared definitions. */
export function nodesOf(root: Plan): ReadonlySet<Plan> {
  const nodes = new Set([root]);
  for (const node of nodes) {
    for (const child of node.kind === "shared" ? [node.definition.plan] : childrenOf(node)) nodes.add(child);
  }
  return nodes;
}

/** Rebuilds a plan from the root. `descend` does the same to a node's children, and to each shared definition once. */
export function transform(root: Plan, change: (plan: Plan, descend: Change<Plan>) => Plan): Plan {
  const visit = memoized((plan: Plan): Plan => change(plan, descend));
  const visitDefinition = memoized((definition: Definition) => updated(definition, { plan: visit(definition.plan) }));
  const descend = (plan: Plan): Plan =>
    plan.kind === "shared" ? updated(plan, { definition: visitDefinition(plan.definition) }) : mapChildren(plan, visit);
  return visit(root);
}
