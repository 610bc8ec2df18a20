// Function calls: their special argument forms, and the clauses that follow aggregates and window functions.
import type { Cursor } from "./cursor.ts";
import { type Dialect, levels } from "./dialect.ts";
import { parseExpression, parseExpressions } from "./parse-expression.ts";
import { parseJsonObject, parseJsonValue } from "./parse-json.ts";
import { literalOf } from "./parse-operand.ts";
import { parseOrderBy, parseQuery } from "./parse-query.ts";
import type { Call, Expression, FrameBound, WindowSpec } from "./syntax.ts";

export type Head = Pick<Call, "name" | "args" | "orderBy" | "returning">;
type SpecialForm = (cursor: Cursor, name: string) => Head;

/** Forms that put keywords between their arguments. Each becomes a plain call, with units as strings. */
const standardForms: readonly (readonly [string, SpecialForm])[] = [
  ["EXTRACT", parseExtract],
  ["FLOOR", parseRounding],
  ["CEIL", parseRounding],
  ["TIMESTAMPADD", parseUnitFirst],
  ["TIMESTAMPDIFF", parseUnitFirst],
  ["POSITION", (cursor, name) => ({ name, args: parseSeparated(cursor, "IN", "FROM") })],
  ["SUBSTRING", (cursor, name) => ({ name, args: parseSeparated(cursor, "FROM", "FOR") })],
  ["TRIM", parseTrim],
  ["JSON_OBJECT", parseJsonObject],
  ["JSON_VALUE", parseJsonValue],
];

const mysqlForms: ReadonlyMap<string, SpecialForm> = new Map([
  ...standardForms,
  ["GROUP_CONCAT", parseGroupConcat],
  ["DATE_ADD", parseDateShift("+")],
  ["ADDDATE", parseDateShift("+")],
  ["DATE_SUB", parseDateShift("-")],
  ["SUBDATE", parseDateShift("-")],
]);

const specialForms: Readonly<Record<Dialect["name"], ReadonlyMap<string, SpecialForm>>> = {
  druid: new Map(standardForms),
  mysql: mysqlForms,
  metrics: mysqlForms,
};

export function parseCall(cursor: Cursor): Call {
  const start = cursor.next();
  const name = start.text.toUpperCase();
  cursor.expect("(");
  const distinct = cursor.acceptOneOf("DISTINCT", "ALL") === "DISTINCT";
  const head = specialForms[cursor.dialect.name].get(name)?.(cursor, name) ?? {
    name,
    args: parseArguments(cursor, name, distinct),
  };
  let orderBy = head.orderBy ?? parseOrderBy(cursor);
  cursor.refuse("IGNORE", "NULLS");
  cursor.expect(")");
  cursor.refuse("IGNORE", "NULLS");
  cursor.accept("RESPECT", "NULLS");
  if (cursor.accept("WITHIN", "GROUP")) orderBy = cursor.parenthesized(() => parseOrderBy(cursor));
  let filter: Expression | undefined;
  if (cursor.accept("FILTER", "(", "WHERE")) {
    filter = parseExpression(cursor);
    cursor.expect(")");
  }
  const over = cursor.accept("OVER") ? parseWindow(cursor) : undefined;
  return { kind: "call", ...head, distinct, orderBy, filter, over, at: cursor.since(start) };
}

function parseArguments(cursor: Cursor, name: string, distinct: boolean): Expression[] {
  if (name === "COUNT" ? !distinct && cursor.accept("*") : cursor.sees(")")) return [];
  const start = cursor.peek();
  // Calcite lets a subquery borrow the parentheses of the call.
  if (cursor.sees("SELECT")) return [{ kind: "scalar", query: parseQuery(cursor), at: cursor.since(start) }];
  return parseExpressions(cursor);
}

function parseUnit(cursor: Cursor): Expression {
  const token = cursor.peek().kind === "string" ? cursor.next() : cursor.expectToken("word", "a time unit");
  return literalOf("string", token.text.toUpperCase().replace(/^SQL_TSI_/, ""), token);
}

function parseExtract(cursor: Cursor): Head {
  const unit = parseUnit(cursor);
  cursor.expect("FROM");
  return { name: "TIME_EXTRACT", args: [parseExpression(cursor), unit] };
}

