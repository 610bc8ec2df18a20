import { expect, test } from "vitest";
import { dimension, link, metric, shopModel, shopServer, source, transform } from "./support.ts";

test("every error is reported at once, with its node and field, and nothing changes", async () => {
  const { errorsOf, get } = await shopServer();
  const before = await get("/nodes/");
  const bad: [object, string][] = [
    [
      { ...metric("both", "SELECT SUM(amount) FROM m.sales"), queries: ["SELECT 1"], file: "x/both.yaml" },
      "x/both.yaml: m.both: queries: a metric has either",
    ],
    [
      metric("twice", ["SELECT SUM(amount) FROM m.sales", "SELECT SUM(buyer) FROM m.sales"]),
      "m.twice: queries.1: The source 'm.sales' is given twice",
    ],
    [
      metric("unlike", ["SELECT SUM(amount) FROM m.sales", "SELECT MAX(seen) FROM m.visits"]),
      "m.unlike: queries.1: It gives DATE, but",
    ],
    [metric("derived", ["SELECT m.revenue"]), "m.derived: queries.0: It has no FROM"],
    [
      metric("typo", "SELECT SUM(amont) FROM m.sales"),
      "m.typo: query: 'm.sales' has no column 'amont'. Did you mean 'amount'? (line [1], column [12])",
    ],
    [
      metric("filtered", "SELECT SUM(amount) FROM m.sales WHERE shop = 1"),
      "m.filtered: query: A metric cannot have WHERE",
    ],
    [
      metric("bare", "SELECT amount + SUM(amount) FROM m.sales"),
      "m.bare: query: The column 'amount' is not inside an aggregate",
    ],
    [metric("itself", "SELECT m.itself + 1"), "m.itself: query: The nodes form a cycle: m.itself → m.itself"],
    [
      transform("lost", "SELECT 1\nFROM m.sails"),
      "m.lost: query: There is no node 'm.sails'. Did you mean 'm.sales'? (line [2], column [6])",
    ],
    [transform("wrong", "SELECT shop,\n  nope FROM m.sales"), "m.wrong: query: Column 'nope' not found"],
    [{ ...dimension("keyless", "shops"), primary_key: null }, "m.keyless: primary_key: a dimension needs one"],
    [
      source("typed", [], { table: "shops", columns: [{ name: "name", type: "int" }] }),
      "m.typed: columns.0.type: 'name' is declared int, but is VARCHAR",
    ],
    [source("shopz"), "m.shopz: table: There is no table 'druid.shopz'. Did you mean 'shops'?"],
    [
      source("slip", [], { table: "shops", dimension_link: [] }),
      "m.slip: dimension_link: there is no such field. Did you mean 'dimension_links'?",
    ],
    [
      source("sideways", [link("sideways.id", "shop", { join_type: "sideways" })], { table: "shops" }),
      "m.sideways: dimension_links.0.join_type: expected one of",
    ],
    [
      source("linked", [link("linked.idd", "shop")], { table: "shops" }),
      "m.linked: dimension_links.0.join_on: 'm.linked' has no column 'idd'",
    ],
    [
      { name: "cube", node_type: "cube", metrics: ["m.views"], dimensions: ["m.sales.buyer"] },
      "m.cube: dimensions: No source of 'm.views' can serve it",
    ],
    [source("days"), "m.days: name: it is defined twice"],
    [transform("egg", "SELECT * FROM m.hen"), "m.hen: query: The nodes form a cycle: m.egg → m.hen → m.egg"],
  ];
  const aboveThem = [transform("hen", "SELECT * FROM m.egg"), metric("above", "SELECT m.typo * 2")];
  const errors = await errorsOf([...shopModel(), ...bad.map(([node]) => node), ...aboveThem]);
  for (const [, message] of bad) expect(errors).toContainEqual(expect.stringContaining(message));
  expect(errors).toHaveLength(bad.length);
  expect(errors.find((error) => error.startsWith("m.wrong"))).toContain("(line [2])");
  expect(await get("/nodes/")).toEqual(before);
});

test("a push says what changes, and leaves other namespaces alone unless it breaks them", async () => {
  const { send, deploy, errorsOf, get } = await shopServer();
  const changed = ({ results }) =>
    results
      .filter(({ operation }) => operation !== "noop")
      .map(({ name, operation, changed_fields }) => `${operation} ${name} ${changed_fields}`.trim());
  await send("/deployments", { namespace: "other", nodes: [metric("double", "SELECT 2 * m.revenue")] });
  const nodes = [
    ...shopModel({ join_type: "inner" }).filter(({ name }) => name !== "most"),
    metric("least", "SELECT MIN(amount) FROM m.sales"),
  ];
  const expected = ["update m.sales dimension_links", "create m.least", "delete m.most"];
  expect(changed(await send("/deployments/impact", { namespace: "m", nodes }))).toEqual(expected);
  const deployment = await deploy(nodes);
  expect(changed(deployment)).toEqual(expected);
  expect(await get(`/deployments/${deployment.uuid}`)).toEqual(deployment);
  expect(changed(await deploy(nodes))).toEqual([]);
  expect(await errorsOf([source("sales")])).toEqual([
    expect.stringContaining("other.double: query: There is no node 'm.revenue'"),
  ]);
  await expect(deploy([])).rejects.toThrow("--allow-empty");
});

test("nodes and links are added one at a time, and a node's own rows can be read", async () => {
  const { send, rows, get } = await shopServer();
  await send("/nodes/source/", { name: "m.again", schema_: "druid", table: "sales" });
  await send("/nodes/metric/", { name: "m.count", query: "SELECT COUNT(1) FROM m.again" });
  await send("/nodes/m.again/link/", { dimension_node: "m.country", join_on: "m.again.origin = m.country.id" });
  expect(await rows("count", "country.name")).toEqual([
    ["Chile", 4],
    ["Peru", 2],
  ]);
  await expect(send("/nodes/metric/", { name: "m.count", query: "SELECT 1" })).rejects.toThrow("already exists");
  const { results } = await get(
    "/data/m.shop/?dimensions=m.country.name&filters=m.shop.id>2&orderby=m.shop.id DESC&limit=1",
  );
  expect(results[0].rows).toEqual([[4, "idle", 2, 3, "Peru"]]);
});

test("a web page cannot push", async () => {
  const { url, get } = await shopServer();
  const body = JSON.stringify({ namespace: "m", nodes: [], allow_empty: true });
  const post = async (headers: Record<string, string>) =>
    (await fetch(`${url}/deployments`, { method: "POST", headers, body })).status;
  expect(await post({ "content-type": "application/json", origin: "http://elsewhere.test" })).toBe(403);
  expect(await post({ "content-type": "application/x-www-form-urlencoded" })).toBe(415);
  expect(await post({ "content-type": "text/plain" })).toBe(422);
  expect(await get("/metrics/")).toContain("m.revenue");
});
