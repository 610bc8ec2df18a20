// One query with rewrites off, on and forced, and in SQLite.
import { type Fragment, ownText, sqliteText } from "./fragment.ts";
import type { World } from "./world.ts";

const TIMEOUT_MS = 5000;
/** What the generated queries may rightly end in. */
const ON_SOME_ROWS = /^(Division by zero|A number is too large|A subquery used as a value)/;
const REFUSED = /^(A subquery is not supported|The query ran past)/;

export interface Outcome {
  /** The plain query's rows, unless it failed. */
  readonly rows?: readonly string[];
  readonly isInSqlite?: boolean;
  /** The query does fail as written, and the plain one was spared only by a shortcut of the engine's. */
  readonly wasSpared?: boolean;
  readonly fault?: { readonly kind: string; readonly detail: string };
}

/** Integers keep every digit. The same number may be written 2, 2.0 or 2.00, and a mean may differ in its last digits. */
export function canonical(lines: readonly string[], isOrdered: boolean) {
  const number = (token: string) =>
    /^("|-?[1-9]\d*$)/.test(token) ? token : `${Number(Number(token).toPrecision(13))}`;
  const exact = (token: string) => number(token.replace(/^(-?\d+)\.0+$/, "$1"));
  const rows = lines.map((line) => line.replace(/"[^"]*"|-?\d[\d.e+-]*/gi, exact));
  return isOrdered ? rows : rows.sort();
}

function difference(expected: readonly string[], actual: readonly string[]) {
  const place = expected.findIndex((row, index) => row !== actual[index]);
  if (place < 0 && expected.length === actual.length) return undefined;
  const at = place < 0 ? expected.length : place;
  return `row ${at + 1} is ${actual[at]} of ${actual.length}, and with rewrites off ${expected[at]} of ${expected.length}`;
}

function inSqlite({ sqlite }: World, query: Fragment) {
  const text = sqliteText(query);
  if (!sqlite || !text) return undefined;
  try {
    const rows = sqlite.prepare(text).safeIntegers().raw().all() as unknown[][];
    return rows.map((row) => `[${row.map((cell) => (typeof cell === "bigint" ? cell : JSON.stringify(cell)))}]`);
  } catch {
    // It refuses some standard SQL. The test asserts that it takes most.
    return undefined;
  }
}

export async function compare(world: World, query: Fragment, isOrdered: boolean): Promise<Outcome> {
  const text = ownText(query);
  const answer = (optimize: boolean | string, timeout: number) =>
    world.run(text, { optimize, timeout }).then(
      (lines) => canonical(lines, isOrdered),
      (error: Error) => error,
    );
  const rows = await answer(false, TIMEOUT_MS);
  if (rows instanceof Error) {
    if (ON_SOME_ROWS.test(rows.message) || REFUSED.test(rows.message)) return {};
    return { fault: { kind: `the plain query fails: ${rows.message.slice(0, 25)}`, detail: rows.message } };
  }
  for (const optimize of [true, "force"]) {
    const actual = await answer(optimize, 4 * TIMEOUT_MS);
    if (actual instanceof Error && ON_SOME_ROWS.test(actual.message)) {
      const { sql } = await explained(world, query, false);
      if (ON_SOME_ROWS.test((await world.errorAsWritten(sql)) ?? "")) return { rows, wasSpared: true };
    }
    const detail = actual instanceof Error ? actual.message : difference(rows, actual);
    const what = actual instanceof Error ? "fails" : "changes the rows";
    if (detail) return { rows, fault: { kind: `optimize = ${optimize} ${what}`, detail } };
  }
  const theirs = inSqlite(world, query);
  const detail = theirs && difference(rows, canonical(theirs, isOrdered));
  return { rows, isInSqlite: theirs !== undefined, fault: detail ? { kind: "SQLite differs", detail } : undefined };
}

/** The same query on Spark, which may refuse it by name, against the embedded engine with rewrites off. */
export async function compareOnSpark(world: World, query: Fragment, isOrdered: boolean, context: object) {
  const answer = (settings: object) =>
    world.run(ownText(query), settings).then(
      (lines) => canonical(lines, isOrdered),
      (error: Error) => error,
    );
  const rows = await answer({ optimize: false, timeout: TIMEOUT_MS });
  if (rows instanceof Error) return { verdict: "fails as written" };
  const actual = await answer({ ...context, engine: "spark" });
  if (actual instanceof Error) {
    if (/cannot run on Spark/.test(actual.message)) return { verdict: actual.message };
    // Each engine spares itself other rows.
    if (ON_SOME_ROWS.test(actual.message)) return { verdict: "fails on a row that the embedded engine skips" };
  }
  return { verdict: "answered", fault: actual instanceof Error ? actual.message : difference(rows, actual) };
}

async function explained(world: World, query: Fragment, optimize: boolean | string) {
  const [line] = await world.run(`EXPLAIN PLAN FOR ${ownText(query)}`, { optimize });
  return JSON.parse(JSON.parse(line)[0])[0] as { rules: string[]; sql: string };
}

export const rulesFor = async (world: World, query: Fragment) => (await explained(world, query, "force")).rules;
