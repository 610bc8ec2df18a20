// Rewrites never change an answer, and never add an error. test/README.md describes the run.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { compare, rulesFor } from "./compare.ts";
import { seededDice } from "./dice.ts";
import { ownText, shrink } from "./fragment.ts";
import { QueryMaker } from "./queries.ts";
import { openWorld, type World } from "./world.ts";

const isLong = process.env.FUZZ_QUERIES !== undefined;
const queries = Number(process.env.FUZZ_QUERIES ?? 490);
const firstSeed = Number(process.env.FUZZ_SEED ?? 0);
/** A seed makes one database, and the queries for it. */
const QUERIES_A_SEED = 200;
const queriesAsked = isLong ? QUERIES_A_SEED : 70;
const LEAST_FIRINGS = 3;

/** Read from the source, so that a new rule fails this test until the generator reaches it. */
function ruleNames() {
  const root = join(import.meta.dirname, "../../src/optimizer");
  return readdirSync(root, { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".ts"))
    .flatMap((name) => [...readFileSync(join(root, name), "utf8").matchAll(/(?:^ {2}name: |fired\()"([a-z-]+)"/gm)])
    .map(([, rule]) => rule);
}

test("generated queries give the same rows with rewrites off, on and forced, and in SQLite", {
  timeout: 600 * queries,
}, async () => {
  const firings = Object.fromEntries(ruleNames().map((rule) => [rule, 0]));
  const counts = {
    queries: 0,
    "ran without error": 0,
    "gave rows": 0,
    "compared with SQLite": 0,
    "failed only as written and rewritten": 0,
  };
  const faults: string[] = [];

  async function check(world: World, seed: number) {
    const { sql, isOrdered } = new QueryMaker(seededDice(seed)).statement();
    const { rows, isInSqlite, wasSpared, fault } = await compare(world, sql, isOrdered);
    counts.queries += 1;
    counts["ran without error"] += Number(rows !== undefined);
    counts["gave rows"] += Number(Boolean(rows?.length));
    counts["compared with SQLite"] += Number(Boolean(isInSqlite));
    counts["failed only as written and rewritten"] += Number(Boolean(wasSpared));
    if (!fault) {
      // Asking which rules fired is a fifth of the work, so a long run asks for one query in ten.
      for (const rule of rows && (!isLong || seed % 10 === 0) ? await rulesFor(world, sql) : []) firings[rule] += 1;
      return;
    }
    const faultOf = async (query: typeof sql) => (await compare(world, query, isOrdered)).fault;
    const small = await shrink(sql, async (query) => (await faultOf(query))?.kind === fault.kind);
    const rules = await rulesFor(world, small).catch(() => []);
    faults.push(
      `${world.name}: ${fault.kind}\n  ${ownText(small)}\n  ${((await faultOf(small)) ?? fault).detail}\n  rules: ${rules.join(", ")}`,
    );
    if (isLong) console.log(faults.at(-1));
  }

  for (let seed = firstSeed; counts.queries < queries; seed++) {
    const world = await openWorld(seed);
    try {
      for (let place = 0; place < queriesAsked && counts.queries < queries; place++)
        await check(world, seed * QUERIES_A_SEED + place);
    } finally {
      await world.close();
    }
    if (isLong) console.log(`${world.name}: ${counts.queries} queries so far, ${faults.length} faults`);
  }

  if (isLong) console.table({ ...firings, ...counts, faults: faults.length });
  expect(faults).toEqual([]);
  expect(Object.entries(firings).filter(([, count]) => count < LEAST_FIRINGS)).toEqual([]);
  expect(counts["gave rows"]).toBeGreaterThan(queries / 2);
  expect(counts["compared with SQLite"]).toBeGreaterThan(queries / 3);
});
