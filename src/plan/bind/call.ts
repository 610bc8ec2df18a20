// Calls: finding the function, converting its arguments, and gathering aggregates and window functions.
import { memoized } from "../../base/collections.ts";
import { invalidInput, unsupported } from "../../base/errors.ts";
import { suggestion } from "../../base/suggest.ts";
import type * as syntax from "../../sql/syntax.ts";
import { call, type Expr, hasSubquery, TRUE } from "../expr.ts";
import { EACH_VALUE, overValues, TO_ARRAY } from "../functions/arrays.ts";
import { cast } from "../functions/cast.ts";
import { toNumber } from "../functions/coerce.ts";
import type { CallContext, FunctionEntry, ParameterKind } from "../functions/entry.ts";
import { functionsByName } from "../functions/table.ts";
import { distinctExprs, keyOfPart } from "../identity.ts";
import { type AggregateCall, aggregateCall } from "../plan.ts";
import { LOOKUP_SCHEMA, type Relation, TIME_COLUMN } from "../relation.ts";
import type { Zone } from "../time.ts";
import { arrayOf, BIGINT, BOOLEAN, DOUBLE, MULTI, TIMESTAMP, typeName, VARCHAR } from "../types.ts";
import { bindCondition, bindExpression, type Site, sortKey } from "./expression.ts";
import { bindWindowSpec } from "./window.ts";

interface ParameterShape {
  readonly name: string;
  readonly kind: ParameterKind;
  readonly isConstant: boolean;
}

const signatureOf = memoized(({ params }: FunctionEntry) => ({
  least: params.filter((param) => !/^\.\.\.|\?:/.test(param)).length,
  most: params.at(-1)?.startsWith("...") ? Number.POSITIVE_INFINITY : params.length,
  shapes: params.map((param): ParameterShape => {
    const [name, type] = param.split(": ") as [string, string];
    const kind = type.replace("const ", "") as ParameterKind;
    return { name: name.replace(/\W/g, ""), kind, isConstant: kind !== type };
  }),
}));

function findFunction(name: string): FunctionEntry {
  const entry = functionsByName.get(name);
  if (entry) return entry;
  const callable = [...functionsByName.keys()].filter((known) => /^\w+$/.test(known));
  throw invalidInput(`Unknown function '${name}'${suggestion(name, callable)}`);
}

export function bindCall(node: syntax.Call, site: Site): Expr {
  const entry = findFunction(node.name);
  if (entry.kind) return bindAggregate(node, entry, site);
  if (node.distinct || node.filter || node.over || node.orderBy?.length) {
    throw invalidInput(`${node.name} is not an aggregate, so it takes no DISTINCT, ORDER BY, FILTER or OVER`);
  }
  const args = node.args.map((arg) => bindExpression(arg, site));
  return applyFunction(node.name, args, site);
}

export function applyFunction(name: string, args: readonly Expr[], site: Site): Expr {
  const entry = findFunction(name);
  const shapes = shapesFor(name, entry, args);
  const context = callContext(site, () => {
    throw new Error(`${name} is not declared as an aggregate`);
  });
  const apply = (values: readonly Expr[]): Expr =>
    entry.bind(context, ...convertArgs(name, shapes, values, context.zone));
  const isMapped = (arg: Expr, index: number): boolean =>
    arg.type.kind === "multi" && !["array", "multi", "any"].includes((shapes[index] as ParameterShape).kind);
  const [cell, another] = distinctExprs(args.filter(isMapped));
  if (!cell) return apply(args);
  if (another) throw unsupported(`${name} takes only one multi-value argument; UNNEST the others first`);
  const body = apply(args.map((arg, index) => (isMapped(arg, index) ? EACH_VALUE : arg)));
  if (hasSubquery(body)) throw unsupported(`${name} cannot be applied to multi-value text here; UNNEST it first`);
  return overValues(cell, body);
}

