// Where the values of a join's keys come from.
import { definitionsOf, outerColumns, provides, substitute } from "../../plan/columns.ts";
import { type Column, type Expr, hasSubquery } from "../../plan/expr.ts";
import { isSafeOn } from "../../plan/facts.ts";
import type { Plan, Scan } from "../../plan/plan.ts";
import { nodesOf, outputSet } from "../../plan/traverse.ts";

/** The scans that give `key` unchanged, where leaving out the rows with some value takes only those rows from `plan`. */
export function originsOf(plan: Plan, key: Expr): { scan: Scan; column: Column }[] {
  if (key.kind !== "column" || !outputSet(plan).has(key)) return [];
  switch (plan.kind) {
    case "scan":
      return [{ scan: plan, column: key }];
    case "filter":
    case "sort":
      return originsOf(plan.input, key);
    case "limit":
      return plan.count === undefined && plan.offset === 0n ? originsOf(plan.input, key) : [];
    case "project":
      return originsOf(plan.input, substitute(key, definitionsOf(plan.items)));
    case "aggregate":
      return plan.sets ? [] : originsOf(plan.input, substitute(key, definitionsOf(plan.keys)));
    case "join":
      if (plan.type === "full") return [];
      return [...originsOf(plan.left, key), ...(plan.type === "inner" ? originsOf(plan.right, key) : [])];
    case "set": {
      const place = plan.columns.indexOf(key);
      if (plan.operator !== "union all") return [];
      return plan.branches.flatMap(({ input, columns }) => originsOf(input, columns[place] as Column));
    }
    default:
      return [];
  }
}

/** A second run must give the same rows, which a LIMIT, a window or a sum of doubles need not. */
function isRepeatable(node: Plan): boolean {
  if (node.kind === "limit") return node.count === undefined && node.offset === 0n;
  return node.kind !== "window" && (node.kind !== "aggregate" || node.calls.length === 0);
}

/** A part of `plan` that can run by itself and has every combination of `values` that `plan` has, if there is one. */
export function repeatableSource(
  plan: Plan,
  values: readonly Expr[],
): { plan: Plan; values: readonly Expr[] } | undefined {
  const isComputable = (value: Expr): boolean => provides(plan, value) && !hasSubquery(value) && isSafeOn(plan, value);
  if (!values.every(isComputable)) return undefined;
  if (outerColumns(plan).size === 0 && [...nodesOf(plan)].every(isRepeatable)) return { plan, values };
  if (!("input" in plan) || (plan.kind === "aggregate" && plan.sets)) return undefined;
  const definitions = definitionsOf(plan.kind === "project" ? plan.items : plan.kind === "aggregate" ? plan.keys : []);
  return repeatableSource(
    plan.input,
    values.map((value) => substitute(value, definitions)),
  );
}
