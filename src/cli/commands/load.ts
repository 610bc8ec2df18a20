import type { Readable } from "node:stream";
import { Command, Option } from "commander";
import { invalidInput } from "../../base/errors.ts";
import type { Upload } from "../../client/upload.ts";
import { stopSignal } from "../signals.ts";

interface LoadFlags {
  readonly table: string;
  readonly append?: boolean;
  readonly replace?: boolean;
  readonly delimiter?: string;
}

const EXAMPLES = `
The server is found by MORTISE_URL (default http://127.0.0.1:8888).

Examples:
  mortise load orders.csv --table orders
  mortise load clicks.json.gz --table clicks --append --time-column time --partition-by DAY`;

const READ_BYTES = 2 ** 20;

export function loadCommand(): Command {
  const choice = (flags: string, help: string, ...choices: string[]): Option =>
    new Option(flags, help).choices(choices);
  return new Command("load")
    .description("Upload a JSON, CSV, TSV or Parquet file into a table, finding its columns and their types")
    .argument("<file>", "gzipped or not; - is standard input")
    .requiredOption("-t, --table <name>", "the table; if it exists, --append or --replace is needed")
    .addOption(new Option("--append", "add the rows to the table").conflicts("replace"))
    .option("--replace", "put the rows in place of all the table's")
    .option("--time-column <name>", "the column for __time (default: a column of times that has no gaps)")
    .option("--time-format <format>", "seconds or millis since 1970, or a Joda pattern")
    .option("--partition-by <period>", "HOUR, DAY, MONTH, YEAR or a period such as P1W (default: ALL)")
    .addOption(choice("--format <format>", "by default, found from the content", "json", "csv", "tsv", "parquet"))
    .option("--encoding <name>", "such as windows-1252 (default: UTF-8)")
    .option("--delimiter <text>", "what separates fields; \\t is a tab")
    .option("--no-quotes", 'take " as an ordinary character')
    .option("--header", "the first row holds names")
    .option("--no-header", "the first row holds data")
    .option("--skip <lines>", "how many lines stand above the table")
    .addOption(choice("--decimal <mark>", "how to read 1,234 and 1.234", "point", "comma"))
    .addOption(choice("--dates <order>", "how to read 01/02/2024", "day-first", "month-first"))
    .option("--null <text>", "text that stands for NULL, such as NA")
    .option("--text <column>", "keep a column as text; may be repeated", (name, names: string[] = []) => [
      ...names,
      name,
    ])
    .addHelpText("after", EXAMPLES)
    .action(run);
}

async function run(file: string, { append, replace, delimiter, ...flags }: LoadFlags): Promise<void> {
  const [{ Client }, { upload }, { formatTable }, { counted, duration, printable, withProgress }] = await Promise.all([
    import("../../client/client.ts"),
    import("../../client/upload.ts"),
    import("../table.ts"),
    import("../terminal.ts"),
  ]);
  const [client, signal, began] = [new Client(), stopSignal(), performance.now()];
  const { body, size } = await openFile(file);
  const parameters = {
    ...flags,
    file: file === "-" ? "Standard input" : file,
    mode: append ? "append" : replace ? "replace" : "create",
    delimiter: delimiter === "\\t" ? "\t" : delimiter,
  };
  const found = await withProgress("Uploading and reading", (report) => {
    let sent = 0;
    // Paused, or this listener would start the flow before the request is ready for it.
    body.pause().on("data", ({ length }: Buffer) => {
      sent += length;
      if (size > 0) report(sent / size);
    });
    return upload(client, body, parameters, signal);
  });
  const { rows } = await withProgress("Writing", (onProgress) => client.follow(found.taskId, { onProgress, signal }));
  const heads = ["column", "type"].map((name) => ({ name, type: "VARCHAR" }));
  const lines = found.columns.map(({ name, type }) => [name, type]);
  process.stdout.write(formatTable(heads, lines));
  console.error(printable(`${howRead(found)} in ${duration(performance.now() - began)}`));
  console.log(printable(`Loaded ${counted(rows, "row")} into ${flags.table}`));
}

async function openFile(file: string): Promise<{ readonly body: Readable; readonly size: number }> {
  if (file === "-") return { body: process.stdin, size: 0 };
  const { open } = await import("node:fs/promises");
  const handle = await open(file).catch(({ code }) => {
    throw invalidInput(`${file} ${code === "ENOENT" ? "does not exist" : `cannot be read (${code})`}`);
  });
  const stats = await handle.stat();
  if (stats.isDirectory()) throw invalidInput(`${file} is a folder; load its files one by one, with --append`);
  return { body: handle.createReadStream({ highWaterMark: READ_BYTES }), size: stats.size };
}

function howRead({ format, delimiter, skippedLines, timeColumn }: Upload): string {
  const facts = [
    format === "csv" && delimiter && delimiter !== "," && `fields separated by '${delimiter}'`,
    skippedLines && `starting at line ${skippedLines + 1}`,
    timeColumn ? `__time from '${timeColumn}'` : "no time column, so __time is 1970-01-01",
  ];
  return `Read as ${format} (${facts.filter(Boolean).join("; ")})`;
}
