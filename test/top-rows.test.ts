import { expect, test } from "vitest";
import { numbers } from "./support/numbers.ts";
import { testServer } from "./support/server.ts";

test("the first rows of an outer join are never padded rows that do have a partner", async () => {
  const { sql, settled } = await testServer();
  await sql(`INSERT INTO whole SELECT n FROM ${numbers(6)} WHERE n < 500000 PARTITIONED BY ALL CLUSTERED BY n`);
  await sql("INSERT INTO most SELECT n FROM whole WHERE n < 400000 PARTITIONED BY ALL CLUSTERED BY n");
  await settled();
  for (const kind of ["LEFT", "FULL"]) {
    const rows = await sql(`SELECT b.n, a.n FROM most a ${kind} JOIN whole b ON a.n = b.n ORDER BY 1 LIMIT 2`);
    expect(rows.flat(), kind).toEqual([0, 0, 1, 1]);
  }
});
