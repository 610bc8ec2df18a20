// The command line. Each command's code is loaded only when it runs, which keeps every start quick.
import { Command } from "commander";
import { MortiseError } from "../base/errors.ts";
import { version } from "../base/version.ts";
import { datagenCommand } from "./commands/datagen.ts";
import { serveCommand } from "./commands/serve.ts";

const program = new Command("mortise").version(version).description("A SQL server that tunes its joins by itself");
program.addCommand(serveCommand());
program.addCommand(datagenCommand());

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof MortiseError)) throw error;
  console.error(`Error: ${error.message}`);
  process.exitCode = 1;
}
