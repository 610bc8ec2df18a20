// Runs the queries of a file of SQL cases on Spark. Each must give the recorded answer, or be refused by name.
import { expect } from "vitest";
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
