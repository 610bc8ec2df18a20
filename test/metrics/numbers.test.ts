import { expect, test } from "vitest";
import { dimension, link, metric, shopModel, shopServer, source, transform } from "./support.ts";

/** Rows on one line, as in "a 30 | null 110". */
async function shops(...model: Parameters<typeof shopServer>) {
  const server = await shopServer(...model);
  const text = async (...request: Parameters<typeof server.rows>) =>
    (await server.rows(...request)).map((row) => row.map(String).join(" ")).join(" | ");
  return { ...server, text };
}
const where = (...filters: string[]) => ({ filters });

test("facts are aggregated apart, and share one NULL group", async () => {
  const { text } = await shops();
  expect(await text("revenue views per_view", "shop.name")).toBe(
    "a 30 2 15 | b 30 null null | c 40 null null | idle null 1 null | null 110 1 110",
  );
  expect(await text("revenue views per_view")).toBe("210 4 52.5");
  expect(await text("revenue views", "shop.name", where("m.country.name = 'Peru'"))).toBe("c 40 null | idle null 1");
  expect(await text("orders revenue views", "", where("m.shop.name = 'none'"))).toBe("0 null 0");
});

test("a key is read from the foreign key, even under an inner link", async () => {
  const { answer, text } = await shops(shopModel({ join_type: "inner" }));
  expect(await text("revenue", "shop.id")).toBe("1 30 | 2 30 | 3 40 | 9 50 | null 60");
  expect((await answer("revenue", "country.id")).sources).toMatchObject([{ joins: 1 }]);
  expect(await text("revenue", "country.name")).toBe("Chile 60 | Peru 40");
});

test("a companion's inner join changes no other metric", async () => {
  const chilean = metric("chilean", "SELECT SUM(IF(m.country.name = 'Chile', amount, 0)) FROM m.sales");
  const { text } = await shops([...shopModel({ join_type: "inner" }), chilean]);
  expect(await text("revenue chilean")).toBe("210 60");
});

test("a right join brings its rows, and they count for nothing", async () => {
  const { text } = await shops(shopModel({ join_type: "right" }));
  expect(await text("orders revenue", "shop.name")).toBe("a 2 30 | b 1 30 | c 1 40 | idle 0 null");
});

test("filters and groups see the same default value", async () => {
  const { text } = await shops(shopModel({ default_value: "unknown" }));
  expect(await text("revenue", "shop.name", where("m.shop.name > 'b'"))).toBe("c 40 | unknown 110");
  expect(await text("revenue", "shop.parent")).toBe("1 70 | null 140");
});

test("roles must match, and name the columns", async () => {
  const roles = ["origin", "target"].map((role) => link(`sales.${role}`, "country", { role }));
  const { answer, text } = await shops(shopModel({ role: "at" }, roles));
  const both = "country.name[origin] country.name[target]";
  expect(await text("revenue", both, where("m.country.name[at] = 'Chile'"))).toBe(
    "Chile Chile 20 | Chile Peru 10 | Peru Peru 30",
  );
  expect((await answer("revenue", both)).columns.map(({ name }) => name)).toEqual([
    "name_origin",
    "name_target",
    "revenue",
  ]);
  expect(await text("orders", "shop.name")).toBe("a 2 | b 1 | c 1 | null 2");
  await expect(text("revenue", "country.name")).rejects.toThrow("'m.country.name' is ambiguous");
  await expect(text("revenue", "country.name[orign]")).rejects.toThrow("Did you mean 'm.country.name[origin]'?");
  await expect(text("revenue", "country.nam")).rejects.toThrow("'m.country' has no column 'nam'. Did you mean 'name'?");
  await expect(text("revenue", "contry.name")).rejects.toThrow("Did you mean 'm.country'?");
});

test("a dimension can link to itself", async () => {
  const nodes = shopModel({ role: "at" }).filter(({ name }) => name !== "shop");
  const { text } = await shops([...nodes, dimension("shop", "shops", [link("shop.parent", "shop", { role: "up" })])]);
  expect(await text("revenue", "shop.name[at] shop.name[at->up]", where("m.shop.id[at->up] = 1"))).toBe(
    "b a 30 | c a 40",
  );
});

test("a reference link comes before a join link", async () => {
  const { text } = await shops(
    shopModel({}, [{ type: "reference", node_column: "shop_name", dimension: "m.shop.name" }]),
  );
  expect(await text("orders", "shop.name")).toBe("A 2 | B 1 | C 1 | null 2");
});

test("a date is asked for by a grain", async () => {
  const { text } = await shops();
  expect(await text("revenue", "day.id.month")).toBe("2024-01-01 100 | 2024-02-01 110");
  expect(await text("revenue", "sales.sold.week", where("m.sales.sold.month = '2024-01-01'"))).toBe(
    "2024-01-01 30 | 2024-01-08 70",
  );
  await expect(text("revenue", "shop.name.year")).rejects.toThrow("is VARCHAR, so it has no year");
  await expect(text("revenue", "day.id.mnth")).rejects.toThrow("Did you mean 'month'?");
});

