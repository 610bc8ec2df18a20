// Reading one table once for several filtered scans of it.
import { minBy } from "../base/collections.ts";
import { present } from "../base/errors.ts";
import { substitute } from "../plan/columns.ts";
import { type Column, type Expr, hasSubquery, newColumn, TRUE } from "../plan/expr.ts";
import { factsAt, mayFail } from "../plan/facts.ts";
import { and, conjunctsOf, or } from "../plan/functions/logic.ts";
import { keyOf } from "../plan/identity.ts";
import { filter, type Plan, type Scan, type ScanColumn } from "../plan/plan.ts";
import { outputOf } from "../plan/traverse.ts";
import { graphOf, implies } from "./join-graph.ts";

export interface FilteredScan {
  readonly scan: Scan;
  readonly predicate: Expr;
}

export function asFilteredScan(plan: Plan): FilteredScan | undefined {
  if (plan.kind === "scan") return { scan: plan, predicate: TRUE };
  if (plan.kind !== "filter" || plan.input.kind !== "scan") return undefined;
  const isPlain = !hasSubquery(plan.predicate) && !mayFail(plan.predicate, factsAt(plan.input));
  return isPlain ? { scan: plan.input, predicate: plan.predicate } : undefined;
}

export interface CommonScan {
  /** Every row that any of the scans gives. */
  readonly rows: Plan;
  /** For each scan, which of those rows are its own. */
  readonly tests: readonly Expr[];
  /** Restates an expression over any of the scans as one over `rows`. */
  restate(expr: Expr): Expr;
}

/** The scans must all be of one relation. */
export function commonScan(parts: readonly FilteredScan[]): CommonScan {
  const shared = new Map<number, ScanColumn>();
  const renamed = new Map<Column, Expr>();
  for (const { column, index } of parts.flatMap(({ scan }) => scan.columns)) {
    const common = shared.get(index) ?? { column: newColumn(column.name, column.type), index };
    shared.set(index, common);
    renamed.set(column, common.column);
  }
  const restate = (expr: Expr): Expr => substitute(expr, renamed);
  const terms = parts.map(({ predicate }) => conjunctsOf(restate(predicate)));
  const isCommon = (term: Expr): boolean => terms.every((own) => own.some((other) => keyOf(other) === keyOf(term)));
  const tests = terms.map((own) => and(own.filter((term) => !isCommon(term))));
  const scan: Scan = { ...(parts[0] as FilteredScan).scan, columns: [...shared.values()] };
  return { rows: filter(scan, and([...(terms[0] ?? []).filter(isCommon), or(tests)])), tests, restate };
}

/** For each of `wanted`, a different one of `among` that reads the same rows of the same table, and all its columns. */
export function sameScans(
  wanted: readonly Plan[],
  among: readonly Plan[],
): ({ readonly scans: readonly Plan[] } & Pick<CommonScan, "restate">) | undefined {
  const scans: Plan[] = [];
  const renamed = new Map<Column, Expr>();
  const restate = (expr: Expr): Expr => substitute(expr, renamed);
  const termsOf = (predicate: Expr): string => conjunctsOf(predicate).map(keyOf).sort().join();
  for (const own of wanted.map(asFilteredScan)) {
    const found = among.find((plan) => {
      const other = scans.includes(plan) ? undefined : asFilteredScan(plan);
      if (!own || other?.scan.relation !== own.scan.relation) return false;
      for (const { column, index } of own.scan.columns) {
        const same = other.scan.columns.find((each) => each.index === index);
        if (!same) return false;
        renamed.set(column, same.column);
      }
      return termsOf(restate(own.predicate)) === termsOf(other.predicate);
    });
    if (!found) return undefined;
    scans.push(found);
  }
  return { scans, restate };
}

/** One of some joins of tables that gives the same rows as each of the others, and reads every column that they do. */
export function commonJoin(joins: readonly Plan[]): CommonScan | undefined {
  const rows = present(minBy(joins, (each) => -outputOf(each).length));
  const host = graphOf(rows);
  const restaters: CommonScan["restate"][] = [];
  for (const own of joins.filter((each) => each !== rows).map(graphOf)) {
    const same = own.inputs.length === host.inputs.length ? sameScans(own.inputs, host.inputs) : undefined;
    const terms = same && own.terms.map(same.restate);
    if (!terms || !implies(host, terms) || !implies({ ...host, terms }, host.terms)) return undefined;
    restaters.push(same.restate);
  }
  return { rows, tests: [], restate: (expr) => restaters.reduce((restated, restate) => restate(restated), expr) };
}
