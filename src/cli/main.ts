// The command line. Each command's code is loaded only when it runs, which keeps every start quick.
import { basename } from "node:path";
import { Command } from "commander";
import { MortiseError } from "../base/errors.ts";
import { version } from "../base/version.ts";
import { datagenCommand } from "./commands/datagen.ts";
import { demoCommand } from "./commands/demo.ts";
import { loadCommand } from "./commands/load.ts";
import { serveCommand } from "./commands/serve.ts";
import { sqlCommand } from "./commands/sql.ts";
import { metricsCommand } from "./metrics/command.ts";

const program = new Command(basename(`${process.argv[1]}`) === "pachctl" ? "pachctl" : "mortise")
  .version(version)
  .description("A SQL server that tunes its joins by itself");
program.addCommand(demoCommand());
program.addCommand(serveCommand());
program.addCommand(datagenCommand());
program.addCommand(sqlCommand());
program.addCommand(loadCommand());
program.addCommand(metricsCommand());
if (!program.commands.some((command) => command.name() === process.argv[2]))
  (await import("./pachctl/verbs.ts")).addVerbs(program);

// A reader such as `head` may leave early. The status is the one that SIGPIPE gives other programs.
process.stdout.on("error", ({ code }: NodeJS.ErrnoException) => {
  if (code !== "EPIPE") console.error(`Error: The output cannot be written (${code})`);
  process.exit(code === "EPIPE" ? 141 : 1);
});

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof MortiseError)) throw error;
  const { printable } = await import("./terminal.ts");
  console.error(`Error: ${error.message.split("\n").map(printable).join("\n")}`);
  process.exitCode = 1;
}
