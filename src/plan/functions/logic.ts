// Three-valued logic, comparison and choice: the primitives that rules take apart and build.

import {
  argsOf,
  type Call,
  call,
  callWith,
  type Expr,
  FALSE,
  isCallOf,
  isLiteral,
  type Primitive,
  TRUE,
  text,
  type Value,
} from "../expr.ts";
import { BOOLEAN, type SqlType, VARCHAR } from "../types.ts";
import { balanced, placeholders, portable, primitive, typeOfFirst } from "./entry.ts";
import { ordersAlike } from "./spark.ts";

/** DuckDB compares each term of a condition with every other, unless they are hidden inside a function. */
const MOST_VISIBLE_TERMS = 100;

function connective(name: string): Primitive {
  const terms = (from: number, count: number): string => placeholders(from, count, ` ${name} `);
  const duckdb = ({ args: { length } }: Call): string =>
    length <= MOST_VISIBLE_TERMS
      ? `(${terms(0, length)})`
      : `(${terms(0, MOST_VISIBLE_TERMS)} ${name} COALESCE(${terms(MOST_VISIBLE_TERMS, length)}, NULL))`;
  return primitive(name, BOOLEAN, duckdb, {
    spark: ({ args }) => balanced(0, args.length, ` ${name} `),
    seesNulls: true,
  });
}

export const AND: Primitive = connective("AND");
export const OR: Primitive = connective("OR");
export const NOT: Primitive = portable("NOT", BOOLEAN, "(NOT $0)", { fold: (value) => !value });
export const IS_NULL: Primitive = portable("is_null", BOOLEAN, "($0 IS NULL)", { seesNulls: true, fold: () => false });

/** Text is left to the engine, since it orders UTF-8 bytes and JavaScript does not, and so is NaN. */
function comparison(operator: string, test: (a: bigint, b: bigint) => boolean): Primitive {
  const fold = (a: Value, b: Value): Value | undefined =>
    typeof a === "bigint" && typeof b === "bigint" ? test(a, b) : undefined;
  const form = `($0 ${operator} $1)`;
  const spark = (made: Call): string | undefined =>
    ["=", "<>"].includes(operator) || ordersAlike(made) ? form : undefined;
  return primitive(operator, BOOLEAN, form, { spark, fold });
}

export const EQUAL: Primitive = comparison("=", (a, b) => a === b);
export const NOT_EQUAL: Primitive = comparison("<>", (a, b) => a !== b);
export const LESS: Primitive = comparison("<", (a, b) => a < b);
export const AT_MOST: Primitive = comparison("<=", (a, b) => a <= b);
export const GREATER: Primitive = comparison(">", (a, b) => a > b);
export const AT_LEAST: Primitive = comparison(">=", (a, b) => a >= b);

/** Each comparison, and the one that says the same with its arguments exchanged. */
export const mirrored: ReadonlyMap<Primitive, Primitive> = new Map([
  [EQUAL, EQUAL],
  [NOT_EQUAL, NOT_EQUAL],
  [LESS, GREATER],
  [AT_MOST, AT_LEAST],
  [GREATER, LESS],
  [AT_LEAST, AT_MOST],
]);

/** Equality under which NULL equals NULL. */
export const SAME: Primitive = primitive("same", BOOLEAN, "($0 IS NOT DISTINCT FROM $1)", {
  spark: "($0 <=> $1)",
  seesNulls: true,
});

export const IN: Primitive = portable("in", BOOLEAN, ({ args }) => `($0 IN (${placeholders(1, args.length)}))`, {
  seesNulls: true,
  cost: 3,
});

export const COALESCE: Primitive = portable("coalesce", typeOfFirst, "COALESCE($*)", { seesNulls: true });

/** Its arguments are condition, result, condition, result, and last the ELSE value. */
export const CASE: Primitive = portable(
  "case",
  (_, result: Expr): SqlType => result.type,
  ({ args }) => {
    const arms = Array.from({ length: args.length >> 1 }, (_, arm) => `WHEN $${2 * arm} THEN $${2 * arm + 1}`);
    return `CASE ${arms.join(" ")} ELSE $${args.length - 1} END`;
  },
  { seesNulls: true, cost: 3 },
);

function connect(fn: Primitive, neutral: boolean, terms: readonly Expr[]): Expr {
  if (terms.some((term) => isLiteral(term, !neutral))) return neutral ? FALSE : TRUE;
  const needed = terms.filter((term) => !isLiteral(term, neutral));
  return needed.length > 1 ? callWith(fn, needed) : (needed[0] ?? (neutral ? TRUE : FALSE));
}

export const and = (terms: readonly Expr[]): Expr => connect(AND, true, terms);
export const or = (terms: readonly Expr[]): Expr => connect(OR, false, terms);
export const not = (value: Expr): Expr => (isCallOf(value, NOT) ? (argsOf(value)[0] as Expr) : call(NOT, value));
export const equal = (a: Expr, b: Expr): Expr => call(EQUAL, a, b);
export const isNull = (value: Expr): Expr => (isLiteral(value, null) ? TRUE : call(IS_NULL, value));
export const isNotNull = (value: Expr): Expr => not(isNull(value));
export const coalesce = (value: Expr, fallback: Expr): Expr => call(COALESCE, value, fallback);

export function when(condition: Expr, result: Expr, otherwise: Expr): Expr {
  if (condition.kind === "literal") return condition.value === true ? result : otherwise;
  return call(CASE, condition, result, otherwise);
}

export function conjunctsOf(predicate: Expr): Expr[] {
  if (isLiteral(predicate, true)) return [];
  return isCallOf(predicate, AND) ? argsOf(predicate).flatMap(conjunctsOf) : [predicate];
}

export function disjunctsOf(predicate: Expr): Expr[] {
  return isCallOf(predicate, OR) ? argsOf(predicate).flatMap(disjunctsOf) : [predicate];
}

/** The two arguments of a call of `fn`, if `expr` is one. */
export function operandsOf(expr: Expr, fn: Primitive): readonly [Expr, Expr] | undefined {
  return isCallOf(expr, fn) ? (argsOf(expr) as readonly [Expr, Expr]) : undefined;
}

/** What the engine's message starts with when `failure` raises it. */
export const FAILURE_MARK = "mortise-failure";

const FAIL = primitive("fail", VARCHAR, `CAST(error('${FAILURE_MARK} ' || $0 || ' ' || $1) AS $T)`, {
  spark: `CAST(raise_error('${FAILURE_MARK} ' || $0 || ' ' || $1) AS $T)`,
  seesNulls: true,
  fails: "sometimes",
});

/** Ends the query with an error for the user, if a row ever evaluates it. `message` must not be NULL. */
export function failure(code: string, message: Expr, type: SqlType): Expr {
  return callWith(FAIL, [text(code), message], type);
}
