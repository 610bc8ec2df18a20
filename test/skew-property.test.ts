// No hint, on any kind of join, with any values, changes the rows.
import { expect, test } from "vitest";
import { type Dice, seededDice } from "./rewrites/dice.ts";
import { mysqlClient } from "./support/mysql.ts";
import { testServer } from "./support/server.ts";

const QUERIES = Number(process.env.FUZZ_QUERIES ?? 120);
const FIRST_SEED = Number(process.env.FUZZ_SEED ?? 0);

/** The first value of each is hot. Some are equal in another type, or in another spelling. */
const COLUMNS = {
  i: { type: "INT", values: ["1", "-1", "0", "2", "2147483647"] },
  b: { type: "BIGINT", values: ["1", "-2", "2", "9007199254740993", "9007199254740992"] },
  l: { type: "LARGEINT", values: ["18446744073709551620", "1", "18446744073709551621"] },
  m: { type: "DECIMAL(12,2)", values: ["1.10", "1", "-2.00", "0"] },
  f: { type: "FLOAT", values: ["1.1", "1", "0", "2"] },
  x: { type: "DOUBLE", values: ["1.1", "1", "0", "-0e0", "9007199254740992"] },
  s: { type: "VARCHAR(20)", values: ["'1'", "'01'", "'1.0'", "''", "'it''s'", "'a'", "'A'"] },
  d: { type: "DATE", values: ["'2024-01-01'", "'2024-01-02'", "'1969-12-31'"] },
  t: { type: "DATETIME", values: ["'2024-01-01 00:00:00'", "'2024-01-01 10:00:00'", "'2024-01-02'"] },
  o: { type: "BOOLEAN", values: ["TRUE", "FALSE"] },
};
type Name = keyof typeof COLUMNS;
const NAMES = Object.keys(COLUMNS) as Name[];
const NUMBERS: Name[] = ["i", "b", "l", "m", "f", "x"];
const KINDS = ["", "LEFT", "RIGHT", "LEFT SEMI", "LEFT ANTI", "RIGHT SEMI", "RIGHT ANTI", "", "LEFT", "FULL"];

function someValue(dice: Dice, name: Name) {
  const { values } = COLUMNS[name];
  return dice.weighted([2, () => values[0]], [3, () => dice.pick(values)], [1, () => "NULL"]);
}

function input(dice: Dice) {
  const table = dice.pick(["p", "q", "p", "q", "p", "q", "nothing"]);
  return dice.weighted(
    [6, () => table],
    [1, () => `(SELECT * FROM ${table} WHERE i >= 0)`],
    [1, () => `(SELECT * FROM ${table} ORDER BY id LIMIT 12)`],
    [1, () => `(SELECT ROW_NUMBER() OVER (ORDER BY id DESC) AS id, ${NAMES} FROM ${table})`],
    [1, () => `(SELECT MIN(id) AS id, ${NAMES} FROM ${table} GROUP BY ${NAMES})`],
    [1, () => `(SELECT * FROM ${table} UNION ALL SELECT * FROM q)`],
  );
}

