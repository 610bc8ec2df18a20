// Each function family on 10 M rows, beside DuckDB's nearest built-in.
import { join } from "node:path";
import { filesOf, inScratch, type Options, parquetLoad, type Workload } from "./compare.ts";
import { DuckDb, Mortise } from "./contenders.ts";
import { expectSameRows, geometricMean, printHeading, printRow, race, times } from "./measure.ts";
import { aggregates, ownColumns, rowsOf, scalars, windows } from "./workloads/functions.ts";

const MOST_RUNS = 3;

/** Every row's value is computed, and few are sent. */
const overRows = (value: string): string => `SELECT MAX(v), COUNT(v) FROM (SELECT ${value} AS v FROM calls)`;
const someRows = (value: string): string => `SELECT id, ${value} FROM calls WHERE id < 5000`;
const byGroup = (value: string): string => `SELECT g, ${value} FROM calls GROUP BY g`;

const families = [
  ...Object.entries(scalars).map(([family, calls]) => ({ family, calls, timed: overRows, checked: someRows })),
  { family: "Aggregates", calls: aggregates, timed: byGroup, checked: byGroup },
  { family: "Windows", calls: windows, timed: overRows, checked: someRows },
];

function workloadOf(rows: number): Workload {
  return {
    id: `functions-${rows}`,
    title: `Functions on ${rows / 1e6} M rows, in ms`,
    tables: [{ name: "calls" }],
    queries: [],
    async generate(directory): Promise<void> {
      const duckdb = await DuckDb.open(":memory:");
      await duckdb.run(`COPY (${rowsOf(rows)}) TO '${join(directory, "calls.parquet")}'`);
      duckdb.close();
    },
  };
}

export async function functions(scale: number, options: Options): Promise<void> {
  const workload = workloadOf(Math.round(1e7 * scale));
  const files = await filesOf(workload, options);
  await inScratch(options, async (directory) => {
    const mortise = await Mortise.start(join(directory, "mortise"), files);
    const duckdb = await DuckDb.open(join(directory, "peer.duckdb"));
    try {
      await mortise.run(parquetLoad(files, { name: "calls" }).replace("SELECT *", `SELECT ${ownColumns}`));
      await duckdb.run(`CREATE TABLE calls AS FROM '${join(files, "calls.parquet")}'; CHECKPOINT`);
      await mortise.waitUntilHot();
      printHeading(workload.title, ["Call", "Mortise", "DuckDB", "Mortise takes"]);
      await raceCalls(mortise, duckdb, options);
    } finally {
      duckdb.close();
      await mortise.stop();
    }
  });
}

async function raceCalls(mortise: Mortise, duckdb: DuckDb, { only, runs }: Options): Promise<void> {
  for (const { family, calls, timed, checked } of families) {
    const ratios: number[] = [];
    for (const [ours, theirs = ours] of calls.filter(([call]) => only?.test(`${family} ${call}`) !== false)) {
      expectSameRows(ours, (await mortise.run(checked(ours)))(), (await duckdb.run(checked(theirs)))());
      const [own = 0, peer = 0] = await race(
        [() => mortise.run(timed(ours)), () => duckdb.run(timed(theirs))],
        Math.min(runs, MOST_RUNS),
      );
      ratios.push(own / peer);
      printRow([`\`${ours}\``, own, peer, times(own / peer)]);
    }
    if (ratios.length > 0) printRow([`**${family}**, geometric mean`, "", "", times(geometricMean(ratios))]);
  }
}
