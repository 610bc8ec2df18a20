// Indexes that are full of traps for shortcuts, and beside each document the row that it stands for.
import { seededDice } from "../../rewrites/dice.ts";
import { sendTo } from "../../support/opensearch.ts";

const LONG = "y".repeat(300);
export const WORDS = ["", "a", "A", "b", "Ab", "a b", "é", "日本", "😀", "null", 'q"\\', "1.0", "toolong", "TOOLONG"];

export const COLUMNS = {
  id: "BIGINT",
  side: "VARCHAR",
  code: "VARCHAR",
  word: "VARCHAR",
  n: "BIGINT",
  small: "BIGINT",
  big: "BIGINT",
  ratio: "DOUBLE",
  flag: "VARCHAR",
  millis: "BIGINT",
  cut: "VARCHAR",
  folded: "VARCHAR",
  filled: "VARCHAR",
  guessed: "VARCHAR",
  prose: "VARCHAR",
  bare: "VARCHAR",
  inner: "VARCHAR",
};

const properties = {
  id: { type: "long" },
  side: { type: "keyword" },
  code: { type: "keyword" },
  word: { type: "keyword" },
  n: { type: "long" },
  small: { type: "byte" },
  big: { type: "long" },
  ratio: { type: "float" },
  flag: { type: "boolean" },
  day: { type: "date", format: "dd/MM/yyyy||epoch_second" },
  cut: { type: "keyword", ignore_above: 5 },
  folded: { type: "keyword", normalizer: "lowercase" },
  filled: { type: "keyword", null_value: "a" },
  guessed: { type: "text", fields: { keyword: { type: "keyword", ignore_above: 256 } } },
  prose: { type: "text" },
  bare: { type: "keyword", doc_values: false },
  o: { properties: { x: { type: "keyword" } } },
};

function generate(seed: number, count: number) {
  const dice = seededDice(seed);
  const maybe = <T>(value: T) => (dice.chance(0.1) ? null : value);
  const word = () => maybe(dice.pick(WORDS));
  return Array.from({ length: count }, (_, place) => {
    const row = {
      id: seed * 10_000 + place,
      side: dice.weighted([1, () => "few"], [10, () => "some"], [60, () => "many"]),
      code: maybe(`k${dice.between(0, 1500)}`),
      word: word(),
      n: maybe(dice.between(-700, 700)),
      small: maybe(dice.between(-128, 127)),
      big: maybe(`${2n ** 62n + BigInt(dice.between(0, 900))}`),
      ratio: maybe(dice.between(-20, 20) / 10),
      flag: maybe(dice.chance(0.5)),
      millis: maybe(Date.UTC(2024, 0, dice.between(1, 28))),
      cut: word(),
      folded: word(),
      filled: word(),
      guessed: dice.chance(0.01) ? LONG + dice.between(0, 9) : maybe(`G${dice.between(0, 1500)}`),
      prose: word(),
      bare: word(),
      inner: word(),
    };
    const { millis, inner, ...same } = row;
    const day = millis && (dice.chance(0.5) ? millis / 1000 : `${new Date(millis).toISOString().slice(8, 10)}/01/2024`);
    // One value has many spellings, and so has none.
    const spelt = ([name, value]) => {
      if (value === null) return name === "filled" ? [[name, null]] : dice.pick([[], [[name, null]], [[name, []]]]);
      return [[name, dice.chance(0.05) ? [value] : dice.chance(0.05) ? `${value}` : value]];
    };
    const object = dice.pick([{ o: { x: inner } }, { "o.x": inner }, { o: [{ x: inner }] }]);
    const document = JSON.stringify({
      ...Object.fromEntries(Object.entries({ ...same, day }).flatMap(spelt)),
      ...object,
    });
    return { row, document: place % 2 ? document : document.replace(/"(4611\d+)"/, "$1") };
  });
}

/** Small windows make for many pages and many batches of terms. */
const settings = { number_of_replicas: 0, max_result_window: 300, max_terms_count: 120 };
const differing = {
  code: { type: "text" },
  word: { type: "keyword", normalizer: "lowercase" },
  small: { type: "long" },
};

export const INDEXES = {
  traps_one: { items: generate(1, 2600), shards: 3, properties },
  traps_two: { items: generate(2, 900), shards: 1, properties: { ...properties, ...differing } },
};

export async function createIndex(url: string, name: string, body: object, documents: readonly unknown[]) {
  const send = sendTo(url);
  await send("DELETE", `${name}?ignore_unavailable=true`);
  await send("PUT", name, body);
  await send(
    "POST",
    `${name}/_bulk?refresh=true`,
    documents.flatMap((document, place) => [{ index: { _id: place } }, document]),
  );
}

export async function loadTraps(url: string) {
  for (const [name, { items, shards, properties }] of Object.entries(INDEXES)) {
    const body = { settings: { ...settings, number_of_shards: shards }, mappings: { properties } };
    await createIndex(
      url,
      name,
      body,
      items.map(({ document }) => document),
    );
  }
}

/** Posts SQL to the search endpoint of a server. */
export function searchClient({ url }: { url: string }) {
  async function text(sql: string, path = "") {
    const reply = await fetch(`${url}/_nlpcn/sql${path}`, { method: "POST", body: sql });
    const body = await reply.text();
    if (!reply.ok) throw new Error(JSON.parse(body).error.reason);
    return body;
  }
  const json = async (sql: string, path = "") => JSON.parse(await text(sql, path));
  return {
    text,
    json,
    sources: async (sql: string) => (await json(sql)).hits.hits.map(({ _source }) => _source),
    /** The name of each stage's strategy. */
    strategies: async (sql: string) =>
      (await json(sql, "/explain")).stages.map(({ summary }) => /: (.*?)\./.exec(summary)?.[1]),
  };
}
