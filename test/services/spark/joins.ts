import { expect, test } from "vitest";
import { monitorOf } from "../../support/stock-spark.ts";
import { ON_SPARK, type Spark, serverOn } from "./support.ts";

const pairs = (hint = "", orders = "orders") =>
  `SELECT COUNT(*), SUM(LEAST(o.amount, c.credit)) FROM ${orders} o JOIN ${hint} customers c ON o.customer = c.id`;

export function joins(spark: Spark) {
  const monitor = monitorOf(spark.ui);

  test("statistics pick the algorithm that Spark runs, and settings and hints override them", async () => {
    const server = await serverOn(spark.url, { broadcastSize: "10KB", maxBroadcastSize: "100KB" });
    await server.fill("orders", 10_000, "i % 2000 AS customer, i AS amount");
    await server.fill("customers", 2000, "i AS id, i AS credit");
    const ran = async (sql: string, context = {}) => {
      const lines = await server.mysql(`EXPLAIN ANALYZE ${sql}`, { ...ON_SPARK, ...context });
      return lines
        .join("\n")
        .match(/(BroadcastHash|SortMerge)Join|(broadcast of the \w+ side|sort-merge): .*?(?= {2})/g);
    };
    const few = " WHERE c.credit < 100";
    expect(await ran(pairs())).toEqual(["sort-merge: a broadcast would copy ~46.9 KB", "SortMergeJoin"]);
    expect((await ran(pairs() + few))?.[1]).toBe("BroadcastHashJoin");
    expect((await ran(pairs(), { sqlJoinAlgorithm: "broadcast" }))?.[1]).toBe("BroadcastHashJoin");
    expect((await ran(pairs() + few, { sqlJoinAlgorithm: "sortMerge" }))?.[1]).toBe("SortMergeJoin");
    expect((await ran(pairs("[shuffle]") + few, { sqlJoinAlgorithm: "broadcast" }))?.[1]).toBe("SortMergeJoin");
    expect(await ran("SELECT SUM(credit * amount) FROM customers JOIN [broadcast] orders ON customer = id")).toEqual([
      "sort-merge: the hint asks for a broadcast, but ~234 KB would not fit",
      "SortMergeJoin",
    ]);
  });

  test("a broadcast that statistics misjudge becomes a shuffle", async () => {
    const server = await serverOn(spark.url, { maxBroadcastSize: "2MB" });
    await server.fill("wide", 20_000, "i AS id, CONCAT(i, REPEAT('x', 5000)) AS note");
    await server.fill("facts", 60_000, "i AS id, CAST(i AS VARCHAR) AS tag");
    const query = "SELECT COUNT(*) FROM facts f JOIN wide w ON f.id = w.id AND w.note > f.tag";
    const explanation = await server.explain(`ANALYZE ${query}`, ON_SPARK);
    expect(explanation).toContain("broadcast of the right side");
    expect(explanation).toContain("SortMergeJoin  (20,000 rows)");
  });

  test("a join to all earlier rows becomes a running total, which leaves out ties", async () => {
    const server = await serverOn(spark.url);
    await server.fill("t", 60, "i % 3 AS k, i DIV 6 AS n, CAST(FROM_UNIXTIME(i DIV 6) AS DATETIME) AS moment, i");
    for (const before of ["e.moment < c.moment", "e.moment > c.moment", "e.n < c.n"]) {
      const query = `SELECT c.i, COUNT(*), MAX(e.i) FROM t c JOIN t e ON c.k = e.k AND ${before} GROUP BY 1 ORDER BY 1`;
      expect(await server.explain(query, { ...ON_SPARK, optimize: "force" })).toContain("running-aggregate");
      await server.same(query, { optimize: "force" });
    }
  });

  test("the rows of a hot key are not shuffled, and maxNumTasks bounds each stage", async () => {
    const server = await serverOn(spark.url, { broadcastSize: "1MB" });
    await server.fill("orders", 1_500_000, "IF(i % 5 > 0, 7, i DIV 5 % 100000) AS customer, i AS amount");
    await server.fill("customers", 100_000, "i AS id, i * 9 AS credit");
    const context = { skew_join_mcv_min_input_rows: 1_000_000 };
    const split = await monitor.during(() => server.same(pairs(), context));
    const whole = await monitor.during(() => server.same(pairs(), { enable_stats_to_optimize_skew_join: false }));
    expect(whole.shuffled).toBeGreaterThan(1_600_000);
    expect(whole.busiest).toBeGreaterThan(1_200_000);
    expect(split.shuffled).toBeLessThan(400_100);
    expect(split.busiest).toBeLessThan(whole.busiest / 3);

    const explanation = await server.explain(`ANALYZE ${pairs()}`, { ...ON_SPARK, ...context });
    expect(explanation).toContain("hot values, from statistics: 7");
    expect(explanation).toContain("BroadcastHashJoin  (1,200,003 rows)");

    const bounded = await monitor.during(() => server.same(pairs(), { ...context, maxNumTasks: 2 }));
    expect([split.mostTasks > 1, bounded.mostTasks]).toEqual([true, 1]);
  });
}
