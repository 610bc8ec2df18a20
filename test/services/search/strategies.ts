// Generated queries give the same rows over indexes, by every strategy, as over tables of the same rows.
import { expect, test } from "vitest";
import { extern } from "../../fixtures/extern.ts";
import { type Dice, seededDice } from "../../rewrites/dice.ts";
import { testServer } from "../../support/server.ts";
import { COLUMNS, INDEXES, searchClient, WORDS } from "./indexes.ts";

const QUERIES = Number(process.env.SEARCH_QUERIES ?? 50);
const SEED = Number(process.env.SEARCH_SEED ?? 1);

const SCROLL = "/*! MINUS_SCROLL_FETCH_AND_RESULT_LIMITS(10,10,170) */";
const HINTS = ["", SCROLL, `${SCROLL} /*! MINUS_USE_TERMS_OPTIMIZATION(true) */`, "/*! HASH_WITH_TERMS_FILTER */"];

// `=` with a constant is a phrase match on analysed text, so conditions leave those fields alone.
const TEXTS = ["cut", "folded", "filled", "bare", "o.x"];
const KEYS = [
  ...TEXTS,
  "code",
  "code",
  "n",
  "n",
  "word",
  "small",
  "big",
  "ratio",
  "flag",
  "day",
  "guessed",
  "guessed",
  "prose",
];

function condition(dice: Dice, prefix: string, depth = 0): string {
  const operator = () => dice.pick(["=", "<>", "<", "<=", ">", ">="]);
  const word = () => `'${dice.pick(WORDS).replace("\\", "\\\\")}'`;
  const inner = () => condition(dice, prefix, depth + 1);
  return dice.weighted(
    [3, () => `${prefix}${dice.pick([...TEXTS, "word"])} ${operator()} ${word()}`],
    [1, () => `${prefix}${dice.pick([...TEXTS, "word"])} IN (${word()}, ${word()}${dice.pick(["", ", NULL"])})`],
    [2, () => `${prefix}${dice.pick(["n", "small"])} ${operator()} ${dice.pick([-300, -1, 0, 127, 128, 300, 0.5])}`],
    [1, () => `${prefix}big ${operator()} ${2n ** 62n + BigInt(dice.between(0, 900))}`],
    [1, () => `${prefix}ratio ${operator()} ${dice.pick([-0.1, 0, 0.3, 1.1])}`],
    [1, () => `${prefix}day ${operator()} '2024-01-1${dice.between(0, 9)}'`],
    [1, () => `${prefix}flag`],
    [1, () => `${prefix}${dice.pick(KEYS)} IS NULL`],
    [depth < 2 && 3, () => `NOT (${inner()})`],
    [depth < 2 && 3, () => `(${inner()} ${dice.pick(["AND", "OR"])} ${inner()})`],
  );
}

/** Indexes are written as `<name>`, and the place of hints as `{}`. */
function query(dice: Dice): string {
  const index = () => dice.weighted([5, () => "<traps_one>"], [1, () => "<traps_two>"], [2, () => "<traps_*>"]);
  const keys = [...new Set(dice.several(1, 2, () => dice.pick(KEYS)))];
  const named = (prefix = "") => keys.map((key, place) => `${prefix}${key} AS c${place}`).join(", ");
  const where = (side: string, prefix = "") =>
    `${prefix}side = '${side}'${dice.chance(0.4) ? ` AND ${condition(dice, prefix)}` : ""}`;
  const [left, right] = dice.weighted(
    [3, () => ["some", "many"]],
    [1, () => ["few", "many"]],
    [1, () => ["many", "some"]],
  );
  const other = () => (dice.chance(0.3) ? "druid.traps_one" : index());
  const on = () => ["code", ...keys].map((key) => `a.${key} ${dice.pick(["=", "=", "<=>"])} b.${key}`).join(" AND ");
  const setOperator = () => dice.pick(["MINUS", "MINUS", "MINUS", "INTERSECT", "UNION", "UNION ALL"]);
  const figures = dice.pick([
    "COUNT(*)",
    "COUNT(code), SUM(n), MIN(small), MAX(day)",
    "MIN(big), MAX(big)",
    "COUNT(DISTINCT n)",
  ]);
  const order = () => keys.map((key) => `${key}${dice.pick(["", " DESC"])}`).join(", ");
  return dice.weighted(
    [
      8,
      () =>
        `SELECT {} ${named()} FROM ${other()} WHERE ${where(left)} ${setOperator()} SELECT ${named()} FROM ${index()} WHERE ${where(right)}`,
    ],
    [
      4,
      () =>
        `SELECT {} a.id AS x, b.id AS y FROM ${other()} a ${dice.pick(["", "LEFT", "RIGHT", "FULL"])} JOIN (SELECT * FROM ${index()} WHERE ${where(right)}) b ON ${on()} WHERE ${where(left, "a.")}`,
    ],
    [
      1,
      () =>
        `SELECT {} id FROM ${index()} WHERE ${keys[0]} ${dice.pick(["IN", "NOT IN"])} (SELECT ${keys[0]} FROM ${other()} WHERE ${where("few")})`,
    ],
    [4, () => `SELECT {} id, ${named()} FROM ${index()} WHERE ${condition(dice, "")}`],
    [2, () => `SELECT {} ${named()}, ${figures} FROM ${index()} WHERE ${where(right)} GROUP BY ${keys}`],
    [1, () => `SELECT {} ${figures} FROM ${index()} WHERE ${condition(dice, "")}`],
    [
      1,
      () =>
        `SELECT {} ${named()} FROM ${index()} WHERE ${where(right)} ORDER BY ${order()}${dice.pick(["", ", id"])} LIMIT ${dice.pick([7, 290, 400])}`,
    ],
  );
}

