import { Command, Option } from "commander";
import { invalidInput } from "../../base/errors.ts";
import { stopSignal } from "../signals.ts";
import type { OutputOptions } from "../sql/output.ts";
import type { DialectName } from "../sql/script.ts";

interface SqlFlags extends OutputOptions {
  readonly file?: string;
  readonly dialect: DialectName;
}

const EXAMPLES = `
The server is found by MORTISE_URL (default http://127.0.0.1:8888).

Examples:
  mortise sql "SELECT TABLE_NAME FROM INFORMATION_SCHEMA.TABLES"
  mortise sql --file report.sql --format csv > report.csv
  mortise sql --dialect mysql "SHOW TABLES"
  mortise sql`;

export function sqlCommand(): Command {
  const formats: OutputOptions["format"][] = ["table", "csv", "json", "jsonl"];
  return new Command("sql")
    .description("Run SQL, or open a prompt")
    .argument("[sql]", "statements with ; between them (default: standard input, or a prompt on a terminal)")
    .option("-f, --file <path>", "read the statements from a file")
    .addOption(new Option("--dialect <dialect>", "the SQL that you write").choices(["druid", "mysql"]).default("druid"))
    .addOption(new Option("--format <format>", "how to print rows").choices(formats).default("table"))
    .option("--no-formula-guard", "in CSV, put no ' before text that a spreadsheet would take for a formula")
    .addHelpText("after", EXAMPLES)
    .action(run);
}

async function run(sql: string | undefined, { file, dialect, ...output }: SqlFlags): Promise<void> {
  if (sql !== undefined && file !== undefined) throw invalidInput("Give either SQL or --file, not both");
  const { Shell } = await import("../sql/shell.ts");
  const shell = new Shell(output, dialect);
  if (sql === undefined && file === undefined && process.stdin.isTTY) {
    const { prompt } = await import("../sql/prompt.ts");
    return prompt(shell);
  }
  const script = sql ?? (await readScript(file));
  const stopped = stopSignal();
  if (!(await shell.run(script, stopped))) process.exitCode = stopped.aborted ? 130 : 1;
}

async function readScript(file = "-"): Promise<string> {
  const { createReadStream } = await import("node:fs");
  const { buffer } = await import("node:stream/consumers");
  const name = file === "-" ? "Standard input" : file;
  const bytes = await buffer(file === "-" ? process.stdin : createReadStream(file)).catch(({ code }) => {
    throw invalidInput(`${name} ${code === "ENOENT" ? "does not exist" : `cannot be read (${code})`}`);
  });
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw invalidInput(`${name} is not UTF-8 text`);
  }
}
