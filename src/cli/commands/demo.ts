import { Command } from "commander";
import { port } from "../flags.ts";
import { stopSignal } from "../signals.ts";

const EXAMPLES = `
Examples:
  mortise demo
  mortise demo --no-serve`;

export function demoCommand(): Command {
  return new Command("demo")
    .description("Generate clicks and users, join them in several ways, and keep serving them with the console")
    .option("--no-serve", "exit after the queries")
    .option("--port <port>", "the HTTP port (default: 8888, or a free one if that is taken)", port)
    .addHelpText("after", EXAMPLES)
    .action(async (options) => {
      const stopped = stopSignal();
      const { runDemo } = await import("../demo/demo.ts");
      if ((await runDemo(options, stopped)) === "interrupted") process.exitCode = 130;
    });
}
