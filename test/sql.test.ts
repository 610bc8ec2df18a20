// Runs the text cases in test/sql; test/README.md describes their form.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { type MysqlText, mysqlText } from "./support/mysql-text.ts";
import { type TestServer, testServer } from "./support/server.ts";

const root = join(import.meta.dirname, "sql");
const isRecording = Boolean(process.env.RECORD);
const isOrdered = (sql: string) => /ORDER BY(?:[^()]|\([^()]*\))*$/i.test(sql);
const isQuery = (sql: string) => /^(SELECT|WITH|\()/i.test(sql);

function parseCase(block: string) {
  const [head = "", expected] = block.split(/^----$\n?/m);
  const lines = head.split("\n");
  const directive = (name: string) =>
    lines.filter((line) => line.startsWith(`${name} `)).map((line) => line.slice(name.length + 1));
  return {
    head,
    expected: expected?.trimEnd(),
    sql: lines
      .filter((line) => !/^(#|(context|dialect|fires|skips|lookup) )/.test(line))
      .join("\n")
      .trim(),
    context: Object.assign({}, ...directive("context").map((json) => JSON.parse(json))),
    lookups: directive("lookup").map((line) => line.split(/ (.*)/)),
    fires: directive("fires").flatMap((rules) => rules.split(" ")),
    skips: directive("skips").flatMap((rules) => rules.split(" ")),
  };
}

/** Rows as the server wrote them, one a line, so that `1.0` and 64-bit integers are compared as text. */
async function answer(server: TestServer, sql: string, context: object) {
  try {
    const rows = (await server.text(sql, { resultFormat: "arrayLines", context })).trimEnd().split("\n");
    return (isOrdered(sql) ? rows : rows.sort()).join("\n");
  } catch (error) {
    return `error: ${error.message}`;
  }
}

async function mysqlAnswer(client: MysqlText, sql: string, context = {}) {
  try {
    const lines = await client.lines(sql, context);
    return (isOrdered(sql) || !isQuery(sql) ? lines : lines.sort()).join("\n");
  } catch (error) {
    return `error: ${error.message}`;
  }
}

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
  for (const [name, map] of lookups) {
    const spec = { version: "1", lookupExtractorFactory: { type: "map", map: JSON.parse(map) } };
    await server.services.lookups.update({ __default: { [name]: spec } });
  }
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

for (const file of readdirSync(root, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".txt"))) {
  test(file, async () => {
    const server = await testServer();
    const recorded = [];
    let line = 1;
    let dialect = "druid";
    const client = mysqlText(server);
    for (const block of readFileSync(join(root, file), "utf8").trimEnd().split("\n\n")) {
      const place = `${file}:${line}`;
      dialect = /^dialect (\w+)$/m.exec(block)?.[1] ?? dialect;
      recorded.push(
        await (dialect === "mysql" ? runMysqlCase(server, client, block, place) : runCase(server, block, place)),
      );
      line += block.split("\n").length + 1;
    }
    if (isRecording) writeFileSync(join(root, file), `${recorded.join("\n\n")}\n`);
  });
}
