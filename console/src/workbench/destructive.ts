import { onOneLine } from "../../../src/cli/sql/script.ts";
import type { DialectName } from "../lib/dialects.ts";

const DESTRUCTIVE =
  /^\s*(DROP|TRUNCATE|DELETE|UPDATE|REPLACE|INSERT\s+OVERWRITE|CREATE\s+OR\s+REPLACE|ALTER\s+VIEW|ALTER\b[\s\S]*\bDROP)\b/i;
/** Hints, and the marks around what MySQL runs from inside a comment. */
const NOT_WORDS = /\/\*\+[\s\S]*?\*\/|\/\*!\d*|\*\//g;

/** Whether a statement can remove or overwrite something, whatever comments stand among its words. */
export function isDestructive(sql: string, dialect: DialectName): boolean {
  const lexicon = dialect === "druid" ? "druid" : "mysql";
  return DESTRUCTIVE.test(onOneLine(sql, lexicon).replace(NOT_WORDS, " "));
}
