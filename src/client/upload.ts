import { stringify } from "node:querystring";
import type { Readable } from "node:stream";
import type { Client } from "./client.ts";
import type { ResultColumn } from "./result.ts";

/** What the server found in a file, and the task that is writing it. */
export interface Upload {
  readonly taskId: string;
  readonly format: string;
  readonly delimiter?: string;
  readonly skippedLines?: number;
  readonly timeColumn?: string;
  readonly columns: readonly ResultColumn[];
}

/** docs/loading.md lists the parameters. */
export function upload(
  client: Client,
  body: Readable,
  parameters: Readonly<Record<string, string | boolean | readonly string[] | undefined>>,
  signal?: AbortSignal,
): Promise<Upload> {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined);
  const path = `/mortise/v1/load?${stringify(Object.fromEntries(given))}`;
  return client.send("POST", path, body, { signal });
}
