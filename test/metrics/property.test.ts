// Random models over random rows. The choice of a source and the rows are both worked out here by brute force.
import { expect, test } from "vitest";
import { type Dice, seededDice } from "../rewrites/dice.ts";
import { dimension, link, metric, metricsServer, sorted, source } from "./support.ts";

const MODELS = Number(process.env.METRIC_MODELS ?? 6);
const DIMENSIONS = ["d0", "d1", "d2", "d3"];
const FACTS = ["f0", "f1", "f2"];

type Row = Record<string, number | null>;
type Link = { from: string; to: string; isInner: boolean; isToMany: boolean };

const present = (values: (number | null)[]) => values.filter((value) => value !== null);
const sum = (values: number[]) => (values.length > 0 ? values.reduce((a, b) => a + b) : null);
const measures = {
  total: { sql: "SUM(x)", of: (xs) => sum(present(xs)) },
  count: { sql: "COUNT(*)", of: (xs) => xs.length },
  mean: { sql: "AVG(x)", of: (xs) => (present(xs).length > 0 ? Number(sum(present(xs))) / present(xs).length : null) },
  most: { sql: "MAX(x)", isSafe: true, of: (xs) => (present(xs).length > 0 ? Math.max(...present(xs)) : null) },
  kinds: { sql: "COUNT(DISTINCT x)", isSafe: true, of: (xs) => new Set(present(xs)).size },
};

function worldOf(dice: Dice) {
  const whole = dice.chance(0.4);
  const value = () => (whole ? dice.pick([0, 1, 2]) : dice.pick([0, 1, 2, 0, 1, 2, 3, null]));
  const rowOf = (id: number): Row => ({
    id,
    x: dice.pick([1, 2, 3, 5, null]),
    ...Object.fromEntries(DIMENSIONS.map((name) => [name, value()])),
  });
  const tables: Record<string, Row[]> = Object.fromEntries([
    ...DIMENSIONS.map((name) => [name, [0, 1, 2, ...(dice.chance(0.15) ? [1] : [])].map(rowOf)]),
    ...FACTS.map((name) => [name, Array.from({ length: 12 }, (_, id) => rowOf(id))]),
  ]);
  const links: Link[] = [...FACTS, ...DIMENSIONS].flatMap((from) =>
    DIMENSIONS.filter((to) => to !== from && dice.chance(FACTS.includes(from) ? 0.5 : 0.25)).map((to) => ({
      from,
      to,
      isInner: dice.chance(0.4),
      isToMany: dice.chance(0.07),
    })),
  );
  const some = <T>(items: T[], chance: number) => items.filter(() => dice.chance(chance));
  const sources = Object.fromEntries(
    Object.keys(measures).map((name) => [name, [...new Set([dice.pick(FACTS), dice.pick(FACTS), dice.pick(FACTS)])]]),
  );
  const attributes = () => some(DIMENSIONS, 0.35).map((name) => `${name}.${dice.pick(["id", "x"])}`);
  return {
    tables,
    links,
    sources,
    attributes,
    metrics: () => [...new Set([dice.pick(Object.keys(measures)), ...some(Object.keys(measures), 0.2)])],
  };
}
type World = ReturnType<typeof worldOf>;

/** Of all paths, the shortest, and then the one whose links were declared first. A key needs no last join. */
function placeOf({ links }: World, fact: string, attribute: string) {
  const [node, column] = attribute.split(".");
  const pathsFrom = (at: string, seen: string[]): Link[][] =>
    at === node
      ? [[]]
      : links
          .filter(({ from, to }) => from === at && !seen.includes(to))
          .flatMap((each) => pathsFrom(each.to, [...seen, each.to]).map((rest) => [each, ...rest]));
  const [path] = pathsFrom(fact, []).sort((a, b) => a.length - b.length);
  if (!path) return undefined;
  return column === "id"
    ? { joins: path.slice(0, -1), node: path.at(-1)?.from, column: node }
    : { joins: path, node, column };
}

function planOf(world: World, name: string, fact: string, attributes: string[]) {
  const places = attributes.map((attribute) => placeOf(world, fact, attribute));
  if (places.includes(undefined)) return undefined;
  const joins = [...new Set(places.flatMap((place) => place.joins))];
  const multiplies = ({ from, to, isToMany }: Link) =>
    isToMany || world.tables[from].some((row) => world.tables[to].filter(({ id }) => id === row[to]).length > 1);
  return !measures[name].isSafe && joins.some(multiplies) ? undefined : { fact, places, joins };
}

