// Conditions in the query DSL. A query may let more documents through than its condition does, but never fewer.
import { sumOf } from "../../base/collections.ts";
import { type Call, type Expr, type Literal, TRUE } from "../../plan/expr.ts";
import { EACH_VALUE } from "../../plan/functions/arrays.ts";
import * as logic from "../../plan/functions/logic.ts";
import { floorDivide } from "../../plan/time.ts";
import type { Field, IndexTable, Proof } from "./index-table.ts";
import { integerBits } from "./mapping.ts";
import type { Query } from "./snapshot.ts";

interface Translation {
  readonly query: Query;
  /** It lets through no other documents. */
  readonly isExact: boolean;
  readonly clauses: number;
}

export interface Subject {
  readonly table: IndexTable;
  fieldOf(expr: Expr | undefined): Field | undefined;
  /** The query of a full-text test of one of the table's fields. */
  textQuery(test: Call): Query | undefined;
}

/** The servers allow 1,024 clauses, and 20 levels. Some are left for a terms filter. */
const MOST_CLAUSES = 900;
const MOST_LEVELS = 12;

export const allOf = (filter: readonly Query[]): Query =>
  filter.length > 1 ? { bool: { filter } } : (filter[0] ?? { match_all: {} });
export const anyOf = (should: readonly Query[]): Query =>
  should.length > 1 ? { bool: { should, minimum_should_match: 1 } } : (should[0] ?? { match_none: {} });
export const lacking = (field: string): Query => ({ bool: { must_not: { exists: { field } } } });
const despite = (field: string, query: Query): Query => ({ bool: { filter: { exists: { field } }, must_not: query } });

/** The documents that may hold a value which a query on the field's terms cannot see. */
export function unseen({ path }: Field, { field }: Proof, { isLax }: IndexTable): Query {
  return field.startsWith(`${path}.`) && !isLax ? despite(path, { exists: { field } }) : lacking(field);
}

/** The query for a predicate, and the terms of it that the engine must still test. */
export function translatePredicate(predicate: Expr, subject: Subject): { query: Query; rest: Expr } {
  const queries: Query[] = [];
  const rest: Expr[] = [];
  let clauses = 0;
  for (const term of logic.conjunctsOf(predicate)) {
    const translation = translate(term, true, subject, 0);
    const fits = translation && clauses + translation.clauses <= MOST_CLAUSES;
    if (fits) {
      queries.push(translation.query);
      clauses += translation.clauses;
    }
    if (!fits || !translation.isExact) rest.push(term);
  }
  return { query: allOf(queries), rest: logic.and(rest) };
}

/** For the documents where `test` is `truth`. Where it is NULL, it is neither. */
function translate(test: Expr, truth: boolean, subject: Subject, level: number): Translation | undefined {
  if (test.kind === "column") return compared(subject.fieldOf(test), logic.EQUAL, [TRUE], truth, subject);
  if (test.kind !== "call" || level > MOST_LEVELS) return undefined;
  const { fn, args } = test;
  const [first, second] = args as [Expr, Expr?];
  if (fn === logic.NOT) return translate(first, !truth, subject, level);
  if (fn === logic.AND || fn === logic.OR) {
    const parts = args.flatMap((arg) => translate(arg, truth, subject, level + 1) ?? []);
    const needsAll = (fn === logic.AND) === truth;
    if (parts.length < (needsAll ? 1 : args.length)) return undefined;
    return {
      query: (needsAll ? allOf : anyOf)(parts.map(({ query }) => query)),
      isExact: parts.length === args.length && parts.every(({ isExact }) => isExact),
      clauses: sumOf(parts, ({ clauses }) => clauses),
    };
  }
  const field = subject.fieldOf(first);
  const text = subject.textQuery(test);
  if (text && field) return { query: truth ? text : despite(field.name, text), isExact: true, clauses: 2 };
  if (fn === logic.IS_NULL && field?.proof?.isComplete) {
    const { field: name } = field.proof;
    return { query: truth ? lacking(name) : { exists: { field: name } }, isExact: true, clauses: 1 };
  }
  // Multi-value text passes a test if any of its values does, as a document does.
  if (fn.binds === EACH_VALUE && second?.kind === "call" && second.args[0] === EACH_VALUE) {
    return truth ? compared(field, second.fn, second.args.slice(1), true, subject) : undefined;
  }
  if (field) return compared(field, fn, args.slice(1), truth, subject);
  const mirror = logic.mirrored.get(fn);
  return mirror && compared(subject.fieldOf(second), mirror, [first], truth, subject);
}

