// Spark takes a subquery in few places, has no ANY, and outside WHERE gives FALSE for an IN that is NULL.
import { partition } from "../../base/collections.ts";
import { columnsOf, outerColumns, provides, substitute, touches } from "../../plan/columns.ts";
import {
  type Column,
  call,
  type Expr,
  FALSE,
  hasSubquery,
  mapArgs,
  nullOf,
  type Subquery,
  TRUE,
} from "../../plan/expr.ts";
import { factsAt, factsBelow } from "../../plan/facts.ts";
import { and, conjunctsOf, EQUAL, isNull, NOT, operandsOf, or, when } from "../../plan/functions/logic.ts";
import { instantiate, keyOf } from "../../plan/identity.ts";
import {
  type Binding,
  computed,
  fence,
  filter,
  type Join,
  kept,
  type Plan,
  project,
  SINGLE_ROW,
  unionAll,
} from "../../plan/plan.ts";
import { type FactsOf, neverNull } from "../../plan/ranges.ts";
import { mapExprs, outputOf, subqueriesOf } from "../../plan/traverse.ts";
import { BOOLEAN } from "../../plan/types.ts";
import { picksRows } from "../print/plan-printer.ts";
import { refusal } from "./refusal.ts";

/** The node with each of its subqueries as a column of its input, which a projection computes. */
export function withPlainSubqueries(plan: Plan): Plan {
  if (subqueriesOf(plan).length === 0) return plan;
  switch (plan.kind) {
    case "join":
      return inJoin(plan);
    case "values":
      return unionAll(
        plan.columns,
        plan.rows.map((row) => {
          const items = row.map((value) => computed("value", value));
          return { input: withPlainSubqueries(project(SINGLE_ROW, items)), columns: items.map(({ column }) => column) };
        }),
      );
    case "filter": {
      // These Spark makes semi and anti joins. The other terms come first, so that fewer rows ask.
      const [tests, rest] = partition(
        conjunctsOf(plan.predicate),
        (term) => isPlainTest(term) && provides(plan.input, term),
      );
      const [asking, plain] = partition(rest, hasSubquery);
      const input = filter(plan.input, and([...plain, ...tests]));
      return asking.length > 0 ? hoisted({ ...plan, input, predicate: and(asking) }) : input;
    }
    default:
      return "input" in plan ? hoisted(plan) : plan;
  }
}

function isPlainTest(term: Expr): boolean {
  const [negated] = operandsOf(term, NOT) ?? [];
  const test = negated ?? term;
  if (test.kind !== "subquery") return false;
  return (
    test.form === "exists" || (test.form === EQUAL && !negated && test.args.every(({ kind }) => kind === "column"))
  );
}

function hoisted(plan: Plan & { readonly input: Plan }): Plan {
  const hoister = new Hoister(plan.input, factsBelow(plan));
  const plain = mapExprs(plan, (expr) => hoister.hoist(expr));
  // Spark would merge the projection into a grouping, and then fail to find the subquery's outer columns.
  const result = { ...plain, input: plan.kind === "aggregate" ? fence(hoister.rows) : hoister.rows };
  return plan.kind === "project" || plan.kind === "aggregate" ? result : project(result, outputOf(plan).map(kept));
}

class Hoister {
  private readonly columns = new Map<string, Column>();

  constructor(
    public rows: Plan,
    private readonly facts: FactsOf,
  ) {}

  hoist(expr: Expr): Expr {
    const own = mapArgs(expr, (arg) => this.hoist(arg));
    if (own.kind !== "subquery") return own;
    // A subquery sees only the query just around it, so all that it reads must be that query's own.
    if (typeof own.form === "string") {
      const distant = [...columnsOf(own)].filter((column) => !provides(this.rows, column));
      return this.add(substitute(own, new Map(distant.map((column) => [column, this.add(column)]))));
    }
    const args = own.args.map((arg) =>
      arg.kind === "literal" || (arg.kind === "column" && provides(this.rows, arg)) ? arg : this.add(arg),
    );
    return this.hoist(asExists({ ...own, args }, this.facts));
  }

  private add(expr: Expr): Column {
    const known = this.columns.get(keyOf(expr));
    if (known) return known;
    const item: Binding = computed("subquery", expr);
    // Spark would move the projection into the branches of a union, and there lose the subquery's own columns.
    const isFragile = expr.kind === "subquery" && expr.form === "exists" && outerColumns(expr.plan).size > 0;
    const rows = isFragile && mayBeUnion(this.rows) ? fence(this.rows) : this.rows;
    this.rows = project(rows, [...outputOf(rows).map(kept), item]);
    this.columns.set(keyOf(expr), item.column);
    return item.column;
  }
}

/** A table is read as a union if its segments differ. */
function mayBeUnion(plan: Plan): boolean {
  if (plan.kind === "project" || plan.kind === "filter") return mayBeUnion(plan.input);
  return plan.kind === "set" || plan.kind === "scan" || plan.kind === "shared";
}

/** `args op ANY (rows)` is true if some row compares true, and otherwise NULL if some row compares NULL. */
function asExists({ form, args, plan, results }: Subquery, facts: FactsOf): Expr {
  const isShared = picksRows(plan) && outerColumns(plan).size === 0;
  const definition = { plan };
  const exists = (test: (values: Expr[]) => Expr): Expr => {
    const columns = results.map((original) => ({ column: computed(original.name, original).column, original }));
    const copy = isShared ? undefined : instantiate(plan);
    const rows: Plan = copy?.plan ?? { kind: "shared", definition, columns };
    const values = columns.map(({ column, original }) => copy?.renamed(original) ?? column);
    return { kind: "subquery", form: "exists", args: [], plan: filter(rows, test(values)), results: [], type: BOOLEAN };
  };
  const compared = (values: Expr[]): Expr =>
    and(args.map((arg, place) => call(typeof form === "string" ? EQUAL : form, arg, values[place] as Expr)));
  const [arg, result] = [args[0] as Expr, results[0] as Expr];
  // For one value the question needs no join.
  const isUnknown =
    args.length > 1
      ? exists((values) => isNull(compared(values)))
      : or([
          neverNull(arg, facts) ? FALSE : and([isNull(arg), exists(() => TRUE)]),
          neverNull(result, factsAt(plan)) ? FALSE : exists(([value]) => isNull(value as Expr)),
        ]);
  return when(exists(compared), TRUE, when(isUnknown, nullOf(BOOLEAN), FALSE));
}

/** A subquery that reads one side is computed on that side. One that reads both can only filter an inner join. */
function inJoin(join: Join): Plan {
  const readsBoth = (expr: Expr): boolean => touches(join.left, expr) && touches(join.right, expr);
  const hasStraddler = (term: Expr): boolean => subqueriesOf(filter(SINGLE_ROW, term)).some(readsBoth);
  const [later, terms] = partition(conjunctsOf(join.condition), (term) => join.type === "inner" && hasStraddler(term));
  const [left, right] = [new Hoister(join.left, factsAt(join.left)), new Hoister(join.right, factsAt(join.right))];
  const visit = (expr: Expr): Expr => {
    if (expr.kind !== "subquery" || readsBoth(expr)) return mapArgs(expr, visit);
    return (touches(join.right, expr) ? right : left).hoist(expr);
  };
  const condition = visit(and(terms));
  if (hasSubquery(condition)) throw refusal("A subquery that reads both sides of an outer, semi or anti join");
  const joined = project({ ...join, left: left.rows, right: right.rows, condition }, outputOf(join).map(kept));
  return withPlainSubqueries(filter(joined, and(later)));
}
