import { expect, test } from "vitest";
import { factsOf, statisticsOf } from "../src/storage/statistics/merge.ts";
import { serverWithFiles } from "./fixtures/extern.ts";

test("unsorted rows make one segment for each partition, with sound statistics", async () => {
  const { sql, from, parquet, services } = await serverWithFiles();
  const file = await parquet(`
    SELECT make_timestamp(i % 120 * 86400_000_000 + i // 240 * 1000) AS __time, make_timestamp(i // 120 % 3) AS coarse
    FROM range(600_000) AS rows(i)`);
  await sql(`INSERT INTO t SELECT * FROM ${from(file, { type: "parquet" })} PARTITIONED BY DAY`);
  const [table] = services.storage.tables("druid");
  if (!table) throw new Error("The table is missing");
  expect(table.segments.map(({ rows }) => rows)).toEqual(Array(120).fill(5000));
  const [time, coarse] = table.columns.map((column) => statisticsOf(table, column).distinct);
  expect(Math.abs(Number(time) / 300_000 - 1)).toBeLessThan(0.2);
  expect(coarse).toBe(3);
  const facts = table.segments.flatMap((segment) => table.columns.map((column) => factsOf([segment], column)));
  expect(facts.filter(({ unique, neverNull }) => unique || !neverNull)).toEqual([]);
});
