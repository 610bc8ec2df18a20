// Calls: finding the function, mapping it over multi-value text, and gathering aggregates and window functions.

import { invalidInput, located, unsupported } from "../../base/errors.ts";
import { suggestion } from "../../base/suggest.ts";
import type * as syntax from "../../sql/syntax.ts";
import { columnsOfAll } from "../columns.ts";
import { call, type Expr, hasSubquery, integer, TRUE } from "../expr.ts";
import { ROW_NUMBER } from "../functions/aggregates.ts";
import { EACH_VALUE, overValues, SHARE_A_VALUE } from "../functions/arrays.ts";
import type { CallContext, FunctionEntry } from "../functions/entry.ts";
import { distinctExprs, keyOfPart, sameExpr } from "../identity.ts";
import { type AggregateCall, aggregateCall } from "../plan.ts";
import { LOOKUP_SCHEMA, type Relation, TIME_COLUMN } from "../relation.ts";
import { bindEntry, checkArgumentCount, parameterOf } from "./arguments.ts";
import { bindCondition, bindExpression, type Site, sortKey } from "./expression.ts";
import { withoutRepeats } from "./once.ts";
import type { Scope } from "./scope.ts";
import { overUnnestedValues } from "./subquery.ts";
import { withUnreadText } from "./unread-text.ts";
import { bindWindowSpec } from "./window.ts";

function findFunction(name: string, { semantics: { functions }, context }: Scope): FunctionEntry {
  const entry = functions.get(name);
  if (entry) return entry;
  for (const [family, names] of Object.entries(context.dialect.missingFunctions)) {
    if (names.test(name)) throw unsupported(`${name} is not supported: there are no ${family}`);
  }
  const callable = [...functions.keys()].filter((known) => /^\w+$/.test(known));
  throw invalidInput(`Unknown function '${name}'${suggestion(name, callable)}`);
}

export function bindCall(node: syntax.Call, site: Site, mayBeSketch = false): Expr {
  const entry = findFunction(node.name, site.scope);
  if (entry.givesSketch && !mayBeSketch) {
    throw unsupported(
      `${node.name} makes a sketch, which cannot be stored or selected; read it in the same expression`,
    );
  }
  if (entry.kind) return bindAggregate(node, entry, site);
  if (node.distinct || node.filter || node.over || node.orderBy?.length) {
    throw invalidInput(`${node.name} is not an aggregate, so it takes no DISTINCT, ORDER BY, FILTER or OVER`);
  }
  const isSketch = ({ name }: syntax.Call): boolean => site.scope.semantics.functions.get(name)?.givesSketch === true;
  const args = node.args.map((arg) =>
    entry.readsSketch && arg.kind === "call" && isSketch(arg)
      ? located(arg.at, () => bindCall(arg, site, true))
      : bindExpression(arg, site),
  );
  return withoutRepeats(applyFunction(node.name, args, site), args, site.scope.context);
}

export function applyFunction(name: string, args: readonly Expr[], site: Site): Expr {
  const entry = findFunction(name, site.scope);
  checkArgumentCount(name, entry, args.length);
  const context = callContext(name, site, { distinct: false, ordered: false }, () => {
    throw new Error(`${name} is not declared as an aggregate`);
  });
  const isMapped = (arg: Expr, index: number): boolean => isUnexpectedMulti(entry, arg, index);
  const [cell, another] = distinctExprs(args.filter(isMapped));
  if (!cell) return bindEntry(name, entry, context, withUnreadText(name, args, site.scope));
  if (another && name === "=") return call(SHARE_A_VALUE, cell, another);
  if (another) throw unsupported(`${name} takes only one multi-value argument; UNNEST the others first`);
  const singles = args.map((arg, index) => (isMapped(arg, index) ? EACH_VALUE : arg));
  const body = bindEntry(name, entry, context, withUnreadText(name, singles, site.scope));
  return hasSubquery(body) ? overUnnestedValues(cell, body) : overValues(cell, body);
}

function isUnexpectedMulti(entry: FunctionEntry, arg: Expr, index: number): boolean {
  return arg.type.kind === "multi" && !["array", "multi", "json", "any"].includes(parameterOf(entry, index).kind);
}

