// Tables made by CREATE TABLE, beyond what one connection's statements can show.
import { expect, test } from "vitest";
import { mysqlText } from "../support/mysql-text.ts";
import { type TestServer, testServer } from "../support/server.ts";

const runner = (server: TestServer) => (sql: string) => mysqlText(server).lines(sql);
const tableOf = ({ services }: TestServer) => services.storage.table({ schema: "druid", name: "t" });

test.each([0, undefined])("the widest numbers come back exact after a restart (hot budget %s)", async (hotBytes) => {
  const first = await testServer({ hotBytes });
  const rows = [
    [-(2n ** 127n), `-${"9".repeat(38)}`, `-9.${"9".repeat(37)}`],
    [2n ** 127n - 2n, "1", `0.${"0".repeat(36)}1`],
    [2n ** 127n - 1n, "9".repeat(38), `9.${"9".repeat(37)}`],
  ];
  await runner(first)("CREATE TABLE t (big LARGEINT, whole DECIMAL(38,0), part DECIMAL(38,37)) PRIMARY KEY (big)");
  for (const _ of [1, 2]) await runner(first)(`INSERT INTO t VALUES ${rows.map((row) => `(${row})`)}`);
  await first.close();
  const server = await testServer({ dataDir: first.dataDir, hotBytes });
  await server.settled();
  expect(await runner(server)("SELECT * FROM t ORDER BY big")).toEqual(rows.map((row) => row.join(" | ")));
  expect(await runner(server)("SELECT count(*) FROM t WHERE big > 9")).toEqual(["2"]);

  const { queryId } = await (
    await server.post("/druid/v2/sql/statements", { query: "SELECT big FROM t", context: { executionMode: "ASYNC" } })
  ).json();
  await server.services.tasks.ended(queryId);
  const saved = await (await fetch(`${server.url}/druid/v2/sql/statements/${queryId}/results`)).text();
  for (const [big] of rows) expect(saved).toContain(String(big));
});

test("concurrent writers lose nothing", async () => {
  const run = runner(await testServer());
  await run("CREATE TABLE t (k INT, n BIGINT SUM) AGGREGATE KEY (k)");
  await run("INSERT INTO t VALUES (0, 0)");
  const writer = async (id: number) => {
    for (let round = 0; round < 8; round += 1) {
      await run(`INSERT INTO t VALUES (0, 1), (${100 * id + round}, 1)`);
      await run("UPDATE t SET n = n + 1000 WHERE k = 0");
      if (round % 2 === 1) await run(`DELETE FROM t WHERE k = ${100 * id + round}`);
    }
  };
  await Promise.all([1, 2, 3, 4].map(writer));
  expect(await run("SELECT count(*), max(n), sum(n) FROM t")).toEqual(["17 | 32032 | 32048"]);
});

test("many upserts leave the large segment in place, with few delete files", async () => {
  const server = await testServer();
  const run = runner(server);
  await run("CREATE TABLE t (id INT, v INT) PRIMARY KEY (id)");
  await run(`INSERT INTO t VALUES ${Array.from({ length: 20000 }, (_, index) => `(${index + 1}, 0)`)}`);
  const key = tableOf(server)?.segments[0]?.key;
  for (let round = 1; round <= 20; round += 1) {
    await run(`INSERT INTO t VALUES (${round}, 1), (${20001 - round}, 1)`);
    if (round % 7 === 0) await server.settled();
  }
  await server.settled();
  expect(tableOf(server)?.segments[0]?.key).toBe(key);
  expect(tableOf(server)?.segments[0]?.deletes.length).toBeLessThan(9);
  expect(await run("SELECT count(*), sum(v) FROM t")).toEqual(["20000 | 40"]);
});

test("a long VALUES list keeps every type, and names its bad row", async () => {
  const run = runner(await testServer());
  await run("CREATE TABLE t (id INT, s STRING, d DECIMAL(9,2), f FLOAT, b BOOLEAN, day DATE, at DATETIME)");
  const rest = String.raw`'a"\\\0é', -1.5, 0.1, true, DATE '1969-12-31', '2024-01-31 09:30:00.000001'`;
  const list = (last: string) => [...Array.from({ length: 99 }, (_, id) => id), last].map((id) => `(${id}, ${rest})`);
  await expect(run(`INSERT INTO t VALUES ${list("'x'")}`)).rejects.toThrow("Row 100: 'x' does not fit column 'id'");
  await run(`INSERT INTO t VALUES ${list("'99'")}`);
  await run(`INSERT INTO t VALUES (100, ${rest})`);
  expect(await run("SELECT count(*), sum(id), s, d, f, b, day, at FROM t GROUP BY s, d, f, b, day, at")).toEqual([
    '101 | 5050 | a"\\\0é | -1.50 | 0.1 | 1 | 1969-12-31 | 2024-01-31 09:30:00.000001',
  ]);
});

test("both dialects see the same tables, and Druid's writes respect a declaration", async () => {
  const server = await testServer();
  const run = runner(server);
  await run("CREATE DATABASE shop");
  await run("CREATE TABLE t (id INT) PRIMARY KEY (id)");
  await run("INSERT INTO t VALUES (7)");
  await run("CREATE VIEW shop.v AS SELECT `ID` AS n FROM t");
  expect(await server.sql("SELECT n FROM shop.v")).toEqual([[7]]);
  for (const head of ["INSERT INTO t", "REPLACE INTO t OVERWRITE ALL"])
    await expect(server.sql(`${head} SELECT 7 AS id PARTITIONED BY ALL`)).rejects.toThrow("has declared columns");

  await server.sql("INSERT INTO events SELECT TIMESTAMP '2024-01-01' AS __time, 'a' AS s PARTITIONED BY DAY");
  await run("INSERT INTO events VALUES ('2024-01-01 05:00:00', 'b'), ('2024-01-02', 'c')");
  await run("UPDATE events SET s = 'd' WHERE s = 'c'");
  await server.sql(`REPLACE INTO events OVERWRITE WHERE __time < TIMESTAMP '2024-01-02'
    SELECT TIMESTAMP '2024-01-01' AS __time, 'e' AS s PARTITIONED BY DAY`);
  expect(await server.sql("SELECT s FROM events ORDER BY __time")).toEqual([["e"], ["d"]]);
});
