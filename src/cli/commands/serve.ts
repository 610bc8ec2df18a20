import { Command, Option } from "commander";

export function serveCommand(): Command {
  return new Command("serve")
    .description("Start the server")
    .option("--data-dir <dir>", "where tables are kept", "mortise-data")
    .option("--import-dir <dir>", "the only folder whose files SQL may read", ".")
    .option("--port <port>", "the HTTP port", Number, 8888)
    .addOption(new Option("--mysql-port <port>").hideHelp())
    .action(async (options) => {
      const { startServer } = await import("../../server/server.ts");
      const server = await startServer({ host: "127.0.0.1", allowedHosts: [], ...options });
      console.error(`Mortise is listening on ${server.url}`);
    });
}