/** The last attribute is tested if `isFiltered`, and the others are grouped by. */
function valuesOf(world: World, name: string, { fact, places, joins }, isFiltered: boolean) {
  let rows = world.tables[fact].map((row) => ({ [fact]: row }));
  for (const { from, to, isInner } of joins) {
    rows = rows.flatMap((row) => {
      const matches = world.tables[to].filter(({ id }) => id === row[from]?.[to]);
      return matches.length > 0 || isInner ? matches.map((match) => ({ ...row, [to]: match })) : [row];
    });
  }
  const groups = new Map<string, (number | null)[]>(places.length === Number(isFiltered) ? [["[]", []]] : []);
  for (const row of rows) {
    const values = places.map(({ node, column }) => row[node]?.[column] ?? null);
    if (isFiltered && !(values.pop() > 1)) continue;
    groups.set(JSON.stringify(values), [...(groups.get(JSON.stringify(values)) ?? []), row[fact].x]);
  }
  return new Map([...groups].map(([key, xs]) => [key, measures[name].of(xs)]));
}

test("the choice follows the rule, and the rows are right with and without pre-aggregations", {
  timeout: MODELS * 30_000,
}, async () => {
  const { run, push, answer, build, url, get } = await metricsServer();
  const seen = { served: 0, refused: 0, rolledUp: 0, passedOver: 0 };
  for (let seed = 1; seed <= MODELS; seed++) {
    const dice = seededDice(seed);
    const world = worldOf(dice);
    for (const { id } of (await get("/preaggs/")).items) await fetch(`${url}/preaggs/${id}`, { method: "DELETE" });
    for (const [name, rows] of Object.entries(world.tables)) {
      const values = rows.map((row) => `(${Object.values(row).map(String)})`);
      await run(
        `DROP TABLE IF EXISTS ${name}s; CREATE TABLE ${name}s (${Object.keys(rows[0]).map((column) => `${column} INT`)}); INSERT INTO ${name}s VALUES ${values}`,
      );
    }
    const linksOf = (name: string) =>
      world.links
        .filter(({ from }) => from === name)
        .map(({ to, isInner, isToMany }) =>
          link(`${name}.${to}`, to, {
            join_type: isInner ? "inner" : "left",
            join_cardinality: isToMany ? "one_to_many" : "many_to_one",
          }),
        );
    await push([
      ...DIMENSIONS.flatMap((name) => [source(`${name}s`), dimension(name, `${name}s`, linksOf(name))]),
      ...FACTS.map((name) => source(name, linksOf(name), { table: `${name}s` })),
      ...Object.entries(measures).map(([name, { sql }]) =>
        metric(
          name,
          world.sources[name].map((fact) => `SELECT ${sql} FROM m.${fact}`),
        ),
      ),
    ]);
    for (const name of ["a", "b", "c", "d"])
      await build(name, world.metrics().join(" "), [...world.attributes(), ...world.attributes()].join(" ")).catch(
        (error) => expect(error.message).toContain("No source"),
      );

    for (let round = 0; round < 15; round++) {
      const [names, keys, tested] = [world.metrics(), world.attributes(), world.attributes().slice(0, 1)];
      const plans = names.map(
        (name) =>
          world.sources[name]
            .flatMap((fact) => planOf(world, name, fact, [...keys, ...tested]) ?? [])
            .sort((a, b) => a.joins.length - b.joins.length)[0],
      );
      const ask = (use_materialized: boolean) =>
        answer(names.join(" "), keys.join(" "), { filters: tested.map((name) => `m.${name} > 1`), use_materialized });
      const label = `seed ${seed}: ${names} by ${keys} where ${tested}`;
      if (plans.includes(undefined)) {
        const { explanation } = await ask(true).catch((error) => error);
        expect(
          explanation?.metrics.map(({ chosen }) => chosen),
          label,
        ).toEqual(plans.map((plan) => (plan ? `m.${plan.fact}` : null)));
        seen.refused += 1;
        continue;
      }
      const values = names.map((name, place) => valuesOf(world, name, plans[place], tested.length > 0));
      const groups = new Set(values.flatMap((each) => [...each.keys()]));
      const expected = sorted(
        [...groups].map((key) => [...JSON.parse(key), ...values.map((each) => each.get(key) ?? null)]),
      );
      for (const { rows, metrics } of [await ask(false), await ask(true)]) {
        expect(
          metrics.map(({ chosen }) => chosen),
          label,
        ).toEqual(plans.map(({ fact }) => `m.${fact}`));
        expect(rows, label).toEqual(expected);
        seen.rolledUp += metrics.filter(({ preaggs }) => preaggs.some(({ used }) => used)).length;
      }
      seen.served += 1;
      seen.passedOver += Number(plans.some(({ fact }, place) => fact !== world.sources[names[place]][0]));
    }
  }
  expect(Math.min(...Object.values(seen)), JSON.stringify(seen)).toBeGreaterThan(MODELS);
});
