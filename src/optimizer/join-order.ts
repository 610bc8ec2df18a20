// A plausible order for inner joins: smallest result first.
import { minBy, partition, sumOf } from "../base/collections.ts";
import { columnsOf, provides } from "../plan/columns.ts";
import type { Column, Expr } from "../plan/expr.ts";
import { and, conjunctsOf, equal } from "../plan/functions/logic.ts";
import { joinKeys } from "../plan/keys.ts";
import { filter, type Join, join, type Plan } from "../plan/plan.ts";
import { outputSet } from "../plan/traverse.ts";
import { rowsOf } from "./estimates/rows.ts";
import { equalColumns, equated, type JoinGraph } from "./join-graph.ts";

/** Beyond this, tables join in the order written, as far as conditions connect them. */
const MOST_COMPARED = 10;

const ordered = new WeakSet<Plan>();

export function isOrderedJoin(plan: Plan): boolean {
  return ordered.has(plan);
}

export function joinInOrder(graph: JoinGraph): Plan {
  const classes = equalColumns(graph);
  const rowsBehind = (column: Column): number =>
    sumOf(graph.inputs, (each) => (provides(each, column) ? rowsOf(each) : 0));
  // The largest table speaks for its part, so that a key of several columns is estimated from that one table.
  const equals = [...new Set(classes.values())].map((members) =>
    members.toSorted((a, b) => rowsBehind(b) - rowsBehind(a)),
  );
  let parts = graph.inputs;
  let terms = graph.terms.filter((term) => !classes.has(equated(term)?.[0] ?? term));
  const pair = (a: Plan, b: Plan): Join => {
    const isCovered = (term: Expr): boolean =>
      [...columnsOf(term)].every((column) => outputSet(a).has(column) || outputSet(b).has(column));
    // From `x = y` and `y = z`, the tables of x and z can join before that of y. One equation ties two parts' members.
    const keys = equals.flatMap((members) => {
      const [own, other] = [a, b].map((part) => members.find((column) => outputSet(part).has(column)));
      return own && other ? equal(own, other) : [];
    });
    return join("inner", a, b, and([...keys, ...terms.filter(isCovered)]));
  };
  const isKeyed = (candidate: Join): boolean => joinKeys(candidate).length > 0;
  const pairsWith = (part: Plan, others: readonly Plan[]): Join[] =>
    others.map((other) => pair(part, other)).filter(isKeyed);
  const compares = parts.length <= MOST_COMPARED;
  let candidates = compares ? parts.flatMap((part, place) => pairsWith(part, parts.slice(place + 1))) : [];

  while (parts.length > 1) {
    const [first, second] = parts as [Plan, Plan];
    const next = compares ? minBy(candidates, burdenOf) : undefined;
    const best = next ?? pair(first, parts.slice(1).find((other) => isKeyed(pair(first, other))) ?? second);
    const used = new Set(conjunctsOf(best.condition));
    const [gone, others] = partition(parts, (part) => part === best.left || part === best.right);
    ordered.add(best);
    terms = terms.filter((term) => !used.has(term));
    parts = [best, ...others];
    if (compares)
      candidates = [
        ...candidates.filter(({ left, right }) => !gone.includes(left) && !gone.includes(right)),
        ...pairsWith(best, others),
      ];
  }
  return filter(parts[0] as Plan, and(terms));
}

/** A join on one key filters the scan of its larger side. One on several does not, and so waits for those that do. */
function burdenOf(candidate: Join): number {
  const probed = joinKeys(candidate).length > 1 ? Math.max(rowsOf(candidate.left), rowsOf(candidate.right)) : 0;
  return rowsOf(candidate) + probed / 4;
}