const bounds = new Map([
  [logic.LESS, "lt"],
  [logic.AT_MOST, "lte"],
  [logic.GREATER, "gt"],
  [logic.AT_LEAST, "gte"],
]);

function compared(
  field: Field | undefined,
  fn: Call["fn"],
  operands: readonly Expr[],
  truth: boolean,
  subject: Subject,
): Translation | undefined {
  if (fn === logic.NOT_EQUAL) {
    return field?.proof?.isExact ? compared(field, logic.EQUAL, operands, !truth, subject) : undefined;
  }
  const proof = field?.proof;
  const bound = bounds.get(fn);
  const isEquality = fn === logic.EQUAL || fn === logic.IN;
  if (!field || !proof || !(bound || isEquality) || operands.length > subject.table.snapshot.mostTerms)
    return undefined;
  const values = operands.map((operand) => (operand.kind === "literal" ? termOf(operand, proof) : undefined));
  if (values.includes(undefined)) return undefined;
  const query = queryOf(field, proof, bound, values);
  if (!query) return undefined;
  if (proof.isExact) return { query: truth ? query : despite(proof.field, query), isExact: true, clauses: 2 };
  if (!truth || (bound && field.kind === "text")) return undefined;
  if (!proof.isComplete)
    return { query: anyOf([query, unseen(field, proof, subject.table)]), isExact: false, clauses: 3 };
  return { query, isExact: field.kind === "text", clauses: 1 };
}

function queryOf({ kind }: Field, { field }: Proof, bound: string | undefined, values: unknown[]): Query | undefined {
  const [value] = values;
  const range = (limits: object): Query => ({ range: { [field]: limits } });
  if (kind === "double") {
    if (values.length > 1) return undefined;
    // The index may hold a rounded value, or a zero with a sign.
    const slack = Math.abs(Number(value)) * 1e-6 + 1e-30;
    const [low, high] = [{ gte: Number(value) - slack }, { lte: Number(value) + slack }];
    return range(!bound ? { ...low, ...high } : bound.startsWith("g") ? low : high);
  }
  if (kind === "time") {
    const limits = bound ? { [bound]: value } : { gte: value, lte: value };
    return values.length > 1 ? undefined : range({ ...limits, format: "strict_date_optional_time" });
  }
  if (!bound) return { terms: { [field]: values } };
  return kind === "boolean" ? undefined : range({ [bound]: value });
}

const LAST_MILLIS = Date.UTC(9999, 0);

/** A constant as the field's index would hold it, if it can. */
export function termOf(
  { value, type }: Pick<Literal, "value" | "type">,
  proof: Proof,
): string | number | boolean | undefined {
  const bits = integerBits[proof.type];
  if (typeof value === "bigint" && type.kind === "bigint" && bits) {
    if (BigInt.asIntN(bits, value) !== value) return undefined;
    return Number.isSafeInteger(Number(value)) ? Number(value) : `${value}`;
  }
  if (typeof value === "bigint" && type.kind === "timestamp") {
    const millis = Number(floorDivide(value, 1000n));
    return value % 1000n === 0n && millis >= 0 && millis < LAST_MILLIS ? new Date(millis).toISOString() : undefined;
  }
  if (typeof value === "string" && type.kind === "varchar")
    return value.length > (proof.longest ?? Infinity) ? undefined : value;
  if (typeof value === "number" && !bits) return Math.abs(value) < 1e38 ? value : undefined;
  return typeof value === "boolean" ? value : undefined;
}
