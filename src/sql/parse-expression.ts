// Operators, by precedence climbing. What stands between them is in parse-operand.ts.
import { type Span, unsupported } from "../base/errors.ts";
import type { Cursor } from "./cursor.ts";
import { levels, type Operator } from "./dialect.ts";
import { literalOf, parseOperand } from "./parse-operand.ts";
import { parseQuery, seesQuery } from "./parse-query.ts";
import type { Call, Expression } from "./syntax.ts";

const opposite: Readonly<Record<string, string>> = { "=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<" };

export function callOf(name: string, args: readonly Expression[], at: Span): Call {
  return { kind: "call", name, args, at };
}

/** Parses operators that bind at least as tightly as `floor`. */
export function parseExpression(cursor: Cursor, floor: number = levels.or): Expression {
  return cursor.nested(() => {
    let left = parsePrefixed(cursor);
    for (;;) {
      const negated = cursor.sees("NOT") && operatorAt(cursor, 1)?.level === levels.membership;
      const operator = operatorAt(cursor, negated ? 1 : 0);
      if (!operator) cursor.refuse("SIMILAR", "TO");
      if (!operator || operator.level < floor) return left;
      if (negated) cursor.next();
      cursor.deepen();
      left = negateIf(negated, parseInfix(cursor, left, operator));
    }
  });
}

function operatorAt(cursor: Cursor, ahead: number): Operator | undefined {
  return cursor.dialect.operators.get(cursor.peek(ahead).key);
}

export function parseExpressions(cursor: Cursor): Expression[] {
  return cursor.commaSeparated(() => parseListedConstant(cursor) ?? parseExpression(cursor));
}

/** Long lists are of constants, which need no climb through the operators. */
function parseListedConstant(cursor: Cursor): Expression | undefined {
  const token = cursor.peek();
  if ((token.kind !== "number" && token.kind !== "string") || cursor.peek(1).key !== ",") return undefined;
  return literalOf(token.kind, cursor.next().text, token);
}

function negateIf(negated: boolean, value: Expression): Expression {
  return negated ? callOf("NOT", [value], value.at) : value;
}

function parsePrefixed(cursor: Cursor): Expression {
  const start = cursor.peek();
  if (cursor.accept("NOT")) return callOf("NOT", [parseExpression(cursor, levels.not)], cursor.since(start));
  if (cursor.accept("!")) return callOf("NOT", [parseExpression(cursor, levels.unary)], cursor.since(start));
  if (cursor.accept("~")) return callOf("BITNOT", [parseExpression(cursor, levels.unary)], cursor.since(start));
  if (cursor.accept("+")) return parseExpression(cursor, levels.unary);
  if (!cursor.accept("-")) return parseSuffixes(cursor, parseOperand(cursor));
  // The sign belongs to a number, or the least BIGINT could not be written.
  if (cursor.peek().kind === "number") {
    return literalOf("number", `-${cursor.next().text}`, cursor.since(start));
  }
  return callOf("UNARY -", [parseExpression(cursor, levels.unary)], cursor.since(start));
}

function parseSuffixes(cursor: Cursor, operand: Expression): Expression {
  let value = operand;
  while (cursor.allows("array brackets") && cursor.accept("[")) {
    cursor.deepen();
    const place = parseExpression(cursor);
    cursor.expect("]");
    value = callOf("ARRAY_ORDINAL", [value, place], cursor.since(operand.at));
  }
  if (cursor.allows("character sets") && cursor.accept("COLLATE")) {
    const name = cursor.next();
    if (!/(_bin|^binary)$/i.test(name.text)) {
      throw unsupported(
        `The collation '${name.text}' is not supported: text compares by its bytes, as in utf8mb4_bin`,
        name,
      );
    }
  }
  return value;
}

function parseInfix(cursor: Cursor, left: Expression, { name, level }: Operator): Expression {
  const { key } = cursor.next();
  const operand = (): Expression => parseExpression(cursor, level + 1);
  const operands = [left];
  switch (name) {
    case "IS":
      return parseIs(cursor, left);
    case "IN":
      if (seesQuery(cursor, 1)) return parseAny(cursor, left, "=");
      return callOf("IN", [left, ...cursor.parenthesized(() => parseExpressions(cursor))], cursor.since(left.at));
    case "BETWEEN": {
      const low = operand();
      cursor.expect("AND");
      return callOf("BETWEEN", [left, low, operand()], cursor.since(left.at));
    }
    case "LIKE":
      operands.push(operand());
      if (cursor.accept("ESCAPE")) operands.push(operand());
      return callOf(key, operands, cursor.since(left.at));
    case "AND":
    case "OR":
      do operands.push(operand());
      while (cursor.accept(key));
      return callOf(name, operands, cursor.since(left.at));
  }
  const negation = opposite[name];
  if (negation && cursor.peek(1).key === "(") {
    if (cursor.acceptOneOf("ANY", "SOME")) return parseAny(cursor, left, name);
    if (cursor.accept("ALL")) return negateIf(true, parseAny(cursor, left, negation));
  }
  return callOf(name, [left, operand()], cursor.since(left.at));
}

function parseAny(cursor: Cursor, value: Expression, operator: string): Expression {
  const query = cursor.parenthesized(() => parseQuery(cursor));
  return { kind: "any", value, operator, query, at: cursor.since(value.at) };
}

function parseIs(cursor: Cursor, value: Expression): Expression {
  const negated = cursor.accept("NOT");
  if (cursor.accept("DISTINCT", "FROM")) {
    const operands = [value, parseExpression(cursor, levels.comparison + 1)];
    return negateIf(!negated, callOf("IS NOT DISTINCT FROM", operands, cursor.since(value.at)));
  }
  const isMissing = cursor.allows("index names") && cursor.accept("MISSING");
  const what = isMissing ? "NULL" : cursor.expectOneOf("NULL", "TRUE", "FALSE", "UNKNOWN");
  return negateIf(negated, callOf(`IS ${what === "UNKNOWN" ? "NULL" : what}`, [value], cursor.since(value.at)));
}
