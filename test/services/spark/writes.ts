import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import type { testMinio } from "../../support/minio.ts";
import { loadEveryType } from "./answers.ts";
import { ON_SPARK, type Spark, serverOn } from "./support.ts";

const DAY = 86_400_000;
const events = `SELECT MILLIS_TO_TIMESTAMP(MOD(i, 3) * ${DAY} + i) AS __time, k, i FROM source PARTITIONED BY DAY`;

export function writes(spark: Spark, minio: Awaited<ReturnType<typeof testMinio>>) {
  test("workers write the segments, which get statistics and commit at once", async () => {
    const server = await serverOn(spark.url);
    await server.fill("source", 9000, "i, IF(i % 2 = 0, 'hot', CAST(i AS VARCHAR)) AS k");
    expect(await server.sql(`INSERT INTO t ${events} CLUSTERED BY k`, ON_SPARK)).toEqual([["t", 9000]]);
    await server.sql(`INSERT INTO here ${events} CLUSTERED BY k`);
    const segments = (table: string) =>
      server.sql(`SELECT "start", "end", num_rows FROM sys.segments WHERE datasource = '${table}' ORDER BY 1`);
    expect(await segments("t")).toEqual(await segments("here"));
    expect(await server.sql("SELECT COUNT(DISTINCT version) FROM sys.segments WHERE datasource = 't'")).toEqual([[1]]);
    expect(await server.mysql("SHOW SKEW FROM t")).toEqual(["k | hot | 0.500 | 4500"]);

    const { storage } = server.services;
    const path = storage.store.path(storage.table({ schema: "druid", name: "t" })?.segments[0]?.key ?? "");
    const read = (sql: string) => storage.engine.using(async (session) => (await session.rows(sql)).flat());
    expect(String(await read(`SELECT created_by FROM parquet_file_metadata('${path}')`))).toContain("parquet-mr");
    const keys = await read(`SELECT f1 FROM '${path}'`);
    expect(keys).toEqual(keys.toSorted());

    // Half of a day goes, which takes a delete file.
    const range = `__time >= TIMESTAMP '1970-01-01' AND __time < TIMESTAMP '1970-01-01 00:00:04'`;
    const refill = `SELECT MILLIS_TO_TIMESTAMP(i) AS __time, k, i FROM source WHERE i < 10 PARTITIONED BY SECOND`;
    for (const [table, context] of [
      ["t", ON_SPARK],
      ["here", {}],
    ] as const)
      await server.sql(`REPLACE INTO ${table} OVERWRITE WHERE ${range} ${refill}`, context);
    const rows = await server.same("SELECT * FROM t ORDER BY __time, i");
    expect(rows).toEqual(await server.sql("SELECT * FROM here ORDER BY __time, i"));
  });

  test("every type is stored as it was, and no rows make no segment", async () => {
    const server = await serverOn(spark.url);
    await loadEveryType(server);
    await server.sql("INSERT INTO copy SELECT * FROM types PARTITIONED BY ALL", ON_SPARK);
    await server.sql("INSERT INTO copy SELECT * FROM types WHERE id * 2 = 3 PARTITIONED BY ALL", ON_SPARK);
    await server.settled();
    expect(await server.text("SELECT * FROM copy ORDER BY id")).toBe(
      await server.text("SELECT * FROM types ORDER BY id"),
    );
  });

  test("what the tasks of an earlier try have finished is not written twice", async () => {
    const server = await serverOn(spark.url);
    await server.fill("source", 10, "i");
    const write = "INSERT INTO t SELECT i FROM source PARTITIONED BY ALL";
    await server.sql(write, ON_SPARK);
    const { storage } = server.services;
    const staging = storage.store.staging();
    cpSync(
      storage.store.path(storage.table({ schema: "druid", name: "t" })?.segments[0]?.key ?? ""),
      join(new URL(staging.uri).pathname, "_temporary/0/task_202401010000_0001_m_000000/part-0.parquet"),
    );
    vi.spyOn(storage.store, "staging").mockReturnValueOnce(staging);
    expect(await server.sql(write, ON_SPARK)).toEqual([["t", 10]]);
  });

  test("a write that fails names its cause, and leaves no row and no file", async () => {
    const server = await serverOn(spark.url);
    await server.fill("source", 9000, "i");
    const files = () => readdirSync(join(server.dataDir, "segments"));
    const before = files();
    const write = "INSERT INTO t SELECT MILLIS_TO_TIMESTAMP(NULLIF(i, 8999)) AS __time FROM source PARTITIONED BY ALL";
    await expect(server.sql(write, ON_SPARK)).rejects.toThrow("A row's __time is NULL");
    await expect(server.sql("SELECT * FROM t")).rejects.toThrow("not found");
    expect(files()).toEqual(before);
  });

  test("workers read and write S3, and while it is away the error says so", async () => {
    const server = await serverOn(spark.url, { sharedDataDir: false }, { store: `s3://${minio.bucket}/tables` });
    await server.fill("source", 9000, "i, CAST(i AS VARCHAR) AS k");
    await server.sql(`INSERT INTO t ${events}`, ON_SPARK);
    const total = "SELECT COUNT(*), SUM(i), MAX(__time) FROM t";
    expect(await server.same(total)).toEqual([[9000, 40_504_500, "1970-01-03T00:00:08.999Z"]]);
    expect(await server.explain(`ANALYZE ${total}`, ON_SPARK)).toContain("Scan parquet  (9,000 rows)");
    const objects = await minio.keys("tables");
    expect(objects.filter((key) => key.includes("staging"))).toEqual([]);

    await minio.halt();
    await expect(server.sql(total, ON_SPARK)).rejects.toThrow("cannot reach the store");
    await expect(server.sql(`INSERT INTO t ${events}`, ON_SPARK)).rejects.toThrow("cannot reach the store");
    await minio.resume();
    expect((await server.same(total))[0][0]).toBe(9000);
    await vi.waitFor(async () => expect(await minio.keys("tables")).toEqual(objects), 30_000);
  });
}
