// Runs the text cases in test/sql; test/README.md describes their form.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { type MysqlText, mysqlText } from "./support/mysql-text.ts";
import { type TestServer, testServer } from "./support/server.ts";
import {
  answer,
  caseFiles,
  casesOf,
  casesRoot,
  isQuery,
  mysqlAnswer,
  parseCase,
  postLookups,
} from "./support/sql-cases.ts";

const isRecording = Boolean(process.env.RECORD);

async function runMysqlCase(server: TestServer, client: MysqlText, block: string, place: string) {
  const { head, sql, context, expected, fires, skips } = parseCase(block);
  if (expected === undefined) {
    if (sql) await client.lines(sql, context).catch((error) => expect.fail(`${place}: ${error.message}`));
    await server.settled();
    return block;
  }
  const actual = await mysqlAnswer(client, sql, context);
  if (!isRecording) expect.soft(actual, `${place}\n${sql}`).toBe(expected);
  for (const optimize of isQuery(sql) ? [false, "force"] : []) {
    const other = await mysqlAnswer(client, sql, { ...context, optimize });
    expect.soft(other, `${place}, with optimize = ${optimize}\n${sql}`).toBe(actual);
  }
  if (fires.length + skips.length > 0) {
    const lines = await client.lines(`EXPLAIN ${sql}`, { optimize: "force", ...context });
    const rules = lines.find((line) => line.startsWith("Rules: "))?.split(/[:,] /);
    for (const rule of fires) expect.soft(rules, place).toContain(rule);
    for (const rule of skips) expect.soft(rules, place).not.toContain(rule);
  }
  return `${head}----\n${actual}`.trimEnd();
}

async function runCase(server: TestServer, block: string, place: string) {
  const { head, sql, context, expected, lookups, fires, skips } = parseCase(block);
  await postLookups(server, lookups);
  if (expected === undefined) {
    if (sql) await server.sql(sql, context).catch((error) => expect.fail(`${place}: ${error.message}`));
    await server.settled();
    return block;
  }
  const actual = await answer(server, sql, context);
  if (!isRecording) expect.soft(actual, `${place}\n${sql}`).toBe(expected);
  if (!/^(INSERT|REPLACE|CREATE|DROP|EXPLAIN)/i.test(sql)) {
    for (const optimize of [false, "force"]) {
      expect
        .soft(await answer(server, sql, { ...context, optimize }), `${place}, with optimize = ${optimize}\n${sql}`)
        .toBe(actual);
    }
  }
  if (fires.length + skips.length > 0) {
    const [[plan]] = await server.sql(`EXPLAIN PLAN FOR ${sql}`, { optimize: "force", ...context });
    const [{ rules }] = JSON.parse(plan);
    for (const rule of fires) expect.soft(rules, place).toContain(rule);
    for (const rule of skips) expect.soft(rules, place).not.toContain(rule);
  }
  return `${head}----\n${actual}`.trimEnd();
}

for (const file of caseFiles) {
  test(file, async () => {
    const server = await testServer();
    const recorded = [];
    const client = mysqlText(server);
    for (const { block, place, dialect } of casesOf(file)) {
      recorded.push(
        await (dialect === "mysql" ? runMysqlCase(server, client, block, place) : runCase(server, block, place)),
      );
    }
    if (isRecording) writeFileSync(join(casesRoot, file), `${recorded.join("\n\n")}\n`);
  });
}
