// What an entry of the function table looks like, and the short ways to write one.
import { callWith, type Expr, type Primitive } from "../expr.ts";
import type { Aggregator } from "../plan.ts";
import type { Relation } from "../relation.ts";
import type { Zone } from "../time.ts";
import type { SqlType } from "../types.ts";

/**
 * What an argument is converted to before `bind` sees it. `number` keeps a numeric type as it is; `value` is anything
 * but multi-value text, over whose values the function is mapped; `any` is left alone.
 */
export type ParameterKind =
  "text" | "integer" | "double" | "number" | "time" | "boolean" | "array" | "multi" | "value" | "any";

/** As in TypeScript: `name: kind`, `name?: kind` or `...name: kind`. With `const`, it must be known before running. */
export type Parameter = `${string}: ${"" | "const "}${ParameterKind}`;

export interface CallContext {
  readonly zone: Zone;
  /** The same for the whole statement, in milliseconds. */
  readonly now: number;
  lookup(name: string): Relation;
  /** The one `__time` column in scope. */
  timeColumn(): Expr;
  /** Computes `fn` with the call's DISTINCT, FILTER, ORDER BY and OVER clauses, and gives its result. */
  aggregate(fn: Aggregator, ...args: Expr[]): Expr;
}

export interface FunctionEntry {
  /** Its name, or several separated by ", ". */
  readonly names: string;
  /** Scalar if not given. An aggregate may take OVER; a window function must. */
  readonly kind?: "aggregate" | "window";
  readonly params: readonly Parameter[];
  readonly doc: string;
  readonly impliesDistinct?: boolean;
  bind(context: CallContext, ...args: Expr[]): Expr;
}

type Facts = Omit<Primitive, "name" | "returns" | "duckdb">;

export function primitive(
  name: string,
  returns: Primitive["returns"],
  duckdb: Primitive["duckdb"],
  facts: Facts = {},
): Primitive {
  return { name, returns, duckdb, ...facts };
}

/** An entry that is one primitive. */
export function scalar(entry: Omit<FunctionEntry, "bind"> & Omit<Primitive, "name">): FunctionEntry {
  const { names, params, doc, ...rest } = entry;
  const fn: Primitive = { name: names.replace(/,.*/, "").toLowerCase(), ...rest };
  return { names, params, doc, bind: (_, ...args) => callWith(fn, args) };
}

export const typeOfFirst = (first: Expr): SqlType => first.type;

/** The value of an optional `const text` argument. NULL counts as left out. */
export function textOf(constant: Expr | undefined): string | undefined {
  return constant?.kind === "literal" && constant.value !== null ? String(constant.value) : undefined;
}

/** `$from, …` up to the last of `count` arguments, joined by `separator`. */
export function placeholders(from: number, count: number, separator = ", "): string {
  return Array.from({ length: count - from }, (_, index) => `$${from + index}`).join(separator);
}
