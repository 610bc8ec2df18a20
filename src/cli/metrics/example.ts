// The project in examples/orders, for the demo.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Client } from "../../client/client.ts";
import { allRows } from "../../client/result.ts";
import { druid } from "../../sql/dialect.ts";
import { splitStatements } from "../../sql/split.ts";
import { pushProject } from "./push.ts";

const FOLDER = fileURLToPath(new URL("../../../examples/orders", import.meta.url));

/** Replaces its tables, and pushes its model. */
export async function pushOrdersExample(client: Client): Promise<void> {
  for (const sql of splitStatements(await readFile(join(FOLDER, "tables.sql"), "utf8"), druid))
    await allRows(await client.query(sql));
  await pushProject(client, join(FOLDER, "model"));
}
