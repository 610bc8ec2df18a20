// Every function that has a Spark form gives the embedded engine's answer, in its type, on awkward values.

import { text as readText } from "node:stream/consumers";
import fc from "fast-check";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startSpark } from "../../scripts/spark/start.mjs";
import { partition } from "../../src/base/collections.ts";
import { MortiseError } from "../../src/base/errors.ts";
import { Engine } from "../../src/engines/duckdb/engine.ts";
import { printQuery } from "../../src/engines/duckdb/print-plan.ts";
import { parseAddress } from "../../src/engines/spark/address.ts";
import { SparkClient } from "../../src/engines/spark/client.ts";
import { SparkPrinter } from "../../src/engines/spark/print-plan.ts";
import { quoteType } from "../../src/engines/spark/quote.ts";
import { type Column, call, callWith, type Expr, integer, newColumn, nullOf, TRUE } from "../../src/plan/expr.ts";
import { convert } from "../../src/plan/functions/cast.ts";
import { type FunctionEntry, portable, primitive } from "../../src/plan/functions/entry.ts";
import { CASE, equal, GREATER } from "../../src/plan/functions/logic.ts";
import { aggregate, aggregateCall, ascending, computed, kept, type Plan, project } from "../../src/plan/plan.ts";
import { BIGINT, isFloating, isNested, type SqlType, TIMESTAMP, VARCHAR } from "../../src/plan/types.ts";
import { argumentsOf, bound, entries, scalarsAndCasts, valuesOf, zones } from "../support/function-calls.ts";
import { scratchDirectory } from "../support/server.ts";

const SEED = Number(process.env.SEED ?? 1);
const CALLS = Number(process.env.RUNS ?? 3);
const ONLY = new RegExp(process.env.ONLY ?? "");
const ROWS = 30;
const CALLS_IN_A_QUERY = 40;

let stop = async () => {};
let spark: SparkClient;
let engine: Engine;
beforeAll(async () => {
  const cluster = process.env.SPARK_URL ? { url: process.env.SPARK_URL, stop } : await startSpark({ workers: 0 });
  stop = cluster.stop;
  spark = new SparkClient(parseAddress(cluster.url), undefined);
}, 600_000);
afterAll(async () => {
  await spark?.close();
  await stop();
});

const place = newColumn("place", BIGINT);

/** One call, and the values of each column that it reads. */
interface Sample {
  name: string;
  expr: Expr;
  inputs: Map<Column, Expr[]>;
  calls: object[];
}

function samplesOf(entry: FunctionEntry, clausesOf = (_args: Expr[], _run: number) => ({})): Sample[] {
  if (!ONLY.test(entry.names)) return [];
  // A variance that overflows is infinite or NaN, by the order of the rows. Long texts would only take time.
  const largest = /STD|VAR_/.test(entry.names) ? 1e100 : /PAD|REPEAT|SPACE|SERIES/.test(entry.names) ? 2000 : undefined;
  const isSmall = (value) => !largest || typeof value === "string" || Math.abs(Number(value)) < largest;
  // The two zeros are equal, so either may be a group's MIN.
  const suits = ({ value }) => isSmall(value) && !(entry.kind && Object.is(value, -0));
  return fc
    .sample(fc.tuple(argumentsOf(entry), zones), {
      seed: SEED + entry.doc.length,
      numRuns: CALLS * (entry.params.some((param) => /(pattern|format|unit): const/.test(param)) ? 4 : 1),
    })
    .flatMap(([given, zone], run) => {
      const inputs = new Map<Column, Expr[]>();
      const args = given.map(({ value, isConstant }, index) => {
        if (isConstant) return value;
        const column = newColumn("value", value.type);
        const drawn = fc.sample(fc.constantFrom(...valuesOf(value.type).filter(suits)), {
          seed: SEED + run * 9 + index,
          numRuns: ROWS,
          unbiased: true,
        });
        inputs.set(column, drawn);
        return column;
      });
      const clauses = clausesOf(args, run);
      const calls = [];
      const expr = bound(entry, args, zone, {
        distinct: clauses.distinct,
        ordered: clauses.orderBy?.length > 0,
        timeColumn: () => convert(place, TIMESTAMP),
        aggregate(fn, ...values) {
          // No two rows may tie for the one that is picked.
          const [value, by] = values;
          const made = { ...aggregateCall(fn, fn.name.startsWith("arg_") ? [value, by && place] : values), ...clauses };
          calls.push(made);
          return made.column;
        },
      });
      const shown = args.map((arg) => (arg.kind === "literal" ? arg.value : arg.type.kind));
      const name = `${entry.names}(${shown.join(", ")}) in ${zone.name}${clauses.distinct ? ", distinct" : ""}`;
      return expr ? [{ name, expr, inputs, calls }] : [];
    });
}

