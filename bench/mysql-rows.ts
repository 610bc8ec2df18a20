// A million rows to the `mariadb` client, from Mortise and from MariaDB's own server. Both programs must be installed.
import { execFile, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdir, rm } from "node:fs/promises";
import { userInfo } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import type { Options } from "./compare.ts";
import { freePort, Mortise } from "./contenders.ts";
import { printHeading, printRow, race, times } from "./measure.ts";

const run = promisify(execFile);
const ROWS = 1_000_000;

const TABLE =
  "CREATE TABLE t (id BIGINT, n INT, name VARCHAR(40), price DECIMAL(10, 2), x DOUBLE, day DATE, at DATETIME)";
const VALUES = `seq, seq * 7919 % 100003, IF(seq % 10 = 0, NULL, CONCAT('customer number ', seq * 31 % 50021)),
  seq % 99991 * 0.01, seq % 9973 / 8, DATE '2020-01-01' + INTERVAL (seq % 1500) DAY,
  TIMESTAMP '2020-01-01 00:00:00' + INTERVAL (seq * 97) SECOND`;
const queries = {
  "seven columns": "SELECT * FROM t",
  "two integers": "SELECT id, n FROM t",
  "one text": "SELECT name FROM t",
};

const clientFlags = (port: number, sql: string): string[] => [
  "--no-defaults",
  "-h",
  "127.0.0.1",
  "-P",
  `${port}`,
  "-u",
  "root",
  "--batch",
  "--quick",
  "-e",
  sql,
];

async function discardRows(port: number, sql: string): Promise<void> {
  const [status] = await once(spawn("mariadb", clientFlags(port, `USE bench; ${sql}`), { stdio: "ignore" }), "exit");
  if (status !== 0) throw new Error(`The client failed on: ${sql}`);
}

async function digest(port: number): Promise<string> {
  const { stdout } = await run("mariadb", clientFlags(port, "SELECT * FROM bench.t ORDER BY id"), {
    maxBuffer: 2 ** 28,
  });
  return createHash("sha256").update(stdout).digest("hex");
}

async function startMariaDb(directory: string, port: number): Promise<() => Promise<unknown>> {
  const flags = ["--no-defaults", `--datadir=${directory}`, `--user=${userInfo().username}`];
  await run("mariadb-install-db", [...flags, "--auth-root-authentication-method=normal"]);
  // The whole table fits in its cache.
  const serving = ["--bind-address=127.0.0.1", `--port=${port}`, "--socket=socket", "--innodb-buffer-pool-size=1G"];
  const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin` };
  const child = spawn("mariadbd", [...flags, ...serving], { stdio: "ignore", env });
  process.once("exit", () => child.kill("SIGKILL"));
  while (!(await run("mariadb", clientFlags(port, "SELECT 1")).catch(() => false))) {
    if (child.exitCode !== null) throw new Error(`mariadbd exited with ${child.exitCode}`);
    await sleep(100);
  }
  return () => (child.kill("SIGKILL") ? once(child, "exit") : Promise.resolve());
}

export async function mysqlRows({ root, runs }: Options): Promise<void> {
  const directory = join(root, "mysql-rows");
  await rm(directory, { recursive: true, force: true });
  await mkdir(directory, { recursive: true });
  const [ours, theirs] = [await freePort(), await freePort()];
  const stopMariaDb = await startMariaDb(join(directory, "mariadb"), theirs);
  const mortise = await Mortise.start(join(directory, "mortise"), directory, "--mysql-port", `${ours}`);
  try {
    const fill = (source: string): string =>
      `CREATE DATABASE bench; USE bench; ${TABLE}; INSERT INTO t SELECT ${VALUES} FROM ${source}`;
    await run("mariadb", clientFlags(ours, fill(`TABLE(generate_series(1, ${ROWS})) AS s(seq)`)));
    await run("mariadb", clientFlags(theirs, fill(`seq_1_to_${ROWS}`)));
    await mortise.waitUntilHot();
    if ((await digest(ours)) !== (await digest(theirs))) throw new Error("The two servers' rows differ");
    printHeading("A million rows to the mariadb client, in ms", ["Columns", "Mortise", "MariaDB", "Mortise takes"]);
    for (const [name, sql] of Object.entries(queries)) {
      const [own = 0, peer = 0] = await race(
        [ours, theirs].map((port) => () => discardRows(port, sql)),
        runs,
      );
      printRow([name, own, peer, times(own / peer)]);
    }
  } finally {
    await Promise.all([mortise.stop(), stopMariaDb()]);
    await rm(directory, { recursive: true });
  }
}
