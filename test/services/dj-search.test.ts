import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { link, metric, metricsServer, shopModel, source, TABLES } from "../metrics/support.ts";
import { sendTo, startOpenSearch } from "../support/opensearch.ts";

test("a metric stands on a search index, and its pre-aggregation is used only within its age", async () => {
  const cluster = await startOpenSearch();
  onTestFinished(() => cluster.stop());
  const index = (...documents: object[]) =>
    sendTo(cluster.url)(
      "POST",
      "clicks/_bulk?refresh=true",
      documents.flatMap((each) => [{ index: {} }, each]),
    );
  await index({ shop: 1, seconds: 5 }, { shop: 3, seconds: 7 }, { shop: 3, seconds: 1 });
  const { run, push, rows, answer, build, sql, send } = await metricsServer({ searchUrl: cluster.url });
  await run(TABLES);
  await push([
    ...shopModel(),
    source("clicks", [link("clicks.shop", "shop")], { schema: "search" }),
    metric("time", "SELECT SUM(seconds) FROM m.clicks"),
  ]);
  expect(await rows("time revenue", "country.name", { filters: ["m.shop.id < 9"] })).toEqual([
    ["Chile", 5, 60],
    ["Peru", 8, 40],
  ]);
  expect(await sql("SELECT m.time FROM metrics WHERE m.shop.name = 'c'")).toEqual([[8]]);

  await expect(build("times", "time", "shop.id")).rejects.toThrow("max_age_seconds");
  await build("times", "time", "shop.id", { max_age_seconds: 3600 });
  await index({ shop: 1, seconds: 100 });
  expect(await answer("time")).toMatchObject({ rows: [[13]], preaggs: [{ used: true }] });

  await run("CREATE TABLE kept AS SELECT shop, SUM(seconds) AS total FROM search.clicks GROUP BY 1");
  const table = { schema: "druid", table: "kept", valid_through_ts: 1 };
  const request = {
    name: "brief",
    metrics: ["m.time"],
    dimensions: ["m.clicks.shop"],
    measure_columns: { "m.time": "total" },
  };
  await send("/preaggs/register", { ...request, table, max_age_seconds: 0.01 });
  await sleep(20);
  expect((await answer("time", "shop.id")).preaggs[0].verdict).toContain("past its declared age");
});
