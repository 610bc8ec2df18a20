import { partition, updated } from "../../base/collections.ts";
import { definitionsOf, provides, substitute } from "../../plan/columns.ts";
import { type Column, type Expr, hasSubquery, isLiteral } from "../../plan/expr.ts";
import { factsAt, isSafeOn, mayFail, rejectsNulls } from "../../plan/facts.ts";
import { and, conjunctsOf } from "../../plan/functions/logic.ts";
import { type Filter, filter, type Join, type Plan } from "../../plan/plan.ts";
import { outputSet } from "../../plan/traverse.ts";
import { canInline } from "../inlining.ts";
import type { Rule } from "../rule.ts";

/** A condition moves toward the rows that it tests, unless it could fail on rows that it would not have met. */
export const pushFilters: Rule = {
  name: "push-filters",
  rewrite(plan): Plan {
    if (plan.kind === "filter") return pushFilter(plan);
    return plan.kind === "join" ? pushCondition(plan) : plan;
  },
};

function pushFilter(plan: Filter): Plan {
  const { input, predicate } = plan;
  if (isLiteral(predicate, true)) return input;
  const terms = conjunctsOf(predicate);
  const push = (isMovable: (term: Expr) => boolean, below: (moved: Expr) => Plan): Plan => {
    const [moved, left] = partition(terms, isMovable);
    return moved.length > 0 ? filter(below(and(moved)), and(left)) : plan;
  };
  switch (input.kind) {
    case "filter":
      return filter(input.input, and([...conjunctsOf(input.predicate), ...terms]));
    case "sort":
      return { ...input, input: filter(input.input, predicate) };
    case "project":
    case "aggregate": {
      if (input.kind === "aggregate" && (input.sets || input.keys.length === 0)) return plan;
      const definitions = definitionsOf(input.kind === "project" ? input.items : input.keys);
      const results = new Set(input.kind === "aggregate" ? input.calls.map(({ column }) => column) : []);
      const staying = terms.findIndex((term) => !canInline([term], definitions, results));
      // A term that stays may be what keeps a later one from failing.
      const isGuarded = (term: Expr): boolean =>
        staying >= 0 && terms.indexOf(term) > staying && mayFail(substitute(term, definitions), factsAt(input.input));
      return push(
        (term) => canInline([term], definitions, results) && !isGuarded(term),
        (moved) => ({ ...input, input: filter(input.input, substitute(moved, definitions)) }),
      );
    }
    case "unnest":
      return push(
        (term) => isSafeOn(input.input, term),
        (moved) => ({ ...input, input: filter(input.input, moved) }),
      );
    case "set":
      return push(
        (term) => isSafeOn(input, term) && !hasSubquery(term),
        (moved) => ({
          ...input,
          branches: input.branches.map((branch) => {
            const own = new Map(input.columns.map((column, place) => [column, branch.columns[place] as Column]));
            return { ...branch, input: filter(branch.input, substitute(moved, own)) };
          }),
        }),
      );
    case "join": {
      const narrower = narrowed(input, predicate);
      if (narrower !== input) return filter(narrower, predicate);
      if (input.type === "full") return plan;
      if (input.type !== "inner") {
        return push(
          (term) => isSafeOn(input.left, term),
          (moved) => ({ ...input, left: filter(input.left, moved) }),
        );
      }
      return push(
        (term) =>
          isSafeOn(input, term) && (!hasSubquery(term) || provides(input.left, term) || provides(input.right, term)),
        (moved) => ({ ...input, condition: and([...conjunctsOf(input.condition), ...conjunctsOf(moved)]) }),
      );
    }
    default:
      return plan;
  }
}

/** An outer join need not add padded rows that the filter above it would remove. */
function narrowed(plan: Join, predicate: Expr): Join {
  const { type, left, right } = plan;
  if (type !== "left" && type !== "full") return plan;
  if (rejectsNulls(predicate, outputSet(right)))
    return type === "left" ? { ...plan, type: "inner" } : { ...plan, type: "left", left: right, right: left };
  return type === "full" && rejectsNulls(predicate, outputSet(left)) ? { ...plan, type: "left" } : plan;
}

/** A term of ON that reads one side only filters that side, unless the join keeps that side's unmatched rows. */
function pushCondition(plan: Join): Plan {
  const { type, left, right, condition } = plan;
  if (type === "full") return plan;
  const dropsUnmatchedLeft = type === "inner" || type === "semi";
  const [onRight, others] = partition(conjunctsOf(condition), (term) => isSafeOn(right, term));
  const [onLeft, rest] = partition(others, (term) => dropsUnmatchedLeft && isSafeOn(left, term));
  if (onLeft.length + onRight.length > 0)
    return { ...plan, left: filter(left, and(onLeft)), right: filter(right, and(onRight)), condition: and(rest) };
  if (!dropsUnmatchedLeft) return plan;
  const narrow = (input: Plan): Plan => (input.kind === "join" ? narrowed(input, condition) : input);
  return updated(plan, { left: narrow(left), right: narrow(right) });
}