/** Whatever the seed, these reach each strategy. */
const FIXED = [
  "SELECT word, flag, COUNT(*), COUNT(code), SUM(n), MIN(small), MAX(day) FROM <traps_one> WHERE side = 'many' GROUP BY word, flag",
  "SELECT COUNT(*), SUM(n), MIN(day) FROM <traps_one> WHERE n > 700",
  "SELECT word, n FROM <traps_one> ORDER BY word DESC, n LIMIT 290",
  "SELECT small, n FROM <traps_one> ORDER BY small DESC, n LIMIT 290",
  "SELECT flag, COUNT(*), SUM(n), MAX(day) FROM <traps_one> GROUP BY flag",
  "SELECT n, day FROM <traps_*> WHERE side = 'many'",
  "SELECT {} code, flag FROM <traps_one> WHERE side = 'some' MINUS SELECT code, flag FROM <traps_one> WHERE side = 'many'",
  "SELECT {} guessed FROM <traps_one> WHERE side = 'some' MINUS SELECT guessed FROM <traps_one> WHERE side = 'many'",
  "SELECT {} a.id AS x, b.id AS y FROM druid.traps_one a JOIN <traps_one> b ON a.big = b.big WHERE a.side = 'few'",
];

export function strategyTests(url: () => string) {
  test("every strategy gives the rows of plain SQL", async () => {
    const server = await testServer({ searchUrl: url() });
    const client = searchClient(server);
    const signature = Object.entries(COLUMNS).map(([name, type]) => `"${name}" ${type}`);
    const plain = Object.keys(COLUMNS).filter((name) => !["flag", "millis", "inner"].includes(name));
    const { traps_one, traps_two } = INDEXES;
    const tables = {
      traps_one: traps_one.items,
      traps_two: traps_two.items,
      traps_all: [...traps_one.items, ...traps_two.items],
    };
    for (const [name, items] of Object.entries(tables)) {
      const data = items.map(({ row }) => JSON.stringify(row)).join("\n");
      await server.sql(`INSERT INTO ${name}
        SELECT ${plain.map((name) => `"${name}"`)}, flag AS truth, MILLIS_TO_TIMESTAMP(millis) AS "time", "inner"
        FROM ${extern({ type: "inline", data }, { type: "json" }, signature.join())} PARTITIONED BY ALL`);
    }
    const asTable = (name: string) =>
      `(SELECT ${plain.map((name) => `\`${name}\``)}, truth = 'true' AS flag, \`inner\` AS \`o.x\`, CAST(\`time\` AS DATETIME) AS day FROM druid.${name})`;
    // Compared as text, so that no integer is rounded.
    const rows = async (sql: string) => (await client.text(sql, "?format=csv&quote=true")).split("\n").sort();

    const used = new Set<string>();
    let answered = 0;
    const dice = seededDice(SEED);
    for (const template of [...FIXED, ...Array.from({ length: QUERIES }, () => query(dice))]) {
      const names = Object.keys(tables).map((name) => `${name} AS ${asTable(name)}`);
      const withTables = (sql: string) => `WITH ${names.join(", ")} ${sql.replaceAll("druid.traps_one", "traps_one")}`;
      const expected = await rows(
        withTables(
          template
            .replace("{}", "")
            .replace(/<(traps_\w*)\*?>/g, (_, name) => (name === "traps_" ? "traps_all" : name)),
        ),
      );
      if (expected.length > 1) answered += 1;
      for (const hint of /MINUS/.test(template)
        ? HINTS.slice(0, 3)
        : /JOIN|INTERSECT|IN \(SEL/.test(template)
          ? [HINTS[0], HINTS[3]]
          : [""]) {
        const sql = withTables(template.replace("{}", hint).replace(/<(traps_[\w*]+)>/g, "search.$1"));
        expect(await rows(sql), template.replace("{}", hint)).toEqual(expected);
        if (FIXED.includes(template)) for (const strategy of await client.strategies(sql)) used.add(strategy);
      }
    }
    expect(answered).toBeGreaterThan(QUERIES * 0.7);
    const filtered = ["scrolling", "scrolling doc values", "composite aggregation"].flatMap((name) => [
      name,
      `${name} with a terms filter`,
    ]);
    expect([...used]).toEqual(expect.arrayContaining(["basic", "aggregation", ...filtered]));
  });
}
