import { once } from "node:events";
import { Command } from "commander";
import { hostNames, port } from "../flags.ts";
import { stopSignal } from "../signals.ts";

const EXAMPLES = `
Example:
  mortise datagen serve --output-dir generated
and then, in another terminal:
  curl localhost:9999/start --data '{"name": "users", "config_file": "clickstream/users_init.json",
    "total_events": 3, "target": {"type": "file", "path": "users.json"}}'
  curl localhost:9999/file/users.json`;

export function datagenCommand(): Command {
  const serve = new Command("serve")
    .description("Start the data generator's HTTP API")
    .option("--host <address>", "the loopback address to listen on", "127.0.0.1")
    .option("--port <port>", "the HTTP port; 0 takes a free one", port, 9999)
    .option("--allowed-hosts <names>", "names that clients may call it by, besides localhost and datagen", hostNames)
    .option("--output-dir <dir>", "where generated files are kept (default: a temporary folder, removed on exit)")
    .option("--import-dir <dir>", "the only folder whose files a replay may read", ".")
    .addHelpText("after", EXAMPLES)
    .action(async (flags) => {
      const stopped = once(stopSignal(), "abort");
      const { startGenerator } = await import("../../datagen/server.ts");
      const generator = await startGenerator({ allowedHosts: [], ...flags });
      console.error(`The data generator is listening on ${generator.url}, and writes to ${generator.outputDir}`);
      await stopped;
      await generator.close();
    });
  return new Command("datagen").description("Generate sample data").addHelpText("after", EXAMPLES).addCommand(serve);
}
