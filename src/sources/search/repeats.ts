// Doc values hold ["a", "a"] as "a", and no count shows that. So they serve only where the two mean the same.
import { columnsOfAll, outerColumns } from "../../plan/columns.ts";
import { type Column, call, type Expr, mapArgs } from "../../plan/expr.ts";
import { primitive } from "../../plan/functions/entry.ts";
import { and, conjunctsOf, EQUAL, operandsOf, SAME } from "../../plan/functions/logic.ts";
import { type Aggregate, computed, type Join, type Plan, project, type SetOperation } from "../../plan/plan.ts";
import { exprsOf, inputsOf, outputOf, subqueriesOf, transform } from "../../plan/traverse.ts";
import { MULTI } from "../../plan/types.ts";

const ONCE = primitive("once", MULTI, "if(list_count($0) = len($0) AND list_unique($0) = 1, ($0)[1:1], $0)");

const isMulti = ({ type }: Expr): boolean => type.kind === "multi";
const once = (expr: Expr): Expr => (isMulti(expr) ? call(ONCE, expr) : expr);
const isDistinct = ({ calls, sets }: Aggregate): boolean => calls.length === 0 && !sets;
const comparesRows = ({ operator }: SetOperation): boolean => operator === "except" || operator === "intersect";
const onlyTests = ({ type }: Join): boolean => type === "semi" || type === "anti";

function isKeyPair(conjunct: Expr): boolean {
  return (operandsOf(conjunct, EQUAL) ?? operandsOf(conjunct, SAME))?.every(({ kind }) => kind === "column") ?? false;
}

/** The optimizer may put a DISTINCT under a join that only tests its right side. It must not change a value. */
function testedRows(plan: Join): Aggregate | undefined {
  const { right } = plan;
  return onlyTests(plan) && right.kind === "aggregate" && isDistinct(right) ? right : undefined;
}

/** Has DISTINCT and the set operations take text that only repeats one value for that value, however it was read. */
export function ignoringRepeats(root: Plan): Plan {
  const untouched = new Set<Plan | undefined>();
  return transform(root, (node, descend) => {
    if (node.kind === "join") untouched.add(testedRows(node));
    const plan = descend(node);
    if (plan.kind === "aggregate" && isDistinct(plan) && !untouched.has(node)) {
      return { ...plan, keys: plan.keys.map((key) => ({ ...key, expr: once(key.expr) })) };
    }
    if (plan.kind === "join" && [...columnsOfAll([plan.condition])].some(isMulti)) {
      const terms = conjunctsOf(plan.condition).map((term) => (isKeyPair(term) ? mapArgs(term, once) : term));
      return { ...plan, condition: and(terms) };
    }
    if (plan.kind !== "set" || !comparesRows(plan) || !plan.columns.some(isMulti)) return plan;
    const branches = plan.branches.map(({ input, columns }) => {
      const items = columns.map((column) => computed(column.name, once(column)));
      return { input: project(input, items), columns: items.map(({ column }) => column) };
    });
    return { ...plan, branches };
  });
}

/** The scans' columns in which a repeat would show: all but those that serve only as keys. */
export function neededWhole(root: Plan): ReadonlySet<Column> {
  const found = new Set<Column>();
  const entered = new Set<Plan>();
  const enter = (plan: Plan): void => {
    if (entered.has(plan)) return;
    entered.add(plan);
    visit(plan, new Set(outputOf(plan)));
  };

  function visit(plan: Plan, above: ReadonlySet<Column>, isTested = false): void {
    if (plan.kind === "scan") for (const column of outputOf(plan)) if (above.has(column)) found.add(column);
    if (plan.kind === "shared") enter(plan.definition.plan);
    for (const subquery of subqueriesOf(plan)) enter(subquery.plan);
    const whole = columnsOfAll(usedWhole(plan, above, isTested));
    for (const input of inputsOf(plan)) visit(input, whole, plan.kind === "join" && input === testedRows(plan));
  }

  enter(root);
  return found;
}

function usedWhole(plan: Plan, above: ReadonlySet<Column>, isTested: boolean): Expr[] {
  switch (plan.kind) {
    case "project":
      return plan.items.flatMap(({ column, expr }) => (expr.kind !== "column" || above.has(column) ? [expr] : []));
    case "aggregate": {
      // GROUP BY puts a row in a group once for each of its values.
      const countsRepeats = plan.calls.some(({ fn, distinct }) => !distinct && !fn.duplicateSafe);
      const keys = plan.keys.filter(
        ({ column, expr }) => countsRepeats || expr.kind !== "column" || (isTested && above.has(column)),
      );
      return exprsOf({ ...plan, keys });
    }
    case "join":
      return [...above, ...outerColumns(plan.right), ...conjunctsOf(plan.condition).filter((term) => !isKeyPair(term))];
    case "set": {
      if (comparesRows(plan)) return [];
      const isWhole = (column: Column): boolean => plan.operator !== "union all" || above.has(column);
      return plan.branches.flatMap(({ columns }) =>
        columns.filter((_, place) => isWhole(plan.columns[place] as Column)),
      );
    }
    default:
      return [...above, ...exprsOf(plan)];
  }
}
