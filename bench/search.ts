// Set operations and a join over one million documents, against the scrolling of `_source` that elasticsearch-sql does.
import { existsSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sendTo, startOpenSearch } from "../test/support/opensearch.ts";
import type { Options } from "./compare.ts";
import { Mortise } from "./contenders.ts";
import { expectSameRows, millisOf, note, printHeading, printRow, type Rows, race, times } from "./measure.ts";
import { loadSystems } from "./workloads/search-data.ts";

/** As in the example of upstream's manual. Its default is 1,000, which is slower. */
const PAGE = 5000;
const WANTED_KEYS = 1000;

interface Case {
  readonly name: string;
  readonly sql: string;
  peer(): Promise<Rows>;
}

function casesFor(url: string): Case[] {
  const send = sendTo(url);
  async function scroll(system: string | undefined, fields: string[], take: (row: unknown[]) => void): Promise<void> {
    const query = system ? { match_phrase: { system_name: system } } : { match_all: {} };
    let reply = await send("POST", "systems/_search?scroll=1m", { query, size: PAGE, _source: fields, sort: ["_doc"] });
    while (reply.hits.hits.length > 0) {
      for (const { _source } of reply.hits.hits) take(fields.map((field) => _source[field]));
      reply = await send("POST", "_search/scroll", { scroll: "1m", scroll_id: reply._scroll_id });
    }
    await send("DELETE", "_search/scroll", { scroll_id: reply._scroll_id });
  }
  const select = (fields: string[], system: string): string =>
    `SELECT ${fields} FROM systems WHERE system_name = '${system}'`;
  const minus = (name: string, fields: string[], left = "A", right = "B"): Case => ({
    name,
    sql: `${select(fields, left)} MINUS ${select(fields, right)}`,
    async peer() {
      const rows = new Map<string, unknown[]>();
      await scroll(left, fields, (row) => rows.set(row.join(), row));
      await scroll(right, fields, (row) => rows.delete(row.join()));
      return [...rows.values()];
    },
  });
  return [
    minus("MINUS, 100,000 left, 900,000 right", ["pk"]),
    minus("the same, on a keyword", ["code"]),
    minus("the same, on text that the server mapped", ["label"]),
    minus("the same, on two columns", ["pk", "letter"]),
    minus("MINUS, 900,000 left, 100,000 right", ["pk"], "B", "A"),
    {
      name: "UNION ALL of both",
      sql: `${select(["pk"], "A")} UNION ALL ${select(["pk"], "B")}`,
      async peer() {
        const rows: unknown[][] = [];
        for (const system of ["A", "B"]) await scroll(system, ["pk"], (row) => rows.push(row));
        return rows;
      },
    },
    {
      name: "join to a table of 1,000 rows",
      sql: "SELECT s.pk, s.note FROM systems s JOIN druid.wanted w ON s.pk = w.pk",
      async peer() {
        const rows: unknown[][] = [];
        const isWanted = (pk: number): boolean => pk % 100 === 0 && pk < 100 * WANTED_KEYS;
        await scroll(undefined, ["pk", "note"], (row) => isWanted(Number(row[0])) && rows.push(row));
        return rows;
      },
    },
  ];
}

export async function searchIndexes({ root, runs, only }: Options): Promise<void> {
  const data = join(root, "search-index");
  if (!existsSync(data)) {
    note("loading one million documents, once");
    const loader = await startOpenSearch();
    await loadSystems(loader.url);
    await loader.stop(`${data}.new`);
    renameSync(`${data}.new`, data);
  }
  const cluster = await startOpenSearch(data);
  const directory = mkdtempSync(join(tmpdir(), "mortise-bench-"));
  const mortise = await Mortise.start(join(directory, "data"), directory, "--search-url", cluster.url);
  try {
    const keys = Array.from({ length: WANTED_KEYS }, (_, place) => `(${100 * place})`);
    await mortise.run(`INSERT INTO wanted SELECT * FROM (VALUES ${keys}) AS v(pk) PARTITIONED BY ALL`);
    const cases = casesFor(cluster.url).filter(({ name }) => only?.test(name) ?? true);
    // The cluster's JVM compiles the peer's path before any of it is timed. The peer is slow, so it then runs once.
    await cases[0]?.peer();
    printHeading("Search indexes: 1 M documents, in ms", ["Query", "Mortise", "Scrolling _source", "Ratio"]);
    for (const [place, { name, sql, peer }] of cases.entries()) {
      let [body, theirs]: [ArrayBuffer, Rows] = [new ArrayBuffer(0), []];
      const ask = async (): Promise<void> => {
        // Nothing is answered from what the cluster remembers of an earlier run.
        await sendTo(cluster.url)("POST", "_cache/clear?request=true&query=true");
        body = await (await fetch(`${mortise.url}/_nlpcn/sql`, { method: "POST", body: sql })).arrayBuffer();
      };
      const peerMs = await millisOf(async () => {
        theirs = await peer();
      });
      for (let warming = place === 0 ? 5 : 0; warming > 0; warming--) await ask();
      const [ourMs = 0] = await race([ask], Math.min(runs, 5));
      const { hits } = JSON.parse(Buffer.from(body).toString());
      const text = (rows: Rows): Rows => [[rows.map(String).sort().join("\n")]];
      expectSameRows(
        name,
        text(hits.hits.map(({ _source }: { _source: object }) => Object.values(_source))),
        text(theirs),
      );
      printRow([name, ourMs, peerMs, times(peerMs / ourMs)]);
    }
  } finally {
    await mortise.stop();
    await cluster.stop();
    rmSync(directory, { recursive: true, force: true });
  }
}