test("filters on metrics, order and limit", async () => {
  const { text } = await shops();
  const request = { filters: ["m.orders < 2 AND m.shop.name <> 'a'"], orderby: ["m.revenue desc"], limit: 1 };
  expect(await text("revenue", "shop.name", request)).toBe("c 40");
  expect(await text("revenue", "shop.name", where("m.views > 1 OR m.shop.name = 'b'"))).toBe("a 30 | b 30");
  await expect(text("revenue", "", { orderby: ["m.orders"] })).rejects.toMatchObject({
    errors: [{ code: "INVALID_ORDER_BY" }],
  });
  await expect(text("revenue", "", where("amount > 1"))).rejects.toThrow("'amount' is not an attribute");
  await expect(text("revenue", "", where("1 = 1) OR (1 = 1"))).rejects.toThrow("Expected the end");
});

test("a window sees its own periods, whatever stands beside it", async () => {
  const { text } = await shops([
    ...shopModel(),
    metric("growth", "SELECT m.revenue - LAG(m.revenue) OVER (ORDER BY m.day.week)"),
    metric("running", "SELECT SUM(SUM(amount)) OVER (ORDER BY m.day.week) FROM m.sales"),
    metric("share", "SELECT m.revenue / SUM(m.revenue) OVER ()"),
    metric("twice", "SELECT 2 * m.growth"),
  ]);
  expect(await text("growth running twice")).toBe("1 null 30 null | 2 40 100 80 | 6 40 210 80");
  // Week 3 has only visits.
  expect(await text("growth views")).toBe("1 null 1 | 2 40 null | 3 null 3 | 6 40 null");
  expect(await text("growth", "day.id", where("m.day.week < 3"))).toBe(
    "2024-01-01 1 null | 2024-01-02 1 null | 2024-01-09 2 40",
  );
  expect(await text("growth", "country.name")).toBe("Chile 1 null | Chile 2 0 | Peru 2 null | null 6 null");
  expect(await text("share", "country.name", where("m.country.id > 0"))).toBe("Chile 0.6 | Peru 0.4");
});

test("a path that multiplies rows is refused, unless the measure does not mind", async () => {
  const { text, run, push } = await shops();
  await run("INSERT INTO shops VALUES (4, 'unused twin', 1, NULL)");
  expect(await text("revenue", "country.name")).toBe("Chile 60 | Peru 40 | null 110");
  await run("INSERT INTO sales (shop, amount) VALUES (4, 5)");
  await expect(text("revenue", "country.name")).rejects.toThrow(
    "the link from 'm.sales' to 'm.shop' multiplies rows: shop = 4 matches 2 rows",
  );
  expect(await text("most buyers", "country.name")).toBe("Chile 30 1 | Peru 40 1 | null 60 1");
  await push(shopModel({ join_cardinality: "one_to_many" }));
  await expect(text("mean", "shop.name")).rejects.toThrow("it is declared one_to_many");
});

test("a filter can be served by a link upstream, where it removes rows", async () => {
  const { text, get } = await shops([
    ...shopModel(),
    transform("big", "SELECT m.sales.amount * 2 AS doubled FROM m.sales WHERE amount > 10 -- a remark"),
    transform("padded", "SELECT s.amount FROM m.days d LEFT JOIN m.sales s ON s.sold = d.id"),
    metric("big_total", "SELECT SUM(doubled) FROM m.big"),
    metric("padded_rows", "SELECT COUNT(*) FROM m.padded"),
  ]);
  const chilean = where("m.country.name = 'Chile'");
  expect(await text("big_total revenue", "", chilean)).toBe("100 60");
  await expect(text("big_total", "country.name")).rejects.toThrow("unreachable");
  await expect(text("padded_rows", "", chilean)).rejects.toThrow("unreachable");
  expect(await get("/metrics/common/dimensions/?metric=m.big_total")).toContainEqual(
    expect.objectContaining({ name: "m.country.name", filter_only: true }),
  );
});

test("a source can be a view or a lookup", async () => {
  const { text, run, push, post } = await shops();
  await run("CREATE VIEW dear AS SELECT shop_name, amount FROM sales WHERE amount BETWEEN 20 AND 30");
  await post("/druid/coordinator/v1/lookups/config/__default/towns", {
    version: "1",
    lookupExtractorFactory: { type: "map", map: { A: "Arica" } },
  });
  await push([
    source("dear", [link("dear.shop_name", "town")]),
    source("towns", [], { schema: "lookup" }),
    { ...dimension("town", "towns"), query: "SELECT k AS id, v AS name FROM m.towns" },
    metric("total", "SELECT SUM(amount) FROM m.dear"),
  ]);
  expect(await text("total", "town.name")).toBe("Arica 20 | null 30");
});

