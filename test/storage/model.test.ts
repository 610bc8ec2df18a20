// Random writes, checked after each against a list of rows.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { filesOf } from "../../src/storage/table.ts";
import { testServer } from "../support/server.ts";

const HOUR = 3_600_000;

interface Row {
  hour: number;
  key: string | null;
  value: number | string;
  extra?: number;
}

const name = fc.constantFrom("a", "b");
const rows = fc.array(
  fc.record({ hour: fc.nat(71), key: fc.option(fc.nat(12).map((n) => `key${n}`)), value: fc.nat(99) }),
  { minLength: 1, maxLength: 12 },
);
const write = fc.record({
  name,
  rows,
  mode: fc.constantFrom("append", "append", "range", "range", "all"),
  from: fc.nat(71),
  hours: fc.integer({ min: 1, max: 40 }),
  partition: fc.constantFrom("ALL", "DAY", "DAY CLUSTERED BY k"),
  asText: fc.integer({ min: 0, max: 7 }).map((n) => n === 3),
  hasExtra: fc.integer({ min: 0, max: 5 }).map((n) => n === 3),
});
const step = fc.oneof(
  { weight: 14, arbitrary: write },
  { weight: 1, arbitrary: fc.record({ drop: name }) },
  { weight: 1, arbitrary: fc.constant("restart" as const) },
  { weight: 5, arbitrary: fc.constant("settle" as const) },
);

const timeAt = (hour: number) => `TIMESTAMP '${new Date(hour * HOUR).toISOString().slice(0, 19).replace("T", " ")}'`;
const sorted = (list: unknown[]) => list.map((row) => JSON.stringify(row)).sort();

test.each([1, 2])("tables hold what was written (seed %i)", async (seed) => {
  let server = await testServer();
  const model = new Map<string, { rows: Row[]; isText: boolean; hasExtra: boolean }>();

  async function apply(change: typeof write extends fc.Arbitrary<infer Write> ? Write : never) {
    const { name, mode, from, hours, asText, hasExtra } = change;
    const isInside = ({ hour }: Row) => mode === "all" || (mode === "range" && hour >= from && hour < from + hours);
    const arriving = change.rows.map(
      (row): Row => ({
        ...row,
        ...(mode === "range" && { hour: from + (row.hour % hours) }),
        ...(hasExtra && { extra: 7 }),
      }),
    );
    const values = arriving.map(
      ({ hour, key, value }) => `(${timeAt(hour)}, ${key && `'${key}'`}, ${asText ? `'${value}'` : value})`,
    );
    const head = {
      append: `INSERT INTO ${name}`,
      all: `REPLACE INTO ${name} OVERWRITE ALL`,
      range: `REPLACE INTO ${name} OVERWRITE WHERE __time >= ${timeAt(from)} AND __time < ${timeAt(from + hours)}`,
    }[mode];
    await server.sql(`${head} SELECT *${hasExtra ? ", 7 AS extra" : ""} FROM (VALUES ${values.join()}) AS t(__time, k, v)
      PARTITIONED BY ${mode === "range" ? "HOUR" : change.partition}`);
    const before = mode === "all" ? undefined : model.get(name);
    model.set(name, {
      rows: [...(before?.rows.filter((row) => !isInside(row)) ?? []), ...arriving],
      isText: asText || Boolean(before?.isText),
      hasExtra: hasExtra || Boolean(before?.hasExtra),
    });
  }

  async function check() {
    for (const [name, { rows, isText, hasExtra }] of model) {
      const items = `TIMESTAMP_TO_MILLIS(__time) / ${HOUR}, k, v, ${hasExtra ? "extra" : "NULL"}`;
      const expected = rows.map(({ hour, key, value, extra }) => [
        hour,
        key,
        isText ? `${value}` : value,
        extra ?? null,
      ]);
      expect(sorted(await server.sql(`SELECT ${items} FROM ${name}`))).toEqual(sorted(expected));
      const late = await server.sql(`SELECT COUNT(*) FROM ${name} WHERE __time >= ${timeAt(30)}`);
      expect(late).toEqual([[rows.filter(({ hour }) => hour >= 30).length]]);
    }
    const [left, right] = [model.get("a")?.rows, model.get("b")?.rows];
    if (!left || !right) return;
    const pairs = left.flatMap(({ key }) => right.filter((row) => key !== null && row.key === key));
    expect(await server.sql("SELECT COUNT(*), COUNT(DISTINCT a.k) FROM a JOIN b ON a.k = b.k")).toEqual([
      [pairs.length, new Set(pairs.map(({ key }) => key)).size],
    ]);
  }

  for (const next of fc.sample(step, { seed, numRuns: 40, unbiased: true })) {
    if (next === "settle") await server.settled();
    else if (next === "restart") {
      await server.close();
      server = await testServer({ dataDir: server.dataDir });
    } else if ("drop" in next) {
      await server.sql(`DROP TABLE IF EXISTS ${next.drop}`);
      model.delete(next.drop);
    } else await apply(next);
    await check();
  }
  await server.settled();
  const live = server.services.storage.tables("druid").flatMap(({ segments }) => segments.flatMap(filesOf));
  await expect.poll(() => readdirSync(join(server.dataDir, "segments")).sort()).toEqual(live.sort());
});
