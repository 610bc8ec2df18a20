// Everything in an expression that is not an operator: literals, names, CASE, CAST and subqueries.
import type { Span } from "../base/errors.ts";
import type { Cursor } from "./cursor.ts";
import { parseCall } from "./parse-call.ts";
import { callOf, parseExpression, parseExpressions } from "./parse-expression.ts";
import { parseQuery, seesQuery } from "./parse-query.ts";
import type { Case, Expression, Literal, TypeName } from "./syntax.ts";

const callsWithoutParentheses = new Set(["CURRENT_TIMESTAMP", "CURRENT_DATE", "LOCALTIMESTAMP"]);
const reservedFunctionNames = new Set(["LEFT", "RIGHT"]);

export function literalOf(form: Literal["form"], text: string, at: Span): Literal {
  return { kind: "literal", form, text, at };
}

export function parseOperand(cursor: Cursor): Expression {
  const start = cursor.peek();
  if (start.kind === "number" || start.kind === "string") return literalOf(start.kind, cursor.next().text, start);
  if (cursor.accept("NULL")) return literalOf("null", "", start);
  if (cursor.acceptOneOf("TRUE", "FALSE")) return literalOf("boolean", start.key, start);
  if (cursor.accept("?")) return { kind: "parameter", index: cursor.parameterCount++, at: start };
  if (cursor.sees("(") || cursor.sees("ROW", "(")) return parseParenthesized(cursor);
  if (cursor.accept("CASE")) return parseCase(cursor, start);
  if (cursor.accept("CAST", "(")) {
    const value = parseExpression(cursor);
    cursor.expect("AS");
    const type = parseTypeName(cursor);
    cursor.expect(")");
    return { kind: "cast", value, type, at: cursor.since(start) };
  }
  if (cursor.accept("EXISTS")) {
    return { kind: "exists", query: cursor.parenthesized(() => parseQuery(cursor)), at: cursor.since(start) };
  }
  if (cursor.accept("ARRAY", "[")) {
    const items = cursor.sees("]") ? [] : parseExpressions(cursor);
    cursor.expect("]");
    return callOf("ARRAY", items, cursor.since(start));
  }
  const following = cursor.peek(1);
  if (following.kind === "string" && cursor.acceptOneOf("TIMESTAMP", "DATE")) {
    return literalOf(start.key === "DATE" ? "date" : "timestamp", cursor.next().text, cursor.since(start));
  }
  if (cursor.sees("INTERVAL") && seesIntervalAmount(cursor)) return parseInterval(cursor);
  if (following.key === "(" && (cursor.seesIdentifier() || reservedFunctionNames.has(start.key))) {
    return parseCall(cursor);
  }
  if (callsWithoutParentheses.has(start.key)) return callOf(cursor.next().key, [], start);
  return cursor.name("an expression");
}

function parseParenthesized(cursor: Cursor): Expression {
  const start = cursor.peek();
  cursor.accept("ROW");
  if (seesQuery(cursor, 1)) {
    return { kind: "scalar", query: cursor.parenthesized(() => parseQuery(cursor)), at: cursor.since(start) };
  }
  cursor.expect("(");
  const items = parseExpressions(cursor);
  cursor.expect(")");
  return items.length === 1 && items[0] ? items[0] : { kind: "row", items, at: cursor.since(start) };
}

function parseCase(cursor: Cursor, start: Span): Case {
  const subject = cursor.sees("WHEN") ? undefined : parseExpression(cursor);
  const arms: Case["arms"][number][] = [];
  do {
    cursor.expect("WHEN");
    const tests = subject ? parseExpressions(cursor) : [parseExpression(cursor)];
    cursor.expect("THEN");
    arms.push({ tests, result: parseExpression(cursor) });
  } while (cursor.sees("WHEN"));
  const otherwise = cursor.accept("ELSE") ? parseExpression(cursor) : literalOf("null", "", start);
  cursor.expect("END");
  return { kind: "case", subject, arms, otherwise, at: cursor.since(start) };
}

/** INTERVAL may also be a column's name. */
function seesIntervalAmount(cursor: Cursor): boolean {
  const { kind, key } = cursor.peek(1);
  return kind === "string" || kind === "number" || key === "(" || (key === "-" && cursor.peek(3).kind === "word");
}

function parseInterval(cursor: Cursor): Expression {
  const start = cursor.next();
  const negative = cursor.accept("-");
  const amount = cursor.nested(() => parseOperand(cursor));
  const unit = (): string => {
    const { key } = cursor.expectToken("word", "a time unit");
    if (cursor.sees("(")) parseTypeParameters(cursor);
    return key.replace(/S$/, "");
  };
  const units = { unit: unit(), endUnit: cursor.accept("TO") ? unit() : undefined };
  const interval: Expression = { kind: "interval", amount, ...units, at: cursor.since(start) };
  return negative ? callOf("UNARY -", [interval], interval.at) : interval;
}

export function parseTypeName(cursor: Cursor): TypeName {
  const start = cursor.expectToken("word", "a type");
  cursor.acceptOneOf("PRECISION", "VARYING");
  const parameters = cursor.sees("(") ? parseTypeParameters(cursor) : [];
  return { name: start.key, parameters, isArray: cursor.accept("ARRAY"), at: cursor.since(start) };
}

function parseTypeParameters(cursor: Cursor): number[] {
  return cursor.parenthesized(() => cursor.commaSeparated(() => Number(cursor.expectToken("number", "a number").text)));
}
