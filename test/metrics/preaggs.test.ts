import { expect, test } from "vitest";
import { reposAt } from "../repos/support.ts";
import { link, metric, metricsServer, named, shopModel, shopServer, source, transform } from "./support.ts";

type Shops = Awaited<ReturnType<typeof shopServer>>;

/** The first pre-aggregation's verdict, once the rows are seen to be those of the source itself. */
async function verdictOf({ answer }: Shops, metrics: string, dimensions = "", filters: string[] = []) {
  const [fast, plain] = [
    await answer(metrics, dimensions, { filters }),
    await answer(metrics, dimensions, { filters, use_materialized: false }),
  ];
  expect(fast.rows).toEqual(plain.rows);
  const [{ used, verdict }] = fast.preaggs;
  expect(fast.sql.includes(" p\n") || fast.sql.includes(" p)")).toBe(used);
  return used ? "used" : verdict;
}

test("averages, ratios and distinct counts roll up", async () => {
  const server = await shopServer([...shopModel(), metric("per_buyer", "SELECT m.revenue / m.buyers")]);
  await server.build("wide", "mean buyers orders", "shop.id day.id.month");
  expect(await verdictOf(server, "mean buyers revenue per_buyer")).toBe("used");
  expect(await verdictOf(server, "orders buyers", "", ["m.shop.id > 99"])).toBe("used");
  expect(await verdictOf(server, "mean buyers", "country.name day.id.year")).toBe("used");
  expect(await verdictOf(server, "mean", "day.id.week")).toBe("it lacks 'm.day.id.week'");
  expect(await verdictOf(server, "mean", "", ["m.day.week = 1"])).toBe("it lacks 'm.day.week'");
  expect(await verdictOf(server, "most")).toBe("it lacks the measure MAX(m.sales.amount)");
});

test("a median is served only at its own grain, and the narrowest wins", async () => {
  const server = await shopServer();
  await server.build("by_both", "middle revenue", "shop.name day.week");
  expect(await verdictOf(server, "middle", "day.week shop.name", ["m.day.week < 6"])).toBe("used");
  expect(await verdictOf(server, "middle", "shop.name")).toContain("cannot be rolled up");
  await server.build("by_week", "revenue", "day.week");
  expect((await server.answer("revenue")).preaggs.map(({ used }) => used)).toEqual([false, true]);
});

test("one whose own joins lost or repeated rows serves only requests that make those joins", async () => {
  const server = await shopServer(shopModel({ join_type: "inner" }));
  await server.build("named", "revenue", "shop.name day.week");
  expect(await verdictOf(server, "revenue", "shop.name")).toBe("used");
  expect(await verdictOf(server, "revenue", "day.week")).toContain("has dropped rows");
  await server.run(
    "INSERT INTO visits VALUES (1, NULL); CREATE TABLE kept AS SELECT * FROM sales WHERE shop < 9; TRUNCATE TABLE sales; INSERT INTO sales SELECT * FROM kept",
  );
  expect(await verdictOf(server, "revenue", "day.week")).toBe("used");
  await server.run("INSERT INTO shops VALUES (1, 'twin', 1, NULL)");
  expect(await verdictOf(server, "revenue", "day.week")).toContain("multiplies rows");
});

test("a built one follows its data and its definitions, and outlasts a restart", async () => {
  const server = await shopServer();
  await server.build("total", "revenue", "shop.name");
  await server.lines("INSERT INTO sales (shop, amount) VALUES (1, 1000)");
  expect(await server.rows("revenue")).toEqual([[1210]]);
  const others = shopModel().filter(({ name }) => name !== "revenue");
  await server.push([...others, metric("revenue", "SELECT SUM(amount * 2) FROM m.sales")]);
  await server.close();

  const again = await metricsServer({ dataDir: server.dataDir });
  await again.run("");
  expect(await again.answer("revenue")).toMatchObject({ rows: [[2420]], preaggs: [{ used: true }] });
  const { warnings } = await again.deploy(others.filter(({ name }) => name !== "per_view"));
  expect(warnings[0].message).toContain("This pre-aggregation is removed");
  expect(await again.lines("SHOW TABLES FROM preaggs")).toEqual([]);
});

