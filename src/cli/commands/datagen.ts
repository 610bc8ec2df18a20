import { Command } from "commander";

export function datagenCommand(): Command {
  const serve = new Command("serve")
    .description("Start the data generator's HTTP API")
    .option("--port <port>", "the HTTP port", Number, 9999)
    .option("--host <address>", "the loopback address to listen on", "127.0.0.1")
    .option(
      "--allowed-hosts <names>",
      "more names that clients may call it by, with commas between",
      (names) => names.split(","),
      [] as string[],
    )
    .option("--output-dir <dir>", "where generated files are kept (default: a temporary folder, removed on exit)")
    .option("--import-dir <dir>", "the only folder whose files a replay may read", ".")
    .action(async (options) => {
      const { startGenerator } = await import("../../datagen/server.ts");
      const generator = await startGenerator(options);
      for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, generator.close);
      console.error(`The data generator is listening on ${generator.url}, and writes to ${generator.outputDir}`);
    });
  return new Command("datagen").description("Generate sample data").addCommand(serve);
}
