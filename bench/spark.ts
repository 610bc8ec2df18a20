// Mortise on Spark beside stock Spark SQL: the same two one-core workers, the same segments, adaptive execution on.
import { copyFileSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { startSpark } from "../scripts/spark/start.mjs";
import { quoteType } from "../src/engines/spark/quote.ts";
import { TableCatalog } from "../src/storage/catalog.ts";
import { Database } from "../src/storage/database.ts";
import { monitorOf, stockSession } from "../test/support/stock-spark.ts";
import { filesOf, inScratch, type Options, once, parquetLoad, type Workload } from "./compare.ts";
import { DuckDb, Mortise } from "./contenders.ts";
import { expectSameRows, geometricMean, printHeading, printRow, type Rows, race, times } from "./measure.ts";
import { largeNotebook } from "./workloads/notebook.ts";

type Cluster = Awaited<ReturnType<typeof startSpark>>;
type Stock = Awaited<ReturnType<typeof stockSession>>;

const [ORDERS, CUSTOMERS] = [16_000_000, 3_000_000];
const HOT_PERCENTS = [0, 20, 50, 80];
/** A run takes seconds, so this suite makes one for each five that the others make, after the one that checks its answer. */
const RUNS_FOR_ONE = 5;

/** The sum reads both sides, so no rewrite can spare the join a row. */
const skewedJoin = (percent: number, hint = ""): string =>
  `SELECT ${hint} c.region, COUNT(*) AS orders, SUM(LEAST(o.amount, c.credit)) AS covered
  FROM orders_${percent} o JOIN customers c ON o.customer_id = c.customer_id GROUP BY c.region`;

const skewed: Workload = {
  id: "spark-skew",
  title: "16 M orders joined to 3 M customers",
  tables: ["customers", ...HOT_PERCENTS.map((percent) => `orders_${percent}`)].map((name) => ({ name })),
  queries: [],
  async generate(directory): Promise<void> {
    const duckdb = await DuckDb.open(":memory:");
    const pick = (salt: number, count: number): string => `(hash(i, ${salt}) % ${count})::BIGINT`;
    const write = (name: string, items: string, rows: number): Promise<unknown> =>
      duckdb.run(`COPY (SELECT ${items} FROM range(${rows}) t(i)) TO '${join(directory, name)}.parquet'`);
    await write(
      "customers",
      `i AS customer_id, 'region ' || ${pick(1, 50)} AS region, ${pick(2, 1000)} AS credit`,
      CUSTOMERS,
    );
    for (const percent of HOT_PERCENTS) {
      const customer = `if(${pick(3, 100)} < ${percent}, 1001, ${pick(4, CUSTOMERS)})`;
      await write(`orders_${percent}`, `${customer} AS customer_id, ${pick(5, 1000)} AS amount`, ORDERS);
    }
    duckdb.close();
  },
};

/** What a user who knows the data would set: no broadcast of the customers, few partitions, and hot ones cut up early. */
const TUNED = {
  "spark.sql.autoBroadcastJoinThreshold": -1,
  "spark.sql.shuffle.partitions": 4,
  "spark.sql.adaptive.forceOptimizeSkewedJoin": true,
  "spark.sql.adaptive.skewJoin.skewedPartitionFactor": 2,
  "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes": "16MB",
  "spark.sql.adaptive.advisoryPartitionSizeInBytes": "16MB",
};

export async function spark(options: Options): Promise<void> {
  const cluster = await startSpark({ memory: "3g" });
  const short = { ...options, runs: Math.max(1, Math.round(options.runs / RUNS_FOR_ONE)) };
  try {
    if (!options.only || HOT_PERCENTS.some((percent) => options.only?.test(`${percent}%`)))
      await withTables(skewed, cluster, short, (mortise, open) => raceSkew(mortise, open, cluster, short));
    if (largeNotebook.queries.some(({ name }) => options.only?.test(name) !== false))
      await withTables(largeNotebook, cluster, short, (mortise, open) => raceNotebook(mortise, open, cluster, short));
  } finally {
    await cluster.stop();
  }
}

/** `open` gives a stock session, in which each of Mortise's tables is a view of its segments. */
async function withTables(
  workload: Workload,
  cluster: Cluster,
  options: Options,
  work: (mortise: Mortise, open: (settings?: typeof TUNED) => Promise<Stock>) => Promise<void>,
): Promise<void> {
  const files = await filesOf(workload, options);
  await inScratch(options, async (scratch) => {
    const home = options.reuse ? join(options.root, workload.id, "spark") : scratch;
    mkdirSync(home, { recursive: true });
    const directory = join(home, "data");
    const start = (): Promise<Mortise> => Mortise.start(directory, files, "--hot-budget", "0", "--spark", cluster.url);
    await once(join(home, "loaded"), async () => {
      const loader = await start();
      loader.context = { ...workload.context, engine: "embedded" };
      if (workload.load) await workload.load(loader, files);
      else for (const table of workload.tables) await loader.run(parquetLoad(files, table));
      await loader.stop();
    });
    const views = viewsOf(directory, scratch);
    const mortise = await start();
    mortise.context = { ...workload.context, engine: "spark" };
    const sessions: Stock[] = [];
    try {
      await work(mortise, async (settings) => {
        const session = await stockSession(cluster.url, settings);
        sessions.push(session);
        for (const statement of views) await session.run(statement);
        return session;
      });
    } finally {
      for (const session of sessions) session.close();
      await mortise.stop();
    }
  });
}

/** The catalog is read from a copy, since a process that has opened one keeps its lock. */
function viewsOf(directory: string, scratch: string): string[] {
  for (const name of readdirSync(directory).filter((each) => each.startsWith("catalog.")))
    copyFileSync(join(directory, name), join(scratch, name));
  const database = new Database(scratch, () => {});
  const { tables } = new TableCatalog(database);
  database.close();
  return [...tables.values()].flatMap(({ name, columns, segments }) => {
    const schema = columns.map(({ id, type }) => `${segments[0]?.fields[id]?.name} ${quoteType(type)}`);
    const path = join(directory, "segments", `{${segments.map(({ key }) => key)}}`);
    return [
      `CREATE TEMP VIEW ${name}_files (${schema}) USING parquet OPTIONS (path 'file://${path}')`,
      `CREATE TEMP VIEW ${name} (${columns.map((column) => column.name)}) AS SELECT * FROM ${name}_files`,
    ];
  });
}

const millions = (rows: number): string => (rows / 1e6).toFixed(2);

async function explain(mortise: Mortise, sql: string, options: Options): Promise<void> {
  if (options.explain) console.error((await mortise.run(`EXPLAIN ANALYZE ${sql}`))().join("\n"));
}

async function raceSkew(
  mortise: Mortise,
  open: (settings?: typeof TUNED) => Promise<Stock>,
  cluster: Cluster,
  options: Options,
): Promise<void> {
  const monitor = monitorOf(cluster.ui);
  const [stock, tuned] = [await open(), await open(TUNED)];
  const names = ["Mortise", "Defaults", "Tuned, sort-merge", "Tuned, hash"];
  const moved: { percent: number; shuffled: number[]; busiest: number[] }[] = [];
  printHeading(`${skewed.title}, ms`, [
    "One customer's share",
    ...names,
    "Defaults to Mortise",
    "Best tuned to Mortise",
  ]);
  for (const percent of HOT_PERCENTS.filter((each) => options.only?.test(`${each}%`) !== false)) {
    const contenders: (() => Promise<Rows>)[] = [
      async () => (await mortise.run(skewedJoin(percent)))(),
      () => stock.run(skewedJoin(percent)),
      () => tuned.run(skewedJoin(percent)),
      () => tuned.run(skewedJoin(percent, "/*+ SHUFFLE_HASH(c) */")),
    ];
    const first = [];
    for (const contender of contenders) first.push(await monitor.during(contender));
    for (const { result } of first.slice(1)) expectSameRows(`${percent}%`, first[0]?.result ?? [], result);
    moved.push({ percent, shuffled: first.map((run) => run.shuffled), busiest: first.map((run) => run.busiest) });
    const [ours = 0, defaults = 0, ...others] = await race(contenders, options.runs);
    printRow([`${percent}%`, ours, defaults, ...others, times(defaults / ours), times(Math.min(...others) / ours)]);
    await explain(mortise, skewedJoin(percent), options);
  }
  printHeading("Millions of rows shuffled; and the most of those that one task read", [
    "One customer's share",
    ...names,
  ]);
  for (const { percent, shuffled, busiest } of moved)
    printRow([`${percent}%`, ...shuffled.map((rows, place) => `${millions(rows)}; ${millions(busiest[place] ?? 0)}`)]);
  printProjection(moved.map(({ percent, shuffled }) => ({ percent, ours: shuffled[0] ?? 0 })));
}

/** Whole, the join sends every row of the hot key to one worker, and spreads the others evenly. Split, it spreads all that it shuffles. */
function printProjection(measured: readonly { percent: number; ours: number }[]): void {
  const sizes = [10, 100];
  printHeading("A projection, not a measurement: millions of shuffled rows on the busiest worker", [
    "One customer's share",
    ...sizes.flatMap((workers) => [`${workers} workers, Mortise`, `${workers} workers, a plain shuffle`]),
  ]);
  for (const { percent, ours } of measured) {
    const hot = (ORDERS * percent) / 100;
    const isSplit = ours < ORDERS + CUSTOMERS - hot / 2;
    const whole = (workers: number): number => hot + (ORDERS + CUSTOMERS - hot) / workers;
    const cells = sizes.flatMap((workers) => [isSplit ? ours / workers : whole(workers), whole(workers)]);
    printRow([`${percent}%`, ...cells.map(millions)]);
  }
}

async function raceNotebook(
  mortise: Mortise,
  open: () => Promise<Stock>,
  cluster: Cluster,
  options: Options,
): Promise<void> {
  const monitor = monitorOf(cluster.ui);
  const stock = await open();
  const ratios: number[] = [];
  printHeading(`${largeNotebook.title}, on Spark`, [
    "Query",
    "Mortise, ms",
    "Stock, ms",
    "Ratio",
    "Millions of rows shuffled",
  ]);
  for (const { name, sql, check = sql, withoutJoin } of largeNotebook.queries) {
    if (withoutJoin || options.only?.test(name) === false) continue;
    const ours = await monitor.during(async () => (await mortise.run(check("mortise")))());
    const theirs = await monitor.during(() => stock.run(check("spark")));
    expectSameRows(name, ours.result, theirs.result);
    const [own = 0, other = 0] = await race(
      [() => mortise.run(sql("mortise")), () => stock.run(sql("spark"))],
      options.runs,
    );
    ratios.push(other / own);
    printRow([name, own, other, times(other / own), `${millions(ours.shuffled)} against ${millions(theirs.shuffled)}`]);
    await explain(mortise, sql("mortise"), options);
  }
  printRow(["Geometric mean", "", "", times(geometricMean(ratios)), ""]);
}
