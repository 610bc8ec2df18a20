// Asks the demo's questions in every way, and reports the answers and times.
import type { Client } from "../../client/client.ts";
import { allRows } from "../../client/result.ts";
import { formatTable } from "../table.ts";
import { duration } from "../terminal.ts";
import type { Question } from "./sql.ts";

/** `now` stands for CURRENT_TIMESTAMP in every strategy, so that all look at the same last day. */
export async function ask(
  client: Client,
  { title, strategies }: Question,
  now: Date,
  signal?: AbortSignal,
): Promise<string> {
  const context = { sqlCurrentTimestamp: now.toISOString(), useCache: false };
  const runs = [];
  for (const [name, sql] of Object.entries(strategies)) {
    const began = performance.now();
    const result = await client.query(sql, { context, signal });
    const rows = await allRows(result);
    runs.push({ name, millis: performance.now() - began, table: formatTable(result.columns, rows) });
  }
  const answer = runs[0]?.table;
  const width = Math.max(...runs.map(({ name }) => name.length));
  const lines = runs.map(({ name, millis, table }, index) => {
    const timing = ` ${name.padEnd(width)} ${duration(millis).padStart(7)}`;
    if (index === 0) return timing;
    return table === answer ? `${timing}  same answer` : `${timing}  another answer:\n${table}`;
  });
  return `\n${title}\n\n${answer}\n${lines.join("\n")}`;
}
