// The arguments of the JSON functions that have keywords among them.
import type { Cursor } from "./cursor.ts";
import type { Head } from "./parse-call.ts";
import { parseExpression, parseExpressions } from "./parse-expression.ts";
import { parseTypeName } from "./parse-operand.ts";

/** `KEY k VALUE v`, `k VALUE v`, `k: v` or `k, v`, any number of times. */
export function parseJsonObject(cursor: Cursor, name: string): Head {
  if (cursor.sees(")")) return { name, args: [] };
  const members = cursor.commaSeparated(() => {
    // KEY may also be a column's name.
    if (![":", ",", "VALUE", "."].includes(cursor.peek(1).key)) cursor.accept("KEY");
    const key = parseExpression(cursor);
    cursor.expectOneOf("VALUE", ":", ",");
    return [key, parseExpression(cursor)];
  });
  cursor.accept("NULL", "ON", "NULL");
  cursor.refuse("ABSENT", "ON", "NULL");
  return { name, args: members.flat() };
}

export function parseJsonValue(cursor: Cursor, name: string): Head {
  const args = parseExpressions(cursor);
  const returning = cursor.accept("RETURNING") ? parseTypeName(cursor) : undefined;
  for (const event of ["EMPTY", "ERROR"]) {
    cursor.accept("NULL", "ON", event);
    cursor.refuse("ERROR", "ON", event);
    cursor.refuse("DEFAULT");
  }
  return { name, args, returning };
}