function bindAggregate(node: syntax.Call, entry: FunctionEntry, site: Site): Expr {
  const { name, over } = node;
  if (entry.kind === "window" && !over) throw invalidInput(`${name} needs an OVER clause`);
  if (over && name === "GROUPING") throw invalidInput("GROUPING takes no OVER clause");
  if (entry.kind === "window" && (node.distinct || node.filter || node.orderBy?.length)) {
    throw invalidInput(`${name} takes no DISTINCT, ORDER BY or FILTER`);
  }
  const gathered: Map<string, AggregateCall> | undefined = over ? site.windows : site.aggregates;
  if (!gathered) throw invalidInput(`${over ? "A window function" : "An aggregate"} cannot stand in ${site.clause}`);
  const inner: Site = over
    ? { ...site, clause: "a window function", windows: undefined }
    : { scope: site.scope, clause: "another aggregate" };
  const clauses = {
    distinct: Boolean(node.distinct || entry.impliesDistinct),
    filter: node.filter ? bindCondition(node.filter, inner) : TRUE,
    orderBy: (node.orderBy ?? []).map((item) => sortKey(bindExpression(item.value, inner), item)),
    ...(over && { over: bindWindowSpec(over, inner) }),
  };
  const context = callContext(site, (fn, ...args) => {
    const key = keyOfPart({ fn, args, ...clauses });
    const made = gathered.get(key) ?? { ...aggregateCall(fn, args), ...clauses };
    gathered.set(key, made);
    return made.column;
  });
  const args = node.args.map((arg) => bindExpression(arg, inner));
  const shapes = shapesFor(name, entry, args);
  if (args.some((arg, index) => arg.type.kind === "multi" && (shapes[index]?.kind !== "any" || clauses.distinct))) {
    throw unsupported(`${name} cannot be applied to multi-value text; UNNEST it first`);
  }
  return entry.bind(context, ...convertArgs(name, shapes, args, context.zone));
}

function callContext({ scope }: Site, aggregate: CallContext["aggregate"]): CallContext {
  const { zone, now, catalog } = scope.context;
  return {
    zone,
    now,
    aggregate,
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

/** The parameter that each argument meets. */
function shapesFor(name: string, entry: FunctionEntry, args: readonly Expr[]): ParameterShape[] {
  const { least, most, shapes } = signatureOf(entry);
  if (args.length < least || args.length > most) {
    throw invalidInput(
      `${name} takes (${entry.params.join(", ")}), but was given ${args.length} argument${args.length === 1 ? "" : "s"}`,
    );
  }
  return args.map((_, index) => shapes[Math.min(index, shapes.length - 1)] as ParameterShape);
}

function convertArgs(name: string, shapes: readonly ParameterShape[], args: readonly Expr[], zone: Zone): Expr[] {
  return shapes.map((shape, index) => {
    const converted = convertArg(args[index] as Expr, shape.kind, zone);
    if (shape.isConstant && converted.kind !== "literal")
      throw invalidInput(`The ${shape.name} of ${name} must be a constant`);
    return converted;
  });
}

const parameterTypes = {
  text: VARCHAR,
  integer: BIGINT,
  double: DOUBLE,
  time: TIMESTAMP,
  boolean: BOOLEAN,
  multi: MULTI,
};

function convertArg(arg: Expr, kind: ParameterKind, zone: Zone): Expr {
  switch (kind) {
    case "any":
    case "value":
      return arg;
    case "number":
      return toNumber(arg);
    case "array":
      if (arg.type.kind === "array") return arg;
      if (arg.type.kind === "null") return cast(arg, arrayOf(VARCHAR), zone);
      if (arg.type.kind === "varchar" || arg.type.kind === "multi") return call(TO_ARRAY, cast(arg, MULTI, zone));
      throw invalidInput(`Expected an array but found ${typeName(arg.type)}`);
    default:
      return cast(arg, parameterTypes[kind], zone);
  }
}
