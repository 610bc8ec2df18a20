// Committing files, beside git, and querying them, beside DuckDB on the same files in a folder.
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { commitUrl, REPOS } from "../src/client/repos.ts";
import { writeBundle } from "../src/repos/bundle.ts";
import type { Options } from "./compare.ts";
import { DuckDb, Mortise, PROGRAM } from "./contenders.ts";
import { expectSameRows, median, millisOf, printHeading, printRow, race, times } from "./measure.ts";

const FILES = 10_000;
const ROUNDS = 3;

/** Each round has other contents, so that nothing is stored already. */
const order = (id: number, round: number): string =>
  `${JSON.stringify({ id, round, store: id % 50, amount: id % 997, note: "n".repeat(id % 200) })}\n`;

export async function repos({ root, runs }: Options): Promise<void> {
  const directory = join(root, "repos");
  rmSync(directory, { recursive: true, force: true });
  mkdirSync(directory, { recursive: true });
  const server = await Mortise.start(join(directory, "data"), directory);
  const { client } = server;
  const env = { PATH: process.env.PATH, MORTISE_URL: server.url };
  const cli = (...args: string[]): string =>
    execFileSync(process.execPath, [PROGRAM, ...args], { env, encoding: "utf8" });
  const create = (name: string): Promise<unknown> => client.json("POST", REPOS, { json: { name } });
  const [files, copy] = [join(directory, "files"), join(directory, "copy")];
  mkdirSync(files);

  const [puts, commits]: [number[], number[]] = [[], []];
  for (let round = 0; round < ROUNDS; round += 1) {
    for (let id = 0; id < FILES; id += 1) writeFileSync(join(files, `${id}.json`), order(id, round));
    const settings = ["user.name=bench", "user.email=bench@localhost", "gc.auto=0"].flatMap((each) => ["-c", each]);
    const git = (...args: string[]): unknown =>
      execFileSync("git", [...settings, `--git-dir=${directory}/git${round}`, `--work-tree=${files}`, ...args], {
        env,
      });
    git("init", "-q", "-b", "master");
    await create(`orders${round}`);
    // Neither may pay for flushing what was written before it.
    execFileSync("sync");
    puts.push(await millisOf(() => cli("put", "file", "-r", `orders${round}@master:/`, "-f", files)));
    commits.push(await millisOf(() => [git("add", "."), git("commit", "-qm", "orders")]));
  }
  const last = `orders${ROUNDS - 1}@master`;
  cli("get", "file", "-r", last, "-o", copy);
  execFileSync("diff", ["-r", files, copy]);

  const peer = await DuckDb.open(":memory:");
  const totals = (from: string): string => `SELECT store, COUNT(*), SUM(amount) FROM ${from} GROUP BY store`;
  const queries = [
    () => server.run(totals(`TABLE(REPO_FILES('${last}:/*.json'))`)),
    () => peer.run(totals(`read_json('${files}/*.json')`)),
  ] as const;
  expectSameRows("REPO_FILES", (await queries[0]())(), (await queries[1]())());
  const [ours = 0, theirs = 0] = await race(queries, ROUNDS);

  printHeading(`Repos: ${FILES} small files`, ["What", "Mortise, ms", "Peer, ms", "Mortise's time over the peer's"]);
  const [put, commit] = [median(puts), median(commits)];
  printRow(["`put file -r`, beside `git add` and `git commit`", put, commit, times(put / commit)]);
  printRow(["GROUP BY over REPO_FILES, beside DuckDB on a folder", ours, theirs, times(ours / theirs)]);

  const sizes = [1000, 100_000];
  for (const length of sizes) {
    await create(`of${length}`);
    const all = Array.from({ length }, (_, id) => {
      const bytes = Buffer.from(order(id, -1));
      return { path: `${id}.json`, size: bytes.length, bytes };
    });
    await client.send("PUT", commitUrl({ repo: `of${length}` }, "/bundle"), Readable.from(writeBundle(all)));
  }
  let changes = 0;
  const changeOne = (length: number) => async (): Promise<void> => {
    const [repo, path] = [`of${length}`, `/${++changes % length}.json`];
    await client.send("PUT", commitUrl({ repo }, "/content", { path }), Readable.from([order(changes, -2)]));
    const found = await client.lines(commitUrl({ repo }, "/diff"));
    if (found.length !== 1) throw new Error(`One change made ${found.length} differences`);
  };
  printHeading("Repos: one changed file", ["What", ...sizes.map((length) => `Among ${length}, ms`)]);
  printRow(["Its commit and the diff, over HTTP", ...(await race(sizes.map(changeOne), 10 * runs))]);
  printHeading("Repos: a command", ["What", "ms"]);
  printRow(["`mortise list repo`", ...(await race([() => cli("list", "repo")], runs))]);

  peer.close();
  await server.stop();
  rmSync(directory, { recursive: true });
}