function parseRounding(cursor: Cursor, name: string): Head {
  const value = parseExpression(cursor);
  return { name, args: cursor.accept("TO") ? [value, parseUnit(cursor)] : [value] };
}

function parseUnitFirst(cursor: Cursor, name: string): Head {
  const unit = parseUnit(cursor);
  cursor.expect(",");
  return { name, args: [unit, ...parseExpressions(cursor)] };
}

/** Arguments separated by commas, or by the given keywords in turn. */
function parseSeparated(cursor: Cursor, ...keywords: string[]): Expression[] {
  const args = [parseExpression(cursor, levels.bitOr)];
  for (const keyword of keywords) {
    if (!cursor.acceptOneOf(keyword, ",")) break;
    args.push(parseExpression(cursor));
  }
  return args;
}

function parseTrim(cursor: Cursor): Head {
  const side = cursor.acceptOneOf("BOTH", "LEADING", "TRAILING") ?? "BOTH";
  const name = { BOTH: "BTRIM", LEADING: "LTRIM", TRAILING: "RTRIM" }[side];
  if (cursor.accept("FROM")) return { name, args: [parseExpression(cursor)] };
  const first = parseExpression(cursor);
  return { name, args: cursor.accept("FROM") ? [parseExpression(cursor), first] : [first] };
}

/** The separator becomes the first argument. */
function parseGroupConcat(cursor: Cursor, name: string): Head {
  const values = parseExpressions(cursor);
  const orderBy = parseOrderBy(cursor).map(({ value, ...item }) => {
    const numbered = value.kind === "literal" && value.form === "number" ? values[Number(value.text) - 1] : undefined;
    return { ...item, value: numbered ?? value };
  });
  const separator = cursor.accept("SEPARATOR") ? parseExpression(cursor) : literalOf("string", ",", cursor.peek());
  return { name, args: [separator, ...values], orderBy };
}

/** `time + interval` as a function, in which a bare amount counts days. */
function parseDateShift(operator: string): SpecialForm {
  return (cursor) => {
    const time = parseExpression(cursor);
    cursor.expect(",");
    const amount = parseExpression(cursor);
    const isInterval = amount.kind === "interval" || (amount.kind === "call" && amount.args[0]?.kind === "interval");
    return {
      name: operator,
      args: [time, isInterval ? amount : { kind: "interval", amount, unit: "DAY", at: amount.at }],
    };
  };
}

export function parseWindow(cursor: Cursor): WindowSpec {
  const start = cursor.peek();
  if (!cursor.accept("(")) return { base: cursor.identifier("a window"), partitionBy: [], orderBy: [], at: start };
  const hasBase = cursor.seesIdentifier() && !["PARTITION", "ROWS", "RANGE"].includes(cursor.peek().key);
  const base = hasBase ? cursor.identifier() : undefined;
  const partitionBy = cursor.accept("PARTITION", "BY") ? parseExpressions(cursor) : [];
  const orderBy = parseOrderBy(cursor);
  const frame = parseFrame(cursor);
  cursor.expect(")");
  return { base, partitionBy, orderBy, frame, at: cursor.since(start) };
}

function parseFrame(cursor: Cursor): WindowSpec["frame"] {
  const keyword = cursor.acceptOneOf("ROWS", "RANGE");
  if (!keyword) return undefined;
  const unit = keyword === "ROWS" ? "rows" : "range";
  if (!cursor.accept("BETWEEN")) {
    const bound = parseFrameBound(cursor);
    const here: FrameBound = { kind: "current row" };
    return bound.kind.endsWith("following") ? { unit, start: here, end: bound } : { unit, start: bound, end: here };
  }
  const start = parseFrameBound(cursor);
  cursor.expect("AND");
  return { unit, start, end: parseFrameBound(cursor) };
}

function parseFrameBound(cursor: Cursor): FrameBound {
  if (cursor.accept("CURRENT", "ROW")) return { kind: "current row" };
  const offset = cursor.accept("UNBOUNDED") ? undefined : parseExpression(cursor, levels.bitOr);
  const direction = cursor.expectOneOf("PRECEDING", "FOLLOWING") === "PRECEDING" ? "preceding" : "following";
  return offset ? { kind: direction, offset } : { kind: `unbounded ${direction}` };
}
