// Joins with 80% of 8 M rows on one key: as written, with a skew hint, and in stock DuckDB.
import { join } from "node:path";
import { type Connection, createConnection } from "mysql2/promise";
import { filesOf, inScratch, type Options, parquetLoad } from "./compare.ts";
import { DuckDb, freePort, Mortise } from "./contenders.ts";
import { expectSameRows, printHeading, printRow, type Rows, race, times } from "./measure.ts";
import { ownSchema } from "./workloads/from-sql.ts";

const workload = ownSchema("skew", "Skew: 8 M purchases, 80% of them by one buyer");
const keys = { integer: "buyer_id", text: "buyer_key" };

export async function skew(options: Options): Promise<void> {
  const files = await filesOf(workload, options);
  await inScratch(options, async (directory) => {
    const port = await freePort();
    const mortise = await Mortise.start(join(directory, "mortise"), files, "--mysql-port", `${port}`);
    const duckdb = await DuckDb.open(join(directory, "peer.duckdb"));
    const client = await createConnection({ host: "127.0.0.1", port, user: "root", database: "druid" });
    try {
      for (const table of workload.tables) {
        await mortise.run(parquetLoad(files, table));
        await duckdb.run(`CREATE TABLE ${table.name} AS FROM '${join(files, table.name)}.parquet'; CHECKPOINT`);
      }
      await mortise.waitUntilHot();
      await raceJoins(client, duckdb, options);
    } finally {
      client.destroy();
      duckdb.close();
      await mortise.stop();
    }
  });
}

async function raceJoins(client: Connection, duckdb: DuckDb, options: Options): Promise<void> {
  const ask = async (sql: string): Promise<Rows> => (await client.query({ sql, rowsAsArray: true }))[0] as Rows;
  const hot = new Map((await ask("SHOW SKEW FROM purchases")).map(([column, value]) => [column, value]));
  printHeading(workload.title, ["Query", "Plain, ms", "Hinted, ms", "DuckDB, ms", "Hint's cost", "Plain to DuckDB"]);
  for (const [type, key] of Object.entries(keys)) {
    for (const query of workload.queries) {
      const name = `${query.name}, ${type} key`;
      if (options.only?.test(name) === false) continue;
      const sql = query.sql("mortise").replaceAll("$key", key);
      const plain = sql.replace("[hint]", "");
      const hinted = sql.replace("[hint]", `[skew|p.${key}('${hot.get(key)}')]`);
      const theirs = plain.replace(/LEFT (SEMI|ANTI)/, "$1");
      const expected = (await duckdb.run(theirs))();
      for (const ours of [plain, hinted]) expectSameRows(name, await ask(ours), expected);
      if (!(await ask(`EXPLAIN VERBOSE ${hinted}`)).join().includes("SplitCastDataSink"))
        throw new Error(`${name}: the hinted join is not split`);
      const [whole = 0, split = 0, stock = 0] = await race(
        [() => ask(plain), () => ask(hinted), () => duckdb.run(theirs)],
        options.runs,
      );
      printRow([name, whole, split, stock, times(split / whole), times(stock / whole)]);
      for (const ours of options.explain ? [plain, hinted] : [])
        console.error((await ask(`EXPLAIN ANALYZE ${ours}`)).join("\n"));
    }
  }
}