const ROLLED = "CREATE TABLE rolled AS SELECT shop AS place, buyer, SUM(amount) AS total FROM sales GROUP BY 1, 2";
const declared = {
  name: "rolled",
  catalog: "any",
  schema: "druid",
  table: "rolled",
  metrics: { "m.revenue": "total", "m.buyers": "buyer" },
  dimensions: { "m.shop.id": "place" },
  valid_through_ts: 1,
};

test("a declared one is stale once an input changes, until its owner says otherwise", async () => {
  const server = await shopServer();
  await server.run(ROLLED);
  await server.push(shopModel(), [{ ...declared, valid_through_ts: null }]);
  expect(await verdictOf(server, "revenue")).toBe("it has no availability record");
  await server.push(shopModel(), [declared]);
  expect(await verdictOf(server, "revenue buyers", "country.name")).toBe("used");
  await server.run("INSERT INTO sales (shop, amount) VALUES (1, 1)");
  await server.push(shopModel(), [declared]);
  expect(await verdictOf(server, "revenue")).toBe("it is stale: 'druid.sales' has changed");
  await server.run(`DROP TABLE rolled; ${ROLLED}`);
  await server.send("/preaggs/m.rolled/availability/", {});
  expect(await verdictOf(server, "revenue")).toBe("used");
  await server.push(shopModel({ default_value: 0 }), [declared]);
  expect(await verdictOf(server, "revenue")).toBe("it is stale: a definition under it has changed");
  expect(await server.errorsOf(shopModel(), [{ ...declared, metrics: { "m.mean": "total" } }])).toEqual([
    expect.stringContaining("is not one measure"),
  ]);
  expect(await server.errorsOf(shopModel(), [{ ...declared, metrics: { "m.revenue": "totl" } }])).toEqual([
    expect.stringContaining("Did you mean 'total'?"),
  ]);
});

test("one is registered, or planned and then made available", async () => {
  const server = await shopServer();
  const request = { metrics: named("mean"), dimensions: named("day.week") };
  const {
    preaggs: [planned],
  } = await server.send("/preaggs/plan", request);
  expect(planned.status).toBe("pending");
  await server.run(`CREATE TABLE mine AS ${planned.sql}; ${ROLLED}`);
  await server.send(`/preaggs/${planned.id}/availability/`, { schema_: "druid", table: "mine", valid_through_ts: 1 });
  expect(await verdictOf(server, "mean")).toBe("used");
  expect((await fetch(`${server.url}/preaggs/${planned.id}`, { method: "DELETE" })).status).toBe(200);

  await server.send("/preaggs/register", {
    metrics: named("revenue"),
    dimensions: named("shop.id"),
    table: { schema: "druid", table: "rolled", valid_through_ts: 1 },
    measure_columns: { "m.revenue": "total" },
    dimension_columns: { "m.shop.id": "place" },
  });
  expect(await verdictOf(server, "revenue", "shop.name")).toBe("used");
  expect(await server.get("/preaggs/?node_name=m.sales")).toMatchObject({ total: 1, items: [{ status: "active" }] });
});

test("none can stand on the clock", async () => {
  const aged = [
    transform("aged", "SELECT CAST(NOW() AS DATE) - sold AS age FROM m.sales"),
    metric("age", "SELECT MAX(age) - MIN(age) FROM m.aged"),
  ];
  const { build, rows } = await shopServer([...shopModel(), ...aged]);
  expect(await rows("age")).toEqual([[35]]);
  await expect(build("ages", "age", "")).rejects.toThrow("Nothing would tell when this pre-aggregation is stale");
});

