// `mortise load URL`. The server connects to the database; the URL goes to it in a request's body, which nothing logs.
import { invalidInput } from "../base/errors.ts";
import type { Client } from "../client/client.ts";
import { withProgress } from "./terminal.ts";

const FLAGS = ["table", "mode", "from", "query", "text", "timeColumn", "timeFormat", "partitionBy", "maxBadRows"];

/** Resolves, to the id of the task that writes the rows, once the server has them. */
export async function copyDatabase(
  client: Client,
  [url = "", ...others]: readonly string[],
  flags: Readonly<Record<string, unknown>>,
  signal: AbortSignal,
): Promise<{ readonly taskId: string }> {
  if (others.length > 0) throw invalidInput("A database's URL stands alone; name its table with --from");
  const { quotes, ...given } = flags;
  const stray = quotes
    ? Object.keys(given).find((name) => given[name] !== undefined && !FLAGS.includes(name))
    : "no-quotes";
  if (stray) throw invalidInput(`--${stray} is for files, not for a database`);
  const password = process.env[/^(jdbc:)?postgres/i.test(url) ? "PGPASSWORD" : "MYSQL_PWD"];
  const json = { ...given, url, password };
  return withProgress("Reading", () => client.json("POST", "/mortise/v1/load/database", { json, signal }));
}
