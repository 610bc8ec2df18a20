// Ways in which the engine itself goes wrong, and the printer steps around.
import { expect, onTestFinished, test, vi } from "vitest";
import { Session } from "../src/engines/duckdb/session.ts";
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

test("an error that only the rewritten query meets does not reach the user", async () => {
  const server = await testServer();
  await server.sql("REPLACE INTO t OVERWRITE ALL SELECT * FROM (VALUES (1), (0)) AS v(n) PARTITIONED BY ALL");
  const streamText = Session.prototype.streamText;
  // The fault is injected: the engine raises this only for rare shapes of plan.
  const failOnce = () =>
    vi.spyOn(Session.prototype, "streamText").mockImplementationOnce(function (this: Session) {
      return streamText.call(this, "SELECT (1 // 0)::VARCHAR");
    });
  onTestFinished(() => void vi.restoreAllMocks());
  failOnce();
  expect(await server.sql("SELECT SUM(n) FROM t")).toEqual([[1]]);
  failOnce();
  await expect(server.sql("SELECT SUM(n) FROM t", { optimize: false })).rejects.toThrow("Division by zero");
  await expect(server.sql("SELECT 1 / n FROM t")).rejects.toThrow("Division by zero");
});