const AS_TEXT = portable("shown", VARCHAR, "CAST($0 AS STRING)");
const AS_JSON = portable("shown", VARCHAR, "CAST(to_json($0) AS STRING)");
const IN_MICROS = primitive("micros", BIGINT, "epoch_us($0)", { spark: "unix_micros($0)" });
const EACH_AS_TEXT = primitive("shown", VARCHAR, "to_json($0::VARCHAR[])::VARCHAR", {
  spark: "to_json(CAST($0 AS ARRAY<STRING>))",
});
const TYPE_OF = primitive("type", VARCHAR, "'$T'", { spark: "typeof($0)", seesNulls: true });

function shown(value: Expr): Expr {
  const { type } = value;
  if (type.kind === "array" && !isNested(type.element)) return call(EACH_AS_TEXT, value);
  if (isNested(type)) return call(AS_JSON, value);
  return call(AS_TEXT, type.kind === "timestamp" ? call(IN_MICROS, value) : value);
}

type Shape = (rows: Plan, samples: Sample[]) => Plan;

/** A row for each place: its number, then each sample's value and type. */
function queryOf(samples: Sample[], shape: Shape, places = [...Array(ROWS).keys()]) {
  const inputs = samples.flatMap((sample) => [...sample.inputs]);
  const [nested, plain] = partition(inputs, ([column]) => isNested(column.type));
  const columns = [place, ...plain.map(([column]) => column)];
  const rows = places.map((row) => [integer(row), ...plain.map(([, values]) => values[row])]);
  // An array is no constant to VALUES, which would take Spark a query for each row.
  const arrays = nested.map(([column, values]) => ({
    column,
    expr: callWith(CASE, [...places.flatMap((row) => [equal(place, integer(row)), values[row]]), nullOf(column.type)]),
  }));
  const input = project({ kind: "values", columns, rows }, [...columns.map(kept), ...arrays]);
  const results = samples.map(({ expr }) => computed("result", expr));
  const items = results.flatMap(({ column }) => [shown(column), call(TYPE_OF, column)]);
  const line = primitive("line", VARCHAR, "to_json([$*])::VARCHAR", {
    spark: "to_json(array($*)) || ','",
    seesNulls: true,
  });
  const output = computed("line", call(line, shown(place), ...items));
  const plan = project(project(shape(input, samples), [kept(place), ...results]), [output]);
  return { plan, columns: [output.column] };
}

const inOrder = (rows: string[][]) => rows.sort((a, b) => Number(a[0]) - Number(b[0]));

async function embeddedRows({ plan, columns }) {
  const rows = await engine.using((session) => session.rows(printQuery(plan, columns)));
  return inOrder(rows.map(([line]) => JSON.parse(line)));
}

const sparkSql = ({ plan, columns }) => new SparkPrinter(undefined).statement(plan, columns);

async function sparkRows(query) {
  const lines = await readText(
    spark.run(
      { root: { sql: { text: sparkSql(query) } } },
      { partitions: 1 },
      { signal: AbortSignal.timeout(120_000) },
    ),
  );
  return inOrder(JSON.parse(`[${lines.slice(0, -1)}]`));
}

function unlessRefused(error: unknown, { name }: Sample) {
  if (error instanceof MortiseError) return undefined;
  throw new Error(name, { cause: error });
}

/** Rows on which the embedded engine fails become NULL. False if the sample fails even so, or has no form. */
async function prepare(sample: Sample, shape: Shape) {
  const works = (places?: number[]) =>
    embeddedRows(queryOf([sample], shape, places)).catch((error) => unlessRefused(error, sample));
  try {
    sparkSql(queryOf([sample], shape));
  } catch (error) {
    return unlessRefused(error, sample);
  }
  if (await works()) return true;
  for (let row = 0; row < ROWS; row += 1) {
    if (!(await works([row]))) for (const [column, values] of sample.inputs) values[row] = nullOf(column.type);
  }
  return works();
}

/** The engines' mathematical libraries, and the order of a sum, may differ in a double's last digits. */
function agree(ours: string | null, theirs: string | null, type: SqlType): boolean {
  if (ours === theirs || ours === null || theirs === null) return ours === theirs;
  if (type.kind === "array") {
    const [a, b] = [JSON.parse(ours), JSON.parse(theirs)];
    return a.length === b.length && a.every((item, index) => agree(item, b[index], type.element));
  }
  if (type.kind === "decimal") return ours.replace(/^(-?)\./, "$10.") === theirs;
  if (!isFloating(type)) return false;
  const [a, b] = [ours, theirs].map((written) => Number(written.replace(/inf$/, "Infinity")));
  return Object.is(a, b) || (a !== 0 && Math.abs(a - b) <= Math.abs(a) * (type.kind === "float" ? 1e-7 : 1e-13));
}