test("one that holds a range of time serves only requests within it", async () => {
  const server = await shopServer();
  await server.run(
    "CREATE TABLE january AS SELECT sold, SUM(amount) AS total FROM sales WHERE sold < '2024-02-01' GROUP BY 1",
  );
  await server.push(shopModel(), [
    { ...declared, table: "january", metrics: { "m.revenue": "total" }, dimensions: { "m.day.id": "sold" } },
  ]);
  await server.send("/preaggs/m.rolled/availability/", {
    min_temporal_partition: [20240101],
    max_temporal_partition: [20240131],
  });
  for (const test of [
    "m.day.id < '2024-02-01'",
    "'2024-01-09' >= m.sales.sold",
    "m.day.id IN ('2024-01-09', '2023-01-01')",
  ])
    expect(await verdictOf(server, "revenue", "", [test])).toBe("used");
  for (const test of [
    "TRUE",
    "m.day.id > '2024-01-02'",
    "m.day.id.year = '2024-01-01'",
    "m.day.id IN ('2024-01-09', '2024-02-05')",
  ])
    expect(await verdictOf(server, "revenue", "", [test])).toContain("the request reads more");
});

test("a metric stands on repo files through a view, and follows their commits", async () => {
  const { url, run, push, build, answer, rows } = await shopServer();
  const repos = reposAt(url);
  await repos.create("tips");
  await repos.put("tips@master", { "/a.csv": "shop,tip\n1,2\n3,4\n" });
  await run("CREATE MATERIALIZED VIEW tips AS SELECT * FROM TABLE(REPO_FILES('tips@master:/*.csv'))");
  await push([
    ...shopModel(),
    source("tips", [link("tips.shop", "shop")]),
    metric("tipped", "SELECT SUM(tip) FROM m.tips"),
  ]);
  await build("tipped", "tipped", "country.name");
  await repos.put("tips@master", { "/b.csv": "shop,tip\n2,10\n" });
  expect(await rows("tipped")).toEqual([[16]]);
  await run("");
  expect(await answer("tipped")).toMatchObject({ rows: [[16]], preaggs: [{ used: true }] });
});

test("a time after a day's start may be on that day, and so outside a range", async () => {
  const server = await metricsServer();
  await server.run(`CREATE TABLE calls (made DATETIME);
    INSERT INTO calls VALUES ('2023-12-31 10:00:00'), ('2024-01-02 10:00:00');
    CREATE TABLE recent AS SELECT made, COUNT(*) AS total FROM calls WHERE made >= '2024-01-01' GROUP BY 1`);
  await server.push(
    [source("calls"), metric("count", "SELECT COUNT(*) FROM m.calls")],
    [{ ...declared, table: "recent", metrics: { "m.count": "total" }, dimensions: { "m.calls.made": "made" } }],
  );
  await server.send("/preaggs/m.rolled/availability/", { min_temporal_partition: [20240101] });
  expect(await verdictOf(server, "count", "", ["m.calls.made > '2023-12-31'"])).toContain("the request reads more");
  for (const test of ["m.calls.made > '2024-01-01'", "m.calls.made.day > '2023-12-31'"])
    expect(await verdictOf(server, "count", "", [test])).toBe("used");
});

test("one with a distinct count of multi-value text has counted rows twice, and is not used", async () => {
  const server = await metricsServer();
  await server.sql(
    "REPLACE INTO posts OVERWRITE ALL SELECT ARRAY_TO_MV(ARRAY['p', 'q']) AS tags, 5 AS likes PARTITIONED BY ALL",
  );
  await server.push([
    source("posts"),
    metric("likes", "SELECT SUM(likes) FROM m.posts"),
    metric("tags", "SELECT COUNT(DISTINCT tags) FROM m.posts"),
  ]);
  await server.build("both", "likes tags", "");
  expect(await verdictOf(server, "likes")).toBe("it counts a row once for each value of 'm.posts.tags'");
});
