// Each file format into a table and out again, beside DuckDB turning the same file into Parquet.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createReadStream, createWriteStream, rmSync, statSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { createGzip } from "node:zlib";
import { filesOf, inScratch, type Options, type Workload } from "./compare.ts";
import { DuckDb, Mortise, PROGRAM } from "./contenders.ts";
import { expectSameRows, median, megabytes, millisOf, printHeading, printRow, times } from "./measure.ts";
import { clicksFile } from "./workloads/notebook.ts";

const RUNS = 3;
/** Of the workload's clicks, so that the suite ends within two minutes. */
const ROWS = 1_000_000;
const SUMMARY = "SELECT COUNT(*), COUNT(DISTINCT user_id), COUNT(DISTINCT client_ip) FROM";

const json = { type: "json" };
const csv = { type: "csv", findColumnsFromHeader: true };
const formats: Readonly<Record<string, object>> = {
  "clicks.json": json,
  "clicks.csv": csv,
  "clicks.csv.gz": csv,
  "clicks.csv.zst": csv,
  "clicks.parquet": { type: "parquet" },
};

/** The median times. They take turns, and `between` runs untimed after each. */
async function timed(contenders: readonly (() => unknown)[], between: () => Promise<void>): Promise<number[]> {
  const all = contenders.map((): number[] => []);
  for (let run = 0; run < RUNS; run += 1) {
    for (const [place, contender] of contenders.entries()) {
      all[place]?.push(await millisOf(contender));
      await between();
    }
  }
  return all.map(median);
}

export async function loading(workload: Workload, options: Options): Promise<void> {
  const original = clicksFile(await filesOf(workload, options));
  await inScratch(options, async (scratch) => {
    const path = (name: string): string => join(scratch, name);
    const duckdb = await DuckDb.open(":memory:");
    await duckdb.run(
      `CREATE TABLE clicks AS SELECT * REPLACE (time::TIMESTAMP AS time) FROM '${original}' LIMIT ${ROWS}`,
    );
    const names = (await duckdb.run("DESCRIBE clicks"))().map(([name]) => String(name));
    const others = names.filter((name) => name !== "time");
    const asWritten = "SELECT * REPLACE (strftime(time, '%Y-%m-%dT%H:%M:%S.%gZ') AS time) FROM clicks";
    for (const name of ["clicks.json", "clicks.csv", "clicks.csv.zst"])
      await duckdb.run(`COPY (${asWritten}) TO '${path(name)}'`);
    await duckdb.run(`COPY clicks TO '${path("clicks.parquet")}'`);
    await pipeline(
      createReadStream(path("clicks.csv")),
      createGzip({ level: 1 }),
      createWriteStream(path("clicks.csv.gz")),
    );
    const expected = (await duckdb.run(`${SUMMARY} clicks`))();

    // Without a hot copy, whose building would run into the next contender's turn.
    const mortise = await Mortise.start(path("data"), scratch, "--hot-budget", "0", "--export-dir", scratch);
    const web = createServer((_, response) =>
      createReadStream(path("clicks.json"), { highWaterMark: 2 ** 20 }).pipe(response),
    );
    await once(web.listen(0, "127.0.0.1"), "listening");
    const check = async (): Promise<void> =>
      expectSameRows("loading", (await mortise.run(`${SUMMARY} clicks`))(), expected);
    const extern = (source: object, format: object) => (): unknown => {
      const columns = names.map((name) => `"${name}" ${name === "time" ? "TIMESTAMP" : "VARCHAR"}`);
      return mortise.run(`REPLACE INTO clicks OVERWRITE ALL SELECT "time" AS __time, ${others}
        FROM TABLE(EXTERN('${JSON.stringify(source)}', '${JSON.stringify(format)}')) EXTEND (${columns}) PARTITIONED BY ALL`);
    };
    const load = (name: string) => (): unknown =>
      promisify(execFile)(process.execPath, [PROGRAM, "load", path(name), "--table", "clicks", "--replace"], {
        env: { ...process.env, MORTISE_URL: mortise.url },
      });
    const peer = (name: string) => (): unknown =>
      duckdb.run(`COPY (FROM '${path(name)}') TO '${path("peer.parquet")}'`);
    const sizeOf = (name: string): number => megabytes(statSync(path(name)).size);
    const isChosen = (name: string): boolean => options.only?.test(name) !== false;

    const heads = ["File", "MB", "DuckDB, ms", "EXTERN, ms", "Time taken", "`mortise load`, ms", "Time taken"];
    printHeading(`Loading ${ROWS.toLocaleString("en-US")} clicks`, heads);
    for (const [name, format] of Object.entries(formats).filter(([name]) => isChosen(name))) {
      const contenders = [extern({ type: "local", files: [name] }, format), load(name), peer(name)];
      const [ours = 0, loaded = 0, theirs = 0] = await timed(contenders, check);
      printRow([name, sizeOf(name), theirs, ours, times(ours / theirs), loaded, times(loaded / theirs)]);
    }
    if (isChosen("http")) {
      const source = { type: "http", uris: [`http://127.0.0.1:${(web.address() as AddressInfo).port}/`] };
      const [ours = 0, theirs = 0] = await timed([extern(source, json), peer("clicks.json")], check);
      printRow([
        "clicks.json by HTTP; DuckDB reads the disk",
        sizeOf("clicks.json"),
        theirs,
        ours,
        times(ours / theirs),
        "",
        "",
      ]);
    }

    printHeading("Exporting them", ["File", "DuckDB, ms", "Mortise, ms", "Time taken"]);
    await extern({ type: "local", files: ["clicks.parquet"] }, { type: "parquet" })();
    for (const format of ["csv", "json", "parquet"].filter((each) => isChosen(`export.${each}`))) {
      const target = path(`export.${format}`);
      const contenders = [
        () => mortise.run(`INSERT INTO EXTERN('${target}') AS ${format} SELECT * FROM clicks`),
        () => duckdb.run(`COPY (FROM '${path("clicks.parquet")}') TO '${target}'`),
      ];
      let checked = 0;
      const [ours = 0, theirs = 0] = await timed(contenders, async () => {
        if (checked++ === 0) expectSameRows("exporting", (await duckdb.run(`${SUMMARY} '${target}'`))(), expected);
        rmSync(target);
      });
      printRow([`export.${format}`, theirs, ours, times(ours / theirs)]);
    }
    web.close();
    await mortise.stop();
    duckdb.close();
  });
}