async function faultsOf(samples: Sample[], shape: Shape): Promise<string[]> {
  const query = queryOf(samples, shape);
  const ours = await embeddedRows(query);
  const theirs = await sparkRows(query).catch((error) => error);
  if (theirs instanceof Error) {
    if (samples.length === 1)
      return [`${samples[0].name}: ${(theirs.cause?.message ?? theirs.message).trim().split("\n")[0]}`];
    const half = samples.length >> 1;
    return [...(await faultsOf(samples.slice(0, half), shape)), ...(await faultsOf(samples.slice(half), shape))];
  }
  expect(theirs.length).toBe(ours.length);
  return samples.flatMap(({ name, expr: { type }, inputs }, index) => {
    const [value, sparkType] = [1 + 2 * index, theirs[0][2 + 2 * index]];
    if (sparkType !== quoteType(type).toLowerCase()) return [`${name} is a ${sparkType}`];
    const row = ours.findIndex((cells, at) => !agree(cells[value], theirs[at][value], type));
    const given = [...inputs.values()]
      .map((values) => values[row])
      .map((arg) => arg?.args?.map((item) => item.value) ?? arg?.value);
    return row < 0 ? [] : [`${name} of ${given.join(" | ")}: ${ours[row][value]}, but on Spark ${theirs[row][value]}`];
  });
}

async function compare(samples: Sample[], shape: Shape, least: number) {
  engine = await Engine.open({ spillDirectory: scratchDirectory(), memoryBytes: 2 ** 29 });
  onTestFinished(() => engine.close());
  const ready: Sample[] = [];
  for (const sample of samples) if (await prepare(sample, shape)) ready.push(sample);
  const faults: string[] = [];
  for (let from = 0; from < ready.length; from += CALLS_IN_A_QUERY) {
    faults.push(...(await faultsOf(ready.slice(from, from + CALLS_IN_A_QUERY), shape)));
  }
  expect(faults).toEqual([]);
  expect(ready.length).toBeGreaterThanOrEqual(samples.length * least);
}

const callsOf = (samples: Sample[]) => samples.flatMap(({ calls }) => calls);
const someRows = call(GREATER, place, integer(ROWS / 2));
const aggregates = entries.filter(
  ({ kind, names, givesSketch }) => kind === "aggregate" && !givesSketch && !/GROUPING|ANY_VALUE/.test(names),
);

test("scalar functions and casts", () =>
  compare(
    scalarsAndCasts.flatMap((entry) => samplesOf(entry)),
    (rows) => rows,
    0.7,
  ));

test("aggregates, with DISTINCT, FILTER and ORDER BY", () => {
  const clausesOf = (entry: FunctionEntry) => (_: Expr[], run: number) => {
    const distinct = Boolean(entry.impliesDistinct) || (run % 3 === 2 && !/GROUP_CONCAT|_BY|EST$/.test(entry.names));
    const isOrdered = !distinct && /_AGG|CONCAT/.test(entry.names);
    return {
      distinct,
      filter: run % 2 ? someRows : TRUE,
      orderBy: isOrdered ? [{ ...ascending(place), descending: true }] : [],
    };
  };
  const inThrees = {
    column: place,
    expr: call(primitive("group", BIGINT, "($0 // 3)", { spark: "($0 div 3)" }), place),
  };
  return compare(
    aggregates.flatMap((entry) => samplesOf(entry, clausesOf(entry))),
    (rows, samples) => {
      const key = computed("group", inThrees.expr);
      const groups = aggregate(rows, [key], callsOf(samples));
      return project(groups, [{ column: place, expr: key.column }, ...groups.calls.map(({ column }) => kept(column))]);
    },
    0.7,
  );
});

test("window functions, and aggregates over a window", () => {
  const frame = { unit: "rows", start: { kind: "preceding", offset: integer(2) }, end: { kind: "current row" } };
  const over = { partitionBy: [], orderBy: [ascending(place)] };
  const ranking = entries.filter(({ kind }) => kind === "window");
  return compare(
    [
      ...ranking.flatMap((entry) =>
        samplesOf(entry, () => ({ over: /VALUE/.test(entry.names) ? { ...over, frame } : over })),
      ),
      ...aggregates.flatMap((entry) =>
        samplesOf(entry, (_, run) => ({ over: { ...over, frame }, filter: run % 2 ? someRows : TRUE })),
      ),
    ],
    (input, samples) => ({ kind: "window", input, calls: callsOf(samples) }),
    0.7,
  );
});
