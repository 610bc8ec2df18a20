// Ways in which the engine itself goes wrong, and the printer steps around.
import { expect, test } from "vitest";
import { testServer } from "./support/server.ts";

test("a LIMIT over a self-join of a large CTE ends", async () => {
  const server = await testServer();
  const digits = "(VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9))";
  const places = ["a", "b", "c", "d", "e", "f"];
  await server.sql(`REPLACE INTO t OVERWRITE ALL
    SELECT ${places.map((place, power) => `${place}.n * ${10 ** power}`).join(" + ")} AS id
    FROM ${places.map((place) => `${digits} AS ${place}(n)`).join(", ")} PARTITIONED BY ALL`);
  const pairs = `WITH g AS (SELECT id / 4 AS k, MOD(id, 2) AS side, SUM(id) AS total FROM t GROUP BY 1, 2)`;
  const join = "FROM g x JOIN g y ON x.k = y.k AND x.total > y.total";
  for (const optimize of [true, false]) {
    const context = { optimize, timeout: 20_000 };
    expect(await server.sql(`${pairs} SELECT x.side, y.side ${join} LIMIT 2`, context)).toEqual([
      [1, 0],
      [1, 0],
    ]);
    expect(await server.sql(`${pairs} SELECT EXISTS (SELECT 1 ${join})`, context)).toEqual([[true]]);
  }
});
