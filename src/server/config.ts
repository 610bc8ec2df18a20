// The file that `serve --config` names. docs/config.md describes it.
import { readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { z } from "zod";
import { invalidInput } from "../base/errors.ts";
import { validated } from "../base/validate.ts";
import { pipelinesConfig } from "../pipelines/runner/runners.ts";
import { sparkConfig } from "../query/cluster/config.ts";
import { searchConfig } from "../sources/search/config.ts";
import { s3Config } from "../storage/s3/config.ts";

/** Each part of the server owns one key. */
function configSchema(folder: string) {
  const path = z.string().transform((given) => resolve(folder, given));
  return z.strictObject({
    search: searchConfig(path),
    spark: sparkConfig(path),
    s3: s3Config,
    pipelines: pipelinesConfig.optional(),
  });
}

export type Config = z.output<ReturnType<typeof configSchema>>;

/** Without a file, every key has its default. A path in the file is relative to the file. */
export async function readConfig(file: string | undefined): Promise<Config> {
  if (file === undefined) return configSchema(".").parse({});
  const what = `The config file ${file}`;
  const text = await readFile(file, "utf8").catch(({ code }) => {
    throw invalidInput(`${what} cannot be read (${code})`);
  });
  const { parseDocument } = await import("yaml");
  const document = parseDocument(text);
  // The parser's own message quotes the line, which may hold a password.
  const [fault] = document.errors;
  if (fault) throw invalidInput(`${what} is not valid YAML at line ${fault.linePos?.[0].line} (${fault.code})`);
  return validated(configSchema(dirname(file)), document.toJS() ?? {}, what);
}
