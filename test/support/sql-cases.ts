// Reads and answers the text cases in test/sql; test/README.md describes their form.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { MysqlText } from "./mysql-text.ts";
import type { TestServer } from "./server.ts";

export const casesRoot = join(import.meta.dirname, "../sql");
export const caseFiles = readdirSync(casesRoot, { recursive: true, encoding: "utf8" }).filter((name) =>
  name.endsWith(".txt"),
);

export function* casesOf(file: string) {
  let line = 1;
  let dialect = "druid";
  for (const block of readFileSync(join(casesRoot, file), "utf8").trimEnd().split("\n\n")) {
    dialect = /^dialect (\w+)$/m.exec(block)?.[1] ?? dialect;
    yield { block, dialect, place: `${file}:${line}` };
    line += block.split("\n").length + 1;
  }
}

const isOrdered = (sql: string) => /ORDER BY(?:[^()]|\([^()]*\))*$/i.test(sql);
export const isQuery = (sql: string) => /^(SELECT|WITH|\()/i.test(sql);

export function parseCase(block: string) {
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
export async function answer(server: TestServer, sql: string, context: object) {
  try {
    const rows = (await server.text(sql, { resultFormat: "arrayLines", context })).trimEnd().split("\n");
    return (isOrdered(sql) ? rows : rows.sort()).join("\n");
  } catch (error) {
    return `error: ${error.message}`;
  }
}

export async function mysqlAnswer(client: MysqlText, sql: string, context = {}) {
  try {
    const lines = await client.lines(sql, context);
    return (isOrdered(sql) || !isQuery(sql) ? lines : lines.sort()).join("\n");
  } catch (error) {
    return `error: ${error.message}`;
  }
}

export async function postLookups(server: TestServer, lookups: string[][]) {
  for (const [name, map] of lookups) {
    const spec = { version: "1", lookupExtractorFactory: { type: "map", map: JSON.parse(map) } };
    await server.services.lookups.update(JSON.stringify({ __default: { [name]: spec } }));
  }
}
