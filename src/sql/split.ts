import type { Dialect } from "./dialect.ts";
import { tokenize } from "./lexer.ts";

/** The statements of a text, each with its semicolon. Those of nothing but comments are left out. */
export function splitStatements(sql: string, dialect: Dialect): string[] {
  const statements: string[] = [];
  let [start, isEmpty] = [0, true];
  tokenize(sql, dialect, ({ kind, key, end }) => {
    if (key !== ";" && kind !== "end") {
      isEmpty &&= kind === "hint";
      return;
    }
    if (!isEmpty) statements.push(sql.slice(start, end));
    [start, isEmpty] = [end, true];
  });
  return statements;
}
