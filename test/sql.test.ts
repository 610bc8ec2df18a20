// Runs the text cases in test/sql; test/README.md describes their form.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { type TestServer, testServer } from "./support/server.ts";

const root = join(import.meta.dirname, "sql");
const isRecording = Boolean(process.env.RECORD);

function parseCase(block: string) {
  const [head = "", expected] = block.split(/^----$\n?/m);
  const lines = head.split("\n");
  const directive = (name: string) =>
    lines.filter((line) => line.startsWith(`${name} `)).map((line) => line.slice(name.length + 1));
  return {
    head,
    expected: expected?.trimEnd(),
    sql: lines
      .filter((line) => !/^(#|(context|fires|skips|lookup) )/.test(line))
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
    return (/ORDER BY(?:[^()]|\([^()]*\))*$/i.test(sql) ? rows : rows.sort()).join("\n");
  } catch (error) {
    return `error: ${error.message}`;
  }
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
  if (!/^(INSERT|REPLACE|DROP|EXPLAIN)/i.test(sql)) {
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
    for (const block of readFileSync(join(root, file), "utf8").trimEnd().split("\n\n")) {
      recorded.push(await runCase(server, block, `${file}:${line}`));
      line += block.split("\n").length + 1;
    }
    if (isRecording) writeFileSync(join(root, file), `${recorded.join("\n\n")}\n`);
  });
}
