// Matching a call's arguments to the function's parameters, and converting them.
import { memoized } from "../../base/collections.ts";
import { invalidInput, present } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import { call, type Expr } from "../expr.ts";
import { TO_ARRAY } from "../functions/arrays.ts";
import { cast } from "../functions/cast.ts";
import type { CallContext, FunctionEntry, ParameterKind } from "../functions/entry.ts";
import { arrayOf, BIGINT, BOOLEAN, DOUBLE, JSON_TYPE, MULTI, TIMESTAMP, typeName, VARCHAR } from "../types.ts";

interface ParameterShape {
  readonly name: string;
  readonly kind: ParameterKind;
  readonly isConstant: boolean;
}

const signatureOf = memoized(({ params }: FunctionEntry) => ({
  least: params.filter((param) => !/^\.\.\.|\?:/.test(param)).length,
  most: params.at(-1)?.startsWith("...") ? Number.POSITIVE_INFINITY : params.length,
  shapes: params.map((param): ParameterShape => {
    const [name = "", type = ""] = param.split(": ");
    const kind = type.replace("const ", "") as ParameterKind;
    return { name: name.replace(/\W/g, ""), kind, isConstant: kind !== type };
  }),
}));

/** The parameter that the argument at `index` meets. */
export function parameterOf(entry: FunctionEntry, index: number): ParameterShape {
  const { shapes } = signatureOf(entry);
  return present(shapes[Math.min(index, shapes.length - 1)]);
}

export function checkArgumentCount(name: string, entry: FunctionEntry, count: number): void {
  const { least, most } = signatureOf(entry);
  if (count < least || count > most) {
    const given = `${count} argument${count === 1 ? "" : "s"}`;
    throw invalidInput(`${name} takes (${entry.params.join(", ")}), but was given ${given}`);
  }
  if (count > limits.callArguments && "bind" in entry) {
    throw invalidInput(`${name} has more than ${limits.callArguments} arguments`);
  }
}

export function bindEntry(name: string, entry: FunctionEntry, context: CallContext, args: readonly Expr[]): Expr {
  const converted = args.map((arg, index) => {
    const parameter = parameterOf(entry, index);
    const value = convertArgument(arg, parameter.kind, context);
    if (!parameter.isConstant || value.kind === "literal") return value;
    throw invalidInput(`The ${parameter.name} of ${name} must be a constant ${parameter.kind}`);
  });
  return "bind" in entry ? entry.bind(context, ...converted) : entry.bindList(context, converted);
}

const parameterTypes = {
  text: VARCHAR,
  integer: BIGINT,
  double: DOUBLE,
  time: TIMESTAMP,
  boolean: BOOLEAN,
  multi: MULTI,
  json: JSON_TYPE,
};

function convertArgument(arg: Expr, kind: ParameterKind, { zone, rules }: CallContext): Expr {
  switch (kind) {
    case "any":
    case "value":
      return arg;
    case "number":
      return rules.toNumber(arg);
    case "array":
      if (arg.type.kind === "array") return arg;
      if (arg.type.kind === "null") return cast(arg, arrayOf(VARCHAR), zone);
      if (arg.type.kind === "varchar" || arg.type.kind === "multi") return call(TO_ARRAY, cast(arg, MULTI, zone));
      throw invalidInput(`Expected an array but found ${typeName(arg.type)}`);
    default:
      return rules.cast(arg, parameterTypes[kind], zone);
  }
}