function joinOf(dice: Dice, left: string, right: string) {
  const kind = dice.pick(KINDS);
  const one = dice.pick(NAMES);
  const mixable: Name[] = one === "d" || one === "t" ? ["d", "t"] : [...NUMBERS, "s"];
  const other = dice.chance(0.7) ? one : dice.pick(mixable);
  const areNumbers = NUMBERS.includes(one) && NUMBERS.includes(other);
  const key = dice.weighted(
    [5, () => (table: string, name: string) => `${table}.${name}`],
    [areNumbers, () => (table: string, name: string) => `ABS(${table}.${name})`],
    [areNumbers, () => (table: string, name: string) => `${table}.${name} + ${table}.id`],
    [areNumbers, () => (table: string, name: string) => `NULLIF(${table}.${name}, 1)`],
    [1, () => (table: string, name: Name) => `COALESCE(${table}.${name}, ${COLUMNS[name].values[1]})`],
  );
  const equals = dice.pick(["=", "=", "IS NOT DISTINCT FROM"]);
  const extras = [`${left}.o = ${right}.o`, `${left}.id < ${right}.id`, `${left}.i > 0`, `${right}.s <> 'a'`];
  const terms = [`${key(left, one)} ${equals} ${key(right, other)}`, ...dice.several(0, 1, () => dice.pick(extras))];
  const [table, name] = dice.chance(0.5) ? [left, one] : [right, other];
  const hint = dice.weighted(
    [8, () => `[skew|${table}.${name}(${dice.several(1, 3, () => someValue(dice, name))})]`],
    [2, () => `[skew|${table}.${name}(COALESCE(${table}.${name}, NULL))]`],
    [1, () => `[${dice.pick(["shuffle", "bucket", "colocate", "unreorder"])}]`],
    [!/RIGHT|FULL/.test(kind) && 0.5, () => "[broadcast]"],
  );
  const visible = /SEMI|ANTI/.test(kind) ? [kind.startsWith("LEFT") ? left : right] : [left, right];
  return { sql: `${kind} JOIN ${hint} ${input(dice)} ${right} ON ${terms.join(" AND ")}`, visible };
}

function query(dice: Dice) {
  const first = joinOf(dice, "u", "v");
  const second = dice.chance(0.25) ? joinOf(dice, dice.pick(first.visible), "w") : undefined;
  const { visible } = second ?? first;
  const where = dice.chance(0.25) ? `WHERE ${dice.pick(visible)}.${dice.pick(["i > 0", "s IS NULL"])}` : "";
  const from = `FROM ${input(dice)} u ${first.sql} ${second?.sql ?? ""} ${where}`;
  return dice.weighted(
    [3, () => `SELECT ${visible.map((table) => `${table}.id, ${table}.s`)} ${from}`],
    [1, () => `SELECT ${dice.pick(visible)}.s, COUNT(*), SUM(${dice.pick(visible)}.id) ${from} GROUP BY 1`],
    [1, () => `SELECT COUNT(*) ${from}`],
  );
}

test("no hint changes the rows", { timeout: 2000 * QUERIES }, async () => {
  const server = await testServer();
  const client = await mysqlClient(server);
  const data = seededDice(FIRST_SEED);
  await client.query("CREATE DATABASE h");
  await client.query("USE h");
  for (const [table, count] of Object.entries({ p: 40, q: 15, nothing: 0 })) {
    await client.query(`CREATE TABLE ${table} (id INT, ${NAMES.map((name) => `${name} ${COLUMNS[name].type}`)})`);
    const rows = data.several(count, count, (id) => `(${id}, ${NAMES.map((name) => someValue(data, name))})`);
    if (count > 0) await client.query(`INSERT INTO ${table} VALUES ${rows}`);
  }
  await server.settled();

  const under = (mode: string, sql: string) => sql.replace("SELECT", `SELECT /*+ SET_VAR(optimize = ${mode}) */`);
  const rowsOf = async (sql: string) => (await client.rows(sql)).map((row) => JSON.stringify(row)).sort();
  let [withRows, split] = [0, 0];
  for (let seed = FIRST_SEED; seed < FIRST_SEED + QUERIES; seed++) {
    const sql = query(seededDice(seed));
    const expected = await rowsOf(under("OFF", sql.replace(/\[.*?\]/g, ""))).catch((error) => {
      // Some pairs of types have no common one that holds every value.
      if (!/too large/.test(error.message)) throw new Error(`${error.message}: ${sql}`);
    });
    if (!expected) continue;
    for (const mode of ["ON", "FORCE"]) {
      const actual = await rowsOf(under(mode, sql)).catch((error) => error.message);
      expect.soft(actual, `seed ${seed}, ${mode}: ${sql}`).toEqual(expected);
    }
    withRows += Number(expected.length > 0);
    split += Number((await client.rows(`EXPLAIN VERBOSE ${sql}`)).join().includes("SplitCastDataSink"));
  }
  expect(withRows).toBeGreaterThan(QUERIES * 0.6);
  expect(split).toBeGreaterThan(QUERIES * 0.6);
});