test("a star means a source's declared columns, in their order", async () => {
  const { text, run, push } = await shops();
  await run(`CREATE TABLE a (x INT, y INT); INSERT INTO a VALUES (1, 100);
    CREATE TABLE b (y INT, x INT, z INT); INSERT INTO b VALUES (200, 2, 1), (200, 2, 2)`);
  const columns = [{ name: "x" }, { name: "y" }];
  await push([
    ...["a", "b"].map((name) => source(name, [], { columns })),
    transform("stacked", "SELECT * FROM m.a UNION ALL SELECT DISTINCT own.* FROM m.b own"),
    metric("total", "SELECT SUM(x) FROM m.stacked"),
  ]);
  expect(await text("total")).toBe("3");
});

test("a key is not read from a foreign key that only converts to it", async () => {
  const { text, run, push } = await shops();
  await run("CREATE TABLE tips (shop STRING, tip INT); INSERT INTO tips VALUES ('01', 1), ('1', 2)");
  await push([
    ...shopModel(),
    source("tips", [link("tips.shop", "shop")]),
    metric("tip", "SELECT SUM(tip) FROM m.tips"),
  ]);
  expect(await text("tip revenue", "shop.id", where("m.shop.id < 2"))).toBe("1 3 30");
});

test("a default value stands only in a type that can hold it", async () => {
  const nodes = (default_value: unknown) => [
    ...shopModel({ default_value }).filter(({ name }) => name !== "shop"),
    { ...dimension("shop", "shops"), query: "SELECT id, parent, country = 1 AS chilean FROM m.shops" },
  ];
  const { text, push } = await shops(nodes(false));
  expect(await text("revenue", "shop.chilean")).toBe("false 150 | true 60");
  await push(nodes(0.5));
  expect(await text("revenue", "shop.parent")).toBe("1 70 | null 140");
});

test("a filter goes upstream neither through a window nor past an ambiguous name", async () => {
  const roles = ["origin", "target"].map((role) => link(`trips.${role}`, "country", { role }));
  const { text } = await shops([
    ...shopModel(),
    transform("ranked", "SELECT ROW_NUMBER() OVER (PARTITION BY buyer ORDER BY sold) AS nth FROM m.sales"),
    transform("trips", "SELECT origin, target FROM m.sales", roles),
    transform("later", "SELECT 1 AS one FROM m.trips"),
    metric("firsts", "SELECT COUNT_IF(nth = 1) FROM m.ranked"),
    metric("trip_count", "SELECT COUNT(*) FROM m.trips"),
    metric("later_count", "SELECT COUNT(*) FROM m.later"),
  ]);
  await expect(text("firsts", "", where("m.shop.name = 'b'"))).rejects.toThrow("unreachable");
  for (const name of ["trip_count", "later_count"])
    await expect(text(name, "", where("m.country.name = 'Peru'"))).rejects.toThrow("is ambiguous");
  expect(await text("later_count", "", where("m.country.name[origin] = 'Peru'"))).toBe("2");
});

test.each(["right", "full"])("a filter upstream makes up no rows over a %s join", async (join_type) => {
  const { text } = await shops([
    ...shopModel({ join_type }),
    transform("amounts", "SELECT amount FROM m.sales"),
    metric("counted", "SELECT COUNT(*) FROM m.amounts"),
  ]);
  expect(await text("counted orders", "", where("m.country.name = 'Peru'"))).toBe("1 1");
});

test("a column's name may have brackets and spaces", async () => {
  const { get, run, push, text } = await shops();
  await run(
    "CREATE TABLE loads (id INT, `mass [kg]` INT, `at [utc]` DATE); INSERT INTO loads VALUES (1, 5, '2024-01-09')",
  );
  await push([
    source("loads", [link("loads.id", "load", { role: "own" })]),
    dimension("load", "loads"),
    metric("mass", "SELECT SUM(`mass [kg]`) FROM m.loads"),
  ]);
  const offered = (await get("/metrics/common/dimensions/?metric=m.mass")).map(({ name }) => name);
  expect(offered).toEqual(expect.arrayContaining(["m.loads.mass [kg]", "m.load.mass [kg][own]"]));
  for (const name of [...offered, "m.loads.at [utc].month", "m.load.at [utc][own].month"])
    expect(await text("mass", "", { dimensions: [name] })).toMatch(/ 5$/);
  const query = "SELECT m.mass FROM metrics WHERE m.load.`mass [kg]`[own] = 5";
  expect((await get(`/djsql/data?${new URLSearchParams({ query })}`)).results[0].rows).toEqual([[5]]);
});