function bindAggregate(node: syntax.Call, entry: FunctionEntry, site: Site): Expr {
  const { name, over } = node;
  checkClauses(node, entry);
  checkArgumentCount(name, entry, node.args.length);
  const gathered: Map<string, AggregateCall> | undefined = over ? site.windows : site.aggregates;
  if (!gathered) throw invalidInput(`${over ? "A window function" : "An aggregate"} cannot stand in ${site.clause}`);
  const inner: Site = over
    ? { ...site, clause: "a window function", windows: undefined }
    : { scope: site.scope, clause: "another aggregate" };
  const distinct = Boolean(node.distinct || entry.impliesDistinct);
  const filter = node.filter ? bindCondition(node.filter, inner) : TRUE;
  const order = (node.orderBy ?? []).map((item) => sortKey(bindExpression(item.value, inner), item));
  const window = over && { over: bindWindowSpec(over, inner) };
  const context = callContext(name, site, { distinct, ordered: order.length > 0 }, (fn, ...args) => {
    if (!over) checkNotOuter(name, [...args, filter, ...order.map(({ expr }) => expr)], site.scope);
    if (distinct && !order.every(({ expr }) => args.some((arg) => sameExpr(arg, expr)))) {
      throw invalidInput(`With DISTINCT, ${name} can only be ordered by the value that it gathers`);
    }
    const clauses = { distinct, filter, orderBy: order, ...window };
    const key = keyOfPart({ fn, args, ...clauses });
    const made = gathered.get(key) ?? { ...aggregateCall(fn, args), ...clauses };
    gathered.set(key, made);
    return made.column;
  });
  const args = node.args.map((arg) => bindExpression(arg, inner));
  if (args.some((arg, index) => isUnexpectedMulti(entry, arg, index))) {
    throw unsupported(`${name} cannot be applied to multi-value text; UNNEST it first`);
  }
  return bindEntry(name, entry, context, args);
}

function checkClauses({ name, over, distinct, filter, orderBy }: syntax.Call, { kind }: FunctionEntry): void {
  if (kind === "window" && !over) throw invalidInput(`${name} needs an OVER clause`);
  if (name === "GROUPING" && over) throw invalidInput("GROUPING takes no OVER clause");
  if ((kind === "window" || name === "GROUPING") && (distinct || filter || orderBy?.length)) {
    throw invalidInput(`${name} takes no DISTINCT, ORDER BY or FILTER`);
  }
}

/** By the standard such an aggregate belongs to the outer query, which is rarely what its writer meant. */
function checkNotOuter(name: string, parts: readonly Expr[], scope: Scope): void {
  const columns = [...columnsOfAll(parts)];
  if (columns.length === 0 || columns.some((column) => scope.owns(column))) return;
  throw unsupported(`This ${name} reads only columns of an outer query; compute it in that query's FROM`);
}

function rowNumber(name: string, { windows, clause }: Site): Expr {
  // Each expression of VALUES belongs to one row.
  if (clause === "VALUES") return integer(1);
  if (!windows) throw unsupported(`${name} cannot stand in ${clause}; select it in a subquery first`);
  const made = windows.get(ROW_NUMBER.name) ?? {
    ...aggregateCall(ROW_NUMBER, []),
    over: { partitionBy: [], orderBy: [] },
  };
  windows.set(ROW_NUMBER.name, made);
  return made.column;
}

function callContext(
  name: string,
  site: Site,
  clauses: Pick<CallContext, "distinct" | "ordered">,
  aggregate: CallContext["aggregate"],
): CallContext {
  const { scope } = site;
  const { zone, catalog, database } = scope.context;
  const varying = <T>(value: () => T): T => {
    scope.context.varies?.(name);
    return value();
  };
  return {
    zone: scope.zone,
    rules: scope.semantics,
    session: {
      zone,
      database,
      variable: (name) => varying(() => scope.context.variable?.({ scope: "session", name })),
    },
    get now(): number {
      return varying(() => scope.context.now());
    },
    randomId: () => varying(() => scope.context.randomId()),
    ...clauses,
    aggregate,
    rowNumber: () => varying(() => rowNumber(name, site)),
    lookup(name): Relation {
      const relation = catalog.relation(LOOKUP_SCHEMA, name);
      if (relation) return relation;
      throw invalidInput(`Lookup '${name}' not found${suggestion(name, catalog.tables(LOOKUP_SCHEMA))}`);
    },
    timeColumn(): Expr {
      const [field, rival] = scope.matches([TIME_COLUMN]);
      if (field && !rival) return field.expr;
      throw invalidInput(
        `This needs exactly one ${TIME_COLUMN} column in FROM; name the time with EARLIEST_BY or LATEST_BY`,
      );
    },
  };
}
