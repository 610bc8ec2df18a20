// Small writes over the MySQL protocol, and the queries after them. The peer is DuckDB in process, on a durable file.
import { mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { createConnection } from "mysql2/promise";
import type { Options } from "./compare.ts";
import { DuckDb, freePort, Mortise } from "./contenders.ts";
import { expectSameRows, median, millisOf, printHeading, printRow, type Rows, race, times } from "./measure.ts";

const INSERTS = 10_000;
const SAMPLE = 500;
const LARGE_ROWS = 10_000_000;
const UPSERT_ROWS = 1000;
const UPSERTS = 12;

const COLUMNS = "id INT, city VARCHAR(20), amount DECIMAL(9,2), day DATE";
const row = (id: number, round = 0): string =>
  `(${id}, 'city ${id % 50}', ${(id + round) % 1000}.25, '2024-01-${10 + (id % 19)}')`;
const list = (length: number, item: (index: number) => string): string =>
  Array.from({ length }, (_, index) => item(index)).join();
const summary = (table: string): string => `SELECT city, count(*), sum(amount), sum(id) FROM ${table} GROUP BY city`;

export async function writes({ root, runs }: Options): Promise<void> {
  const directory = join(root, "writes");
  rmSync(directory, { recursive: true, force: true });
  mkdirSync(directory, { recursive: true });
  const port = await freePort();
  const server = await Mortise.start(join(directory, "data"), directory, "--mysql-port", `${port}`);
  const client = await createConnection({ host: "127.0.0.1", port, user: "root", rowsAsArray: true });
  const peer = await DuckDb.open(join(directory, "peer.duckdb"));
  const ours = async (sql: string): Promise<Rows> => (await client.query(sql))[0] as unknown as Rows;
  const compare = async (table: string): Promise<void> =>
    expectSameRows(table, await ours(summary(table)), (await peer.run(summary(table)))());
  const segmentFiles = (): string[] =>
    readdirSync(join(directory, "data/segments")).map((name) => join(directory, "data/segments", name));

  printHeading("Small writes", ["What", "Mortise, ms", "DuckDB in process, ms"]);
  const trickles: number[][] = [];
  const batches: number[] = [];
  for (const run of [ours, (sql: string) => peer.run(sql)]) {
    for (const table of ["trickled", "batched"]) await run(`CREATE TABLE ${table} (${COLUMNS})`);
    const each: number[] = [];
    for (let id = 0; id < INSERTS; id += 1)
      each.push(await millisOf(() => run(`INSERT INTO trickled VALUES ${row(id)}`)));
    trickles.push(each);
    batches.push(await millisOf(() => run(`INSERT INTO batched VALUES ${list(INSERTS, row)}`)));
  }
  printRow([`One-row INSERT, the first ${SAMPLE}`, ...trickles.map((each) => median(each.slice(0, SAMPLE)))]);
  printRow([
    `One-row INSERT, the last ${SAMPLE} of ${INSERTS}`,
    ...trickles.map((each) => median(each.slice(-SAMPLE))),
  ]);
  printRow([`One INSERT of ${INSERTS} rows of VALUES`, ...batches]);
  await server.waitUntilHot();
  await compare("trickled");
  await compare("batched");
  const [trickled = 0, batched = 0] = await race(
    ["trickled", "batched"].map((table) => () => ours(summary(table))),
    10 * runs,
  );

  const generated = (from: string): string =>
    `INSERT INTO large SELECT n, concat('city ', n % 50), n % 1000, DATE '2024-01-10' FROM ${from} AS s(n)`;
  await ours(`CREATE TABLE large (${COLUMNS}) PRIMARY KEY (id)`);
  await ours(generated(`TABLE(generate_series(1, ${LARGE_ROWS}))`));
  await peer.run(
    `CREATE TABLE large (${COLUMNS}, PRIMARY KEY (id)); ${generated(`generate_series(1, ${LARGE_ROWS})`)}`,
  );
  await server.waitUntilHot();
  const before = new Set(segmentFiles());
  const upserts = { ours: [] as number[], untilHot: [] as number[], peer: [] as number[] };
  for (let round = 0; round < UPSERTS; round += 1) {
    const rows = list(UPSERT_ROWS, (index) => row(1 + ((index * 9973 + round * 104_729) % LARGE_ROWS), round));
    upserts.ours.push(await millisOf(() => ours(`INSERT INTO large VALUES ${rows}`)));
    upserts.untilHot.push(await millisOf(() => server.waitUntilHot()));
    upserts.peer.push(await millisOf(() => peer.run(`INSERT OR REPLACE INTO large VALUES ${rows}`)));
  }
  await compare("large");
  printRow([`Upsert of ${UPSERT_ROWS} scattered rows into 10 M`, median(upserts.ours), median(upserts.peer)]);
  printRow(["Then until the hot copy has it", median(upserts.untilHot), ""]);
  const added = segmentFiles().filter((path) => !before.has(path));
  const kilobytes = Math.round(added.reduce((sum, path) => sum + statSync(path).size, 0) / 1000);
  console.log(`\nThe ${UPSERTS} upserts left ${kilobytes} kB of new files.`);
  console.log(`A query takes ${times(trickled / batched)} as long after the one-row INSERTs as after the single one.`);

  await client.end();
  peer.close();
  await server.stop();
  rmSync(directory, { recursive: true });
}
