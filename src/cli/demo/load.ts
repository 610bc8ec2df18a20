// Makes the demo's tables and lookup, through the HTTP API as any client would.
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Client } from "../../client/client.ts";
import { allRows } from "../../client/result.ts";
import type { Config } from "../../datagen/config.ts";
import { clicksConfig, usersConfig } from "../../datagen/configs/clickstream.ts";
import { type GenerateOptions, Generation } from "../../datagen/generate.ts";
import { counted, duration, withProgress } from "../terminal.ts";
import { LOOKUP_NAME, loadClicks, loadPreJoined, loadUsers, lookupEntries } from "./sql.ts";

export interface DemoSize {
  readonly users: number;
  /** Each makes 8,640 clicks in the two days. */
  readonly concurrentVisits: number;
}

const SPAN_MILLIS = 48 * 3_600_000;
const PROGRESS_MILLIS = 100;

/** Shows a bar while `work` runs, and then one line on what it made. */
export async function step(label: string, work: (report: (share: number) => void) => Promise<string>): Promise<void> {
  const began = performance.now();
  const made = await withProgress(label, work);
  console.error(`${label}: ${made} in ${duration(performance.now() - began)}`);
}

/** `directory` must be inside the server's import directory. */
export async function loadDemoData(
  client: Client,
  directory: string,
  size: DemoSize,
  signal: AbortSignal,
): Promise<void> {
  const tables: string[] = [];

  const load = (table: string, sql: string): Promise<void> =>
    step(`Loading ${table}`, async (onProgress) => {
      const { rows } = await client.follow(await client.submit(sql), { onProgress, signal });
      tables.push(table);
      return counted(rows, "row");
    });

  async function generateAndLoad(
    table: string,
    config: Config,
    options: GenerateOptions,
    sql: (path: string) => string,
  ): Promise<void> {
    const path = join(directory, `${table}.json`);
    await step(`Generating ${table}`, async (report) => {
      const generation = await Generation.prepare(config, { seed: 1, ...options });
      const ticker = setInterval(() => report(generation.shareDone), PROGRESS_MILLIS);
      await generation.writeFile(path, signal).finally(() => clearInterval(ticker));
      return counted(generation.records, "record");
    });
    await load(table, sql(path));
    await rm(path);
  }

  const twoDays = { start: Date.now() - SPAN_MILLIS, durationMillis: SPAN_MILLIS, concurrency: size.concurrentVisits };
  await generateAndLoad("users", usersConfig(), { totalEvents: size.users }, loadUsers);
  await generateAndLoad("clicks", clicksConfig(size.users), twoDays, loadClicks);
  await load("clicks_enhanced", loadPreJoined);

  await step(`Posting lookup.${LOOKUP_NAME}`, async () => {
    const entries = await allRows(await client.query(lookupEntries, { signal }));
    const json = { version: "1", lookupExtractorFactory: { type: "map", map: Object.fromEntries(entries) } };
    await client.json("POST", `/druid/coordinator/v1/lookups/config/__default/${LOOKUP_NAME}`, { json, signal });
    return counted(entries.length, "key");
  });

  await step("Building the hot copy", async (report) => {
    for (const [done, table] of tables.entries()) {
      // The server holds each poll open while the table is not ready.
      for (let percent = 0; percent < 100; ) {
        const path = `/druid/coordinator/v1/datasources/${table}/loadstatus`;
        percent = Number((await client.json<Record<string, number>>("GET", path, { signal }))[table]);
        report((done + percent / 100) / tables.length);
      }
    }
    return counted(tables.length, "table");
  });
}
