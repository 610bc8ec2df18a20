// The search endpoint on Mortise's own tables. test/services/search.test.ts has it on a real cluster.
import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, test } from "vitest";
import { searchClient } from "../services/search/indexes.ts";
import { scratchDirectory, testServer } from "../support/server.ts";

async function withTable() {
  const server = await testServer();
  await server.sql(
    `INSERT INTO "my-pets" SELECT * FROM (VALUES (1, 'a,"b'), (2, ''), (2, ''), (3, NULL)) AS v(n, s) PARTITIONED BY ALL`,
  );
  return { ...server, ...searchClient(server) };
}

test("the SQL may come in each of upstream's forms", async () => {
  const { url } = await withTable();
  const sql = "SELECT n FROM my-pets/pet WHERE n = 1";
  const post = async (path: string, body: string) =>
    (await fetch(url + path, { method: "POST", headers: { "content-type": "application/json" }, body })).json();
  const replies = [
    await (await fetch(`${url}/_sql?${new URLSearchParams({ sql })}`)).json(),
    await post("/_nlpcn/sql", sql),
    await post("/_sql", JSON.stringify({ sql })),
    await new Promise((done) =>
      request(`${url}/_nlpcn/sql`, { headers: { "content-length": sql.length } }, (reply) => done(json(reply))).end(
        sql,
      ),
    ),
  ];
  const hits = {
    total: { value: 1, relation: "eq" },
    max_score: 1,
    hits: [{ _id: "1", _score: 1, _source: { n: 1 } }],
  };
  for (const reply of replies) expect(reply).toMatchObject({ timed_out: false, hits });
  expect((await post("/_sql/_explain", sql)).plan.join()).toContain("Scan my-pets");
  const cause = { type: "invalid_input_exception", reason: expect.stringContaining("give the SQL") };
  expect(await post("/_sql", "")).toEqual({ error: { root_cause: [cause], ...cause }, status: 400 });
});

test("set operations pair columns by name, and each branch keeps its LIMIT", async () => {
  const { text } = await withTable();
  const rows = async (sql: string) => (await text(sql, "?format=csv&showHeader=false&quote=true")).split("\n").sort();
  expect(await rows("SELECT n, s FROM my-pets MINUS SELECT s, n, 0 AS more FROM my-pets WHERE n < 3")).toEqual([
    '"3",',
  ]);
  expect(await rows("SELECT s FROM my-pets WHERE n > 1 MINUS SELECT '' AS s")).toEqual([""]);
  expect(
    await rows("SELECT n FROM my-pets WHERE n = 2 UNION SELECT COUNT(*) AS n FROM my-pets UNION SELECT 2 AS n"),
  ).toEqual(['"2"', '"4"']);
  const [lowest, highest] = [
    "SELECT n FROM my-pets ORDER BY n LIMIT 1",
    "SELECT n FROM my-pets ORDER BY n DESC LIMIT 1",
  ];
  expect(await rows(`${lowest} UNION ALL ${highest}`)).toEqual(['"1"', '"3"']);
  expect(await rows(`(${lowest}) UNION ALL (${highest}) ORDER BY n DESC LIMIT 1`)).toEqual(['"3"']);
});

test("a join names its fields by their tables, and CSV keeps its rows whole", async () => {
  const { sources, text } = await withTable();
  expect(await sources("SELECT a.*, b.n FROM my-pets a JOIN my-pets b ON a.n = b.n + 2")).toEqual([
    { "a.__time": "1970-01-01T00:00:00.000Z", "a.n": 3, "a.s": null, "b.n": 1 },
  ]);
  expect(await text("SELECT n, s FROM my-pets WHERE n = 1", "?format=csv")).toBe('n,s\n1,"a,""b"');
  expect(await text("SELECT n, 'x;y' AS t FROM my-pets WHERE n = 1", "?format=csv&separator=;&newLine=|")).toBe(
    'n;t|1;"x;y"',
  );
});

test("bad input names its cause, and nothing is changed", async () => {
  const { text, sources } = await withTable();
  const faults = {
    "SELECT n FROM my-pets UNION SELECT s FROM my-pets": "the first branch has n, and this has s",
    "SELECT n, s FROM my-pets MINUS SELECT n FROM my-pets": "Columns pair by name",
    "SELECT /*! MINUS_SCROLL_FETCH_AND_RESULT_LIMITS(1,2,3,4) */ 1": "takes up to 3 whole numbers",
    "SELECT n FROM WHERE n = 1": "Expected an index",
    "SELECT n FROM my-pets WHERE s = matchQuery('a')": "Unknown function 'MATCHQUERY'",
    "DELETE FROM `my-pets`": "only a SELECT",
    "SELECT * FROM TABLE(EXTERN('{}', '{}'))": "without EXTERN",
  };
  for (const [sql, cause] of Object.entries(faults)) await expect(text(sql)).rejects.toThrow(cause);
  await expect(text("SELECT 1", "?format=xml")).rejects.toThrow("format");
  expect(await sources("SELECT n FROM my-pets")).toHaveLength(4);
});

test("a fault in the config file is named without its text", async () => {
  const config = join(scratchDirectory(), "mortise.yaml");
  const faults = {
    "search:\n  a:\n    password: 's3cret\n": /not valid YAML at line \d+ \(\w+\)$/,
    "search: {a: {url: 'ann:s3cret@host'}}": /search.a.url: expected a URL that starts with http:\/\/ or https:\/\/$/,
    "search: {druid: {url: 'http://localhost'}}": /'druid' has the name of a database/,
    "serach: {}": /serach/,
  };
  for (const [content, cause] of Object.entries(faults)) {
    writeFileSync(config, content);
    await expect(testServer({ config })).rejects.toThrow(cause);
  }
});
