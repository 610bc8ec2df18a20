import { stringify } from "node:querystring";
import type { Readable } from "node:stream";
import type { Client } from "./client.ts";
import type { ResultColumn } from "./result.ts";

/** What the server found in the files. */
export interface Findings {
  readonly files: number;
  readonly sheet?: string;
  readonly passedOver?: readonly string[];
  readonly format: string;
  readonly delimiter?: string;
  readonly skippedLines?: number;
  readonly timeColumn?: string;
  readonly columns: readonly ResultColumn[];
}

/** docs/loading.md lists the parameters. The task may yet find other columns, and then says so in its `findings`. */
export function upload(
  client: Client,
  body: Readable,
  parameters: Readonly<Record<string, string | boolean | readonly string[] | undefined>>,
  options?: { readonly type?: string; readonly signal?: AbortSignal },
): Promise<Findings & { readonly taskId: string }> {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined);
  const path = `/mortise/v1/load?${stringify(Object.fromEntries(given))}`;
  return client.send("POST", path, body, options);
}
