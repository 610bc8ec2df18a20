import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import type { startSpark } from "../../../scripts/spark/start.mjs";
import { mysqlText } from "../../support/mysql-text.ts";
import { scratchDirectory, testServer } from "../../support/server.ts";

export type Spark = Awaited<ReturnType<typeof startSpark>>;

export const ON_SPARK = { engine: "spark" };

/** A server whose config file has these keys under `spark`. */
export async function serverOn(url: string, keys = {}, options = {}) {
  const config = join(scratchDirectory(), "config.yaml");
  writeFileSync(config, JSON.stringify({ spark: { url, ...keys } }));
  const server = await testServer({ config, ...options });
  const mysql = mysqlText(server);
  await mysql.lines("USE druid");
  return {
    ...server,
    mysql: mysql.lines,
    /** A table of `items`, which are expressions of `i`, from 1 to `rows`. */
    fill: (name: string, rows: number, items: string) =>
      mysql.lines(
        `CREATE TABLE ${name} AS SELECT ${items} FROM (SELECT generate_series AS i FROM TABLE(generate_series(1, ${rows}))) s`,
        { engine: "embedded" },
      ),
    explain: async (sql: string, context = {}) => (await server.sql(`EXPLAIN ${sql}`, context)).join("\n"),
    /** Expects the same text from both engines. */
    async same(sql: string, context = {}) {
      const theirs = await server.text(sql, { context: { ...context, ...ON_SPARK } });
      expect(
        theirs === (await server.text(sql, { context: { engine: "embedded" } })),
        `${sql}\n${theirs.slice(0, 500)}`,
      ).toBe(true);
      return JSON.parse(theirs);
    },
  };
}
