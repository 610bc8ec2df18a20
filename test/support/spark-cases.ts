// Runs the queries of a file of SQL cases on Spark. Each must give the recorded answer, or be refused by name.
import { expect, onTestFinished } from "vitest";
import { compareOnSpark } from "../rewrites/compare.ts";
import { seededDice } from "../rewrites/dice.ts";
import { ownText } from "../rewrites/fragment.ts";
import { QueryMaker } from "../rewrites/queries.ts";
import { openWorld } from "../rewrites/world.ts";
import { mysqlText } from "./mysql-text.ts";
import { testServer } from "./server.ts";
import { answer, casesOf, isQuery, mysqlAnswer, parseCase, postLookups } from "./sql-cases.ts";

/** With `every`, only one query in that many is run. Gives how many were answered, and the refusals. */
export async function runCasesOnSpark(spark: string, file: string, every = 1) {
  const server = await testServer({ spark });
  const client = mysqlText(server);
  const outcome = { answered: 0, refusals: [] as string[] };
  let queries = 0;
  for (const { block, place, dialect } of casesOf(file)) {
    const { sql, context, expected, lookups, fires } = parseCase(block);
    await postLookups(server, lookups);
    const run = (more = {}) =>
      dialect === "mysql"
        ? mysqlAnswer(client, sql, { ...context, ...more })
        : answer(server, sql, { ...context, ...more });
    if (!isQuery(sql) || expected === undefined || context.engine) {
      if (sql) await run();
      await server.settled();
    } else if (queries++ % every === 0) {
      const actual = await run({ engine: "spark", ...(fires.length > 0 && { optimize: context.optimize ?? "force" }) });
      if (/^error: .* cannot run on Spark/.test(actual)) outcome.refusals.push(`${place} ${actual}`);
      else {
        expect.soft(actual, `${place}\n${sql}`).toBe(expected);
        outcome.answered += 1;
      }
    }
  }
  return outcome;
}

const STEERINGS = [
  {},
  { optimize: "force" },
  { optimize: false },
  { optimize: "force", sqlJoinAlgorithm: "sortMerge" },
  { maxNumTasks: 3 },
];

/** Generated queries on the database of one seed. Gives how many came to each verdict. */
export async function runGeneratedOnSpark(spark: string, seed: number, queries: number) {
  const world = await openWorld(seed, { spark: spark });
  onTestFinished(world.close);
  const verdicts: Record<string, number> = {};
  for (let place = 0; place < queries; place++) {
    const { sql, isOrdered } = new QueryMaker(seededDice(seed * 1000 + place)).statement();
    const context = STEERINGS[place % STEERINGS.length];
    const { verdict, fault } = await compareOnSpark(world, sql, isOrdered, context);
    verdicts[verdict] = (verdicts[verdict] ?? 0) + 1;
    expect.soft(fault, `${world.name}, ${JSON.stringify(context)}\n${ownText(sql)}\n${fault}`).toBeUndefined();
  }
  return verdicts;
}
