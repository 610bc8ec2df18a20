import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "libsql";
import { expect, test } from "vitest";
import { numbers } from "../support/numbers.ts";
import { scratchDirectory, type TestServer, testServer } from "../support/server.ts";

const segmentsOf = ({ services }: TestServer) => services.storage.table({ schema: "druid", name: "t" })?.segments ?? [];
const times = <T>(count: number, make: (index: number) => T) => Array.from({ length: count }, (_, at) => make(at));

test("replacing part of a segment adds a delete file, until the segment is worth rewriting", async () => {
  const server = await testServer();
  await server.sql(
    `INSERT INTO t SELECT MILLIS_TO_TIMESTAMP(n * 86400000) AS __time, n FROM ${numbers(1)} PARTITIONED BY ALL`,
  );
  const [original] = segmentsOf(server);
  const clear = async (before: string) => {
    await server.sql(
      `REPLACE INTO t OVERWRITE WHERE __time < TIMESTAMP '${before}' SELECT * FROM t WHERE FALSE PARTITIONED BY DAY`,
    );
    await server.settled();
    return server.sql("SELECT MIN(n), COUNT(*) FROM t");
  };
  expect(await clear("1970-01-03")).toEqual([[2, 8]]);
  expect(segmentsOf(server)).toMatchObject([{ key: original?.key, deletes: [{ rows: 2 }] }]);
  expect(await clear("1970-01-08")).toEqual([[7, 3]]);
  expect(segmentsOf(server)).toMatchObject([{ rows: 3, deletes: [] }]);
  expect(await clear("1971-01-01")).toEqual([[null, 0]]);
  await expect.poll(() => readdirSync(join(server.dataDir, "segments"))).toEqual([]);
});

test("an append widens a column, or is refused and changes nothing", async () => {
  const server = await testServer();
  const append = (value: string) => server.sql(`INSERT INTO t SELECT ${value} AS v PARTITIONED BY ALL`);
  for (const value of ["NULL", "1", "2.5", "'x'"]) {
    await append(value);
    await server.settled();
  }
  await expect(append("ARRAY[1]")).rejects.toThrow("Column 'v' is VARCHAR in the table, not BIGINT ARRAY");
  expect(await server.sql("SELECT v FROM t ORDER BY v")).toEqual([[null], ["1"], ["2.5"], ["x"]]);
  expect(readdirSync(join(server.dataDir, "segments"))).toHaveLength(4);
});

test("concurrent appends all arrive, and their small segments merge whatever their types", async () => {
  const server = await testServer();
  await Promise.all(
    times(60, (n) => server.sql(`INSERT INTO t SELECT ${n} AS n, ${n % 2 ? "'x'" : n} AS v PARTITIONED BY ALL`)),
  );
  await server.settled();
  expect(segmentsOf(server).length).toBeLessThan(32);
  expect(await server.sql("SELECT n, v FROM t ORDER BY n")).toEqual(times(60, (n) => [n, n % 2 ? "x" : `${n}`]));
});

test("writes that read their own table lose no update, and each query sees one version", async () => {
  const server = await testServer();
  await server.sql(`INSERT INTO t SELECT 'key' || n AS k, 0 AS v FROM ${numbers(3)} PARTITIONED BY ALL`);
  let isWriting = true;
  const writes = Promise.all(
    times(12, () => server.sql("REPLACE INTO t OVERWRITE ALL SELECT k, v + 1 AS v FROM t PARTITIONED BY ALL")),
  ).finally(() => {
    isWriting = false;
  });
  do {
    expect(await server.sql("SELECT COUNT(*) FROM t a JOIN t b ON a.k = b.k AND a.v = b.v")).toEqual([[1000]]);
  } while (isWriting);
  await writes;
  expect(await server.sql("SELECT DISTINCT v FROM t")).toEqual([[12]]);
});

test("a join larger than memory spills", async () => {
  const server = await testServer({ memoryBytes: 128 * 2 ** 20, hotBytes: 0 });
  const wide = `(SELECT n, REPEAT('x', 200) || n AS s FROM ${numbers(6)})`;
  const joined = `SELECT COUNT(*) FROM ${wide} a JOIN ${wide} b ON a.n = b.n AND a.s >= b.s`;
  expect(await server.sql(joined, { optimize: false })).toEqual([[1_000_000]]);
  expect(readdirSync(join(server.dataDir, "scratch"))).toContain("spill");
});

test("a data directory has one owner, and one of a newer format is refused", async () => {
  const { dataDir, close } = await testServer();
  await expect(testServer({ dataDir })).rejects.toThrow("Another Mortise server is using");
  await close();
  const catalog = new Sqlite(join(dataDir, "catalog.sqlite"));
  catalog.exec("PRAGMA user_version = 999");
  catalog.close();
  await expect(testServer({ dataDir })).rejects.toThrow("has format 999");
});

test("files are never deleted for want of a catalog", async () => {
  const dataDir = scratchDirectory();
  mkdirSync(join(dataDir, "segments"));
  writeFileSync(join(dataDir, "segments", "mine.parquet"), "");
  writeFileSync(join(dataDir, "catalog.sqlite"), "not a database, although it is long enough to hold a header");
  await expect(testServer({ dataDir })).rejects.toThrow("catalog.sqlite cannot be opened");
  rmSync(join(dataDir, "catalog.sqlite"));
  await expect(testServer({ dataDir })).rejects.toThrow("there is no catalog beside it");
  expect(readdirSync(join(dataDir, "segments"))).toEqual(["mine.parquet"]);
});
