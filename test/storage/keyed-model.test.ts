// Random upserts, updates and deletes, checked after each against a list of rows.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { filesOf } from "../../src/storage/table.ts";
import { mysqlText } from "../support/mysql-text.ts";
import { testServer } from "../support/server.ts";

interface Row {
  id: number;
  tag: string | null;
  n: number;
  extra?: number;
}

const rows = fc.array(fc.record({ id: fc.nat(150), tag: fc.option(fc.nat(6).map((n) => `t${n}`)), n: fc.nat(99) }), {
  minLength: 1,
  maxLength: 5,
});
const step = fc.oneof(
  { weight: 12, arbitrary: fc.record({ insert: rows }) },
  { weight: 4, arbitrary: fc.record({ update: fc.nat(22) }) },
  { weight: 4, arbitrary: fc.record({ remove: fc.nat(22) }) },
  { weight: 1, arbitrary: fc.constantFrom("restart" as const, "alter" as const) },
  { weight: 6, arbitrary: fc.constant("settle" as const) },
);

const kinds = {
  DUPLICATE: { columns: "tag STRING, n INT", merge: undefined },
  PRIMARY: { columns: "tag STRING, n INT", merge: (old: Row, row: Row) => ({ ...row, extra: old.extra }) },
  AGGREGATE: {
    columns: "tag STRING REPLACE_IF_NOT_NULL, n INT SUM",
    merge: (old: Row, row: Row) => ({ ...row, tag: row.tag ?? old.tag, n: old.n + row.n }),
  },
};

test.each(Object.entries(kinds))("a %s KEY table holds what was written", async (kind, { columns, merge }) => {
  let server = await testServer();
  const run = (sql: string) => mysqlText(server).lines(sql);
  let model: Row[] = [];
  let extra: number | undefined;

  async function insert(arriving: Row[]) {
    await run(
      `INSERT INTO t (id, tag, n) VALUES ${arriving.map(({ id, tag, n }) => `(${id}, ${tag && `'${tag}'`}, ${n})`)}`,
    );
    for (const row of arriving.map((each) => ({ ...each, extra }))) {
      const old = merge && model.find(({ id }) => id === row.id);
      model = [...model.filter((each) => each !== old), old ? merge(old, row) : row];
    }
  }

  await run(`CREATE TABLE t (id INT, ${columns}) ${kind} KEY (id)`);
  await insert(Array.from({ length: 120 }, (_, id) => ({ id, tag: `u${id}`, n: id })));
  for (const [index, next] of fc.sample(step, { seed: kind.length, numRuns: 60, unbiased: true }).entries()) {
    if (next === "settle") await server.settled();
    else if (next === "restart") {
      await server.close();
      server = await testServer({ dataDir: server.dataDir });
    } else if (next === "alter") {
      if (extra !== undefined) await run("ALTER TABLE t DROP COLUMN extra");
      await run(`ALTER TABLE t ADD COLUMN extra INT ${kind === "AGGREGATE" ? "MAX" : ""} DEFAULT "${index}"`);
      extra = index;
      for (const row of model) row.extra = extra;
    } else if ("insert" in next) await insert(next.insert);
    else if ("update" in next) {
      await run(`UPDATE t SET n = n + 1, tag = 'changed' WHERE id % 23 = ${next.update}`);
      model = model.map((row) => (row.id % 23 === next.update ? { ...row, n: row.n + 1, tag: "changed" } : row));
    } else {
      await run(`DELETE FROM t WHERE n % 23 = ${next.remove}`);
      model = model.filter(({ n }) => n % 23 !== next.remove);
    }
    const expected = model.map(({ id, tag, n, extra }) => [id, tag ?? "NULL", n, extra].filter((v) => v !== undefined));
    expect((await run("SELECT * FROM t")).sort()).toEqual(expected.map((row) => row.join(" | ")).sort());
    // These lean on codes, and on what is known to be unique.
    for (const column of ["id", "tag"] as const) {
      const groups = await run(`SELECT ${column} FROM t GROUP BY ${column}`);
      expect(groups).toHaveLength(new Set(model.map((row) => row[column])).size);
    }
  }
  await server.settled();
  const live = server.services.storage.tables("druid").flatMap(({ segments }) => segments.flatMap(filesOf));
  await expect.poll(() => readdirSync(join(server.dataDir, "segments")).sort()).toEqual(live.sort());
});
