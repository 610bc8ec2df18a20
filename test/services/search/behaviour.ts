import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { mysqlText } from "../../support/mysql-text.ts";
import { sendTo } from "../../support/opensearch.ts";
import { scratchDirectory, testServer } from "../../support/server.ts";
import { createIndex, searchClient } from "./indexes.ts";

export function behaviourTests(url: () => string) {
  async function withIndex(name: string, body: object, documents: unknown[], options = {}) {
    await createIndex(url(), name, body, documents);
    const server = await testServer({ searchUrl: url(), ...options });
    return { ...server, ...searchClient(server) };
  }
  const mapped = (properties: object, more = {}) => ({ mappings: { properties, ...more } });
  const people = [
    { name: "Ada Park", age: 30, home: { city: "Oslo" } },
    { name: "ada", age: 41, home: { city: "Rome" } },
    { name: "Bo", age: 30 },
    { age: 7 },
  ];

  test("= on text is a phrase match at the search endpoint, wherever it stands, and exact elsewhere", async () => {
    const { sources, sql } = await withIndex("people", {}, people);
    const ages = async (where: string) =>
      (await sources(`SELECT age FROM people/t WHERE ${where} ORDER BY age`)).map(({ age }) => age);
    expect(await ages("name = 'ADA'")).toEqual([30, 41]);
    expect(await ages("name.keyword = 'ada'")).toEqual([41]);
    expect(await ages("name <> 'ada'")).toEqual([30]);
    expect(await ages("name IN ('park', 'bo')")).toEqual([30, 30]);
    expect(await ages("name = TERM('Ada')")).toEqual([]);
    expect(await ages("name = 'park' OR age % 2 = 1")).toEqual([7, 30, 41]);
    expect(await ages("name IS MISSING")).toEqual([7]);
    expect(await sources("SELECT name = 'ada' AS hit FROM people ORDER BY age, name")).toEqual(
      [null, true, false, true].map((hit) => ({ hit })),
    );
    for (const optimize of [true, false]) {
      expect(await sql(`SELECT age, home.city FROM search.people WHERE name = 'ada'`, { optimize })).toEqual([
        [41, "Rome"],
      ]);
    }
  });

  test("hits have their documents' ids and shape, and a join's are flat", async () => {
    const { json } = await withIndex("people", {}, people);
    const hits = async (sql: string) => (await json(sql)).hits.hits.map(({ _id, _source }) => [_id, _source]);
    expect(await hits("SELECT * FROM people WHERE age = 41")).toEqual([["1", people[1]]]);
    expect(await hits("SELECT home FROM people WHERE age = 41")).toEqual([["1", { home: { city: "Rome" } }]]);
    expect(
      await hits(
        "SELECT a.age, b.home.city FROM people a LEFT JOIN people b ON b.age = a.age + 11 WHERE a.name = 'bo' OR a.age = 7 ORDER BY 1",
      ),
    ).toEqual([
      ["3|0", { "a.age": 7, "b.home.city": null }],
      ["2|1", { "a.age": 30, "b.home.city": "Rome" }],
    ]);
  });

  test("an index joins to a table, loads into one, and stands in a view", async () => {
    const server = await withIndex("people", {}, people);
    await server.sql(`INSERT INTO ages SELECT age, COUNT(*) AS n FROM search.people GROUP BY 1 PARTITIONED BY ALL`);
    expect(await server.sql(`SELECT p.name, n FROM ages JOIN search."peo*e" p USING (age) WHERE age = 41`)).toEqual([
      ["ada", 1],
    ]);
    const mysql = mysqlText(server).lines;
    for (const statement of [
      "CREATE DATABASE d",
      "USE d",
      "CREATE VIEW v AS SELECT age FROM search.people",
      "CREATE TABLE t AS SELECT * FROM search.people",
    ]) {
      await mysql(statement);
    }
    expect(`${await mysql("SELECT SUM(age), (SELECT MAX(home.city) FROM t) FROM v")}`).toBe("108 | Rome");
    expect(await mysql("SHOW TABLES FROM search")).toContain("people");
    expect(`${await mysql("DESCRIBE search.people")}`).toMatch(/age \| bigint/);
    await expect(mysql("CREATE DATABASE search")).rejects.toThrow("search");
  });

  test("values are read as the mapping says", async () => {
    const body = mapped({
      n: { type: "long" },
      u: { type: "unsigned_long" },
      k: { type: "keyword" },
      t: { type: "date_nanos" },
      old: { type: "date", format: "yyyy.MM.dd" },
      same: { type: "alias", path: "n" },
      place: { type: "geo_point" },
    });
    const document =
      '{"n":9007199254740993,"u":18446744073709551615,"k":1.50,"t":"2024-01-02T03:04:05.123456Z","old":"1931.05.06","place":[1.5,2]}';
    const { text } = await withIndex("kinds", body, [document]);
    expect(await text("SELECT n, u, k, t > '2024-01-02 03:04:05.123455' AS t, old, same, place FROM kinds")).toContain(
      '{"n":9007199254740993,"u":18446744073709551615,"k":"1.50","t":true,"old":"1931-05-06T00:00:00.000Z","same":9007199254740993,"place":[1.5,2]}',
    );
  });

  test("an array far into an index loses no element", async () => {
    const usual = Array.from({ length: 1500 }, () => ({ k: "a", words: "a", guessed: "a", n: 1 }));
    const rare = { k: ["b", "a"], words: ["b", "a", "b"], guessed: ["a", "y".repeat(300)], n: [2, 2] };
    const body = mapped({ k: { type: "keyword" }, words: { type: "text" } });
    const { sources, sql } = await withIndex("rare", body, [...usual, rare]);
    await sql("INSERT INTO copy SELECT words FROM search.rare PARTITIONED BY ALL");
    expect(await sql("SELECT MAX(MV_LENGTH(words)) FROM copy")).toEqual([[3]]);
    for (const [field, value] of Object.entries(rare)) {
      expect(await sources(`SELECT ${field} FROM rare MINUS SELECT ${field} FROM rare WHERE _id = '0'`)).toEqual([
        { [field]: value },
      ]);
    }
    expect(await sql("SELECT COUNT(*) FROM search.rare WHERE k = 'b'")).toEqual([[1]]);
  });

  test("a keyword that only repeats one value keeps its elements, and is one key by every strategy", async () => {
    const documents = [
      ...Array.from({ length: 2400 }, (_, place) => ({ k: place % 2 ? "a" : "b", n: place % 2 })),
      { k: ["a", "a"], n: 2 },
      { k: ["c", "c"], n: 2 },
    ];
    const body = mapped({ k: { type: "keyword" }, n: { type: "long" } });
    // What reading has shown is remembered, so a query that must find the arrays needs a new index.
    const { sources, strategies, sql } = await withIndex("twice", body, documents);
    const renew = () => createIndex(url(), "twice", body, documents);
    const values = async (query: string) => (await sources(query)).map(({ k }) => k).sort();

    const sets = {
      "SELECT {} k FROM twice WHERE n > 0 MINUS SELECT k FROM twice WHERE n < 2": ["c"],
      "SELECT {} k FROM twice WHERE n > 0 INTERSECT SELECT k FROM twice WHERE n <> 1": ["a", "c"],
      "SELECT {} k FROM twice WHERE n > 0 UNION SELECT k FROM twice WHERE n < 2": ["a", "b", "c"],
      "SELECT {} DISTINCT k FROM twice": ["a", "b", "c"],
    };
    for (const query of Object.keys(sets)) {
      expect(new Set(await strategies(query.replace("{}", ""))), query).toEqual(new Set(["composite aggregation"]));
    }
    for (const hint of ["", "/*! MINUS_SCROLL_FETCH_AND_RESULT_LIMITS(9999,9999,900) */"]) {
      for (const [query, rows] of Object.entries(sets)) expect(await values(query.replace("{}", hint))).toEqual(rows);
    }
    const except = "SELECT k FROM search.twice WHERE n > 0 EXCEPT SELECT k FROM search.twice WHERE n < 2";
    expect(await sql(except, { optimize: false })).toEqual([["c"]]);

    await sources("SELECT k FROM twice");
    for (const [query, rows] of Object.entries(sets)) {
      expect(await values(query.replace("{}", "")), query).toEqual(rows.map((value) => [value]));
    }
    expect(await sql(except, { optimize: false })).toHaveLength(1);

    for (const query of ["SELECT k FROM twice", "SELECT k FROM twice WHERE k = 'a'"]) {
      await renew();
      expect(await values(query), query).toContainEqual(["a", "a"]);
    }
    await renew();
    expect(await sources("SELECT k, COUNT(*) AS n FROM twice GROUP BY k")).toContainEqual({ k: "c", n: 2 });
    await renew();
    await sql("INSERT INTO copy SELECT k FROM search.twice PARTITIONED BY ALL");
    expect(await sql("SELECT SUM(MV_LENGTH(k)) FROM copy")).toEqual([[2404]]);
  });

  test("declaring an index's arrays makes them arrays, and lets its other text be read from doc values", async () => {
    const config = join(scratchDirectory(), "mortise.yaml");
    writeFileSync(config, `search:\n  logs:\n    url: ${url()}\n    arrays: {declared: [n]}`);
    const documents = Array.from({ length: 1100 }, () => ({ n: 1, guessed: "a" }));
    const { sources, strategies } = await withIndex("declared", {}, documents, { searchUrl: undefined, config });
    expect(await sources("SELECT n FROM logs.declared LIMIT 1")).toEqual([{ n: [1] }]);
    expect(await strategies("SELECT DISTINCT guessed FROM declared")).toEqual(["composite aggregation"]);
  });

  test("values that were written before their mapping, or copied, are not taken from the index", async () => {
    const properties = { from: { type: "keyword", copy_to: "to" }, to: { type: "keyword" }, early: { type: "text" } };
    const { sql } = await withIndex("late", mapped(properties, { dynamic: false }), [{ from: "x", early: "e", n: 1 }]);
    const added = { n: { type: "long" }, early: { type: "text", fields: { raw: { type: "keyword" } } } };
    await sendTo(url())("PUT", "late/_mapping", { properties: added });
    expect(await sql(`SELECT COUNT(*) FROM search.late WHERE n = 1 AND early = 'e' AND "to" IS NULL`)).toEqual([[1]]);
  });

  test("aliases keep their filters, and lists and date math name indexes", async () => {
    const { sources } = await withIndex(
      "people-2.x",
      { aliases: { adults: { filter: { range: { age: { gte: 18 } } } } } },
      people,
    );
    await createIndex(url(), `people-${new Date().getUTCFullYear()}`, {}, [{ age: "unknown" }]);
    const count = async (from: string) => (await sources(`SELECT COUNT(age) AS n FROM ${from}`))[0].n;
    expect(await count("adults")).toBe(3);
    expect(await count("people-2.x/person, <people-{now/d{yyyy}}>")).toBe(5);
    expect(await count("people-2*")).toBe(5);
  });

  test("a hint's fetch limit cuts nothing, and is noted", async () => {
    const client = searchClient(await testServer({ searchUrl: url() }));
    const minus = (hints: string) =>
      `SELECT ${hints} id FROM traps_one WHERE side <> 'many' MINUS SELECT id FROM traps_one WHERE side <> 'few'`;
    const scroll = "/*! MINUS_SCROLL_FETCH_AND_RESULT_LIMITS(5,5,100) */";
    const [plain, hinted] = [await client.json(minus("")), await client.json(minus(scroll))];
    expect(hinted.hits.total).toEqual(plain.hits.total);
    expect([plain.warnings, hinted.warnings]).toEqual([
      undefined,
      Array(2).fill(expect.stringContaining("limit of 5 was passed")),
    ]);
    expect(await client.strategies(minus(scroll))).toEqual(["scrolling", "scrolling"]);
    expect(await client.strategies(minus(`${scroll} /*! MINUS_USE_TERMS_OPTIMIZATION(false) */`))).toEqual([
      "scrolling",
      "scrolling with a terms filter",
    ]);
    expect(await client.strategies(minus(""))).toEqual([
      "composite aggregation",
      "composite aggregation with a terms filter",
    ]);
  });

  test("a lower search.max_buckets makes for smaller pages", async () => {
    const { sources } = searchClient(await testServer({ searchUrl: url() }));
    const limit = (buckets: number | null) =>
      sendTo(url())("PUT", "_cluster/settings", { transient: { "search.max_buckets": buckets } });
    await limit(500);
    expect(await sources("SELECT COUNT(DISTINCT id) AS n FROM traps_one").finally(() => limit(null))).toEqual([
      { n: 2600 },
    ]);
  });

  test("bad input names its cause", async () => {
    const { text } = await withIndex("partial", mapped({}, { _source: { excludes: ["secret"] } }), [
      { secret: "x", o: { p: 1 } },
    ]);
    await expect(text("SELECT * FROM partal")).rejects.toThrow(/search.partal.*partial/);
    await expect(text("SELECT * FROM nothing-*")).rejects.toThrow("Unknown table 'search.nothing-*'");
    await expect(text("SELECT * FROM _cluster")).rejects.toThrow("Unknown table");
    await expect(text("SELECT o.q FROM partial")).rejects.toThrow("Column 'o.q' not found");
    await expect(text("SELECT secret FROM partial")).rejects.toThrow("leaves 'secret' out of _source");
  });
}
