// elasticsearch-sql's dialect: how it departs from MySQL's, its hints, and its names of indexes.
import { invalidInput } from "../base/errors.ts";
import type { Cursor } from "./cursor.ts";
import { type Dialect, mysql } from "./dialect.ts";
import type { Token } from "./lexer.ts";
import type { Name } from "./syntax.ts";

/** Its types and functions are MySQL's, and so it keeps that name. */
export const search: Dialect = {
  ...mysql,
  symbol: new RegExp(`${mysql.symbol.source}|[{}:]`, "y"),
  forms: new Set([
    ...mysql.forms,
    "branch limits",
    "columns pair by name",
    "index names",
    "phrase matches",
    "search hints",
  ]),
  columnKey: (name) => name,
};

/** The most documents that the user expects from the left side, and from the right. */
type Limits = readonly (number | undefined)[];

export interface SearchHints {
  readonly scrolling?: { readonly fetchLimits: Limits; readonly pageSize: number };
  /** One side's keys are to filter the other. */
  readonly terms?: boolean;
  readonly joinLimits?: Limits;
}

const termsHints = new Set(["MINUS_USE_TERMS_OPTIMIZATION", "HASH_WITH_TERMS_FILTER", "USE_NL", "USE_NESTED_LOOPS"]);

/** Other hints are comments. */
export function parseSearchHints({ hints: tokens }: Cursor): SearchHints {
  let hints: SearchHints = {};
  for (const token of tokens) {
    const [, written = "", list = ""] = /^\s*(\w+)\s*(?:\((.*)\))?/s.exec(token.text) ?? [];
    const name = written.toUpperCase();
    if (termsHints.has(name)) hints = { ...hints, terms: true };
    if (name === "JOIN_TABLES_LIMIT") hints = { ...hints, joinLimits: counts(name, list, 2, token) };
    if (name === "MINUS_SCROLL_FETCH_AND_RESULT_LIMITS") {
      const [left = 100_000, right = 100_000, pageSize = 1000] = counts(name, list, 3, token);
      hints = { ...hints, scrolling: { fetchLimits: [left, right], pageSize: Math.max(1, pageSize) } };
    }
  }
  return hints;
}

function counts(hint: string, list: string, most: number, at: Token): Limits {
  const items = list.trim() === "" ? [] : list.split(",").map((item) => item.trim());
  if (items.length > most || !items.every((item) => /^(\d+|null|infinity)$/i.test(item))) {
    throw invalidInput(`${hint} takes up to ${most} whole numbers, not (${list})`, at);
  }
  return items.map((item) => (/\d/.test(item) ? Number(item) : undefined));
}

/** One part, such as `logs-2027.*`, `<logs-{now/d}>` or `a,b`. A `/type` after a name is dropped. */
export function parseIndexName(cursor: Cursor): Name {
  const start = cursor.peek();
  const names = [parseOneIndex(cursor)];
  while (cursor.sees(",") && cursor.peek(2).key !== "(" && cursor.peek(1).key !== "(") {
    cursor.next();
    names.push(parseOneIndex(cursor));
  }
  return { kind: "name", parts: [names.join()], at: cursor.since(start) };
}

function parseOneIndex(cursor: Cursor): string {
  const continues = (token: Token): boolean =>
    !["end", "string"].includes(token.kind) && ![",", "(", ")", ";"].includes(token.key);
  const isGlued = (): boolean => cursor.peek(1).start === cursor.peek().end && continues(cursor.peek(1));
  const isKeyword = cursor.peek().kind === "word" && !cursor.seesIdentifier() && !isGlued();
  if (isKeyword || !continues(cursor.peek())) throw cursor.unexpected("an index");
  let name = "";
  while (isGlued()) name += cursor.next().text;
  name += cursor.next().text;
  return name.replace(/\/[^/>]*$/, "");
}

/** The schema, if any, and the table that a name means. An index's name may hold dots, so only a known schema is split off. */
export function splitTableName(
  parts: readonly string[],
  { forms }: Dialect,
  schemas: () => readonly string[],
): { schema: string | undefined; name: string } {
  const name = parts.at(-1) ?? "";
  if (!forms.has("index names")) return { schema: parts.slice(0, -1).join(".") || undefined, name };
  const schema = schemas().find((known) => name.startsWith(`${known}.`));
  return { schema, name: schema ? name.slice(schema.length + 1) : name };
}
