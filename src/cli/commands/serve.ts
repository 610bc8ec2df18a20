import { once } from "node:events";
import { statSync } from "node:fs";
import { Command, InvalidArgumentError } from "commander";
import { hostNames, port, size } from "../flags.ts";
import { stopSignal } from "../signals.ts";

interface ServeFlags {
  readonly config?: string;
  readonly searchUrl?: string;
  readonly spark?: string;
  readonly dataDir: string;
  readonly importDir: string;
  readonly exportDir?: string;
  readonly host: string;
  readonly port: number;
  readonly mysqlPort?: number;
  readonly allowedHosts?: string[];
  readonly memoryLimit?: number;
  readonly store?: string;
  readonly cacheSize?: number;
  readonly hotBudget?: number;
}

const LEAST_MEMORY_MB = 64;
const MYSQL_PORT = 9030;

export function serveCommand(): Command {
  return new Command("serve")
    .description("Start the server")
    .option("--config <file>", "a YAML file of further settings")
    .option("--data-dir <dir>", "where tables are kept", "mortise-data")
    .option("--import-dir <dir>", "the only folder whose files SQL may read", folder, ".")
    .option("--export-dir <dir>", "the only folder in which SQL may write files (default: none)", folder)
    .option("--host <address>", "the loopback address to listen on", "127.0.0.1")
    .option("--port <port>", "the HTTP port; 0 takes a free one", port, 8888)
    .option("--mysql-port <port>", "the MySQL port (default: 9030, or a free one if --port is 0)", port)
    .option("--search-url <url>", "an OpenSearch or Elasticsearch cluster, as the schema 'search'")
    .option("--spark <url>", "a Spark Connect server for large work, as sc://HOST:PORT")
    .option("--allowed-hosts <names>", "names that clients may call this server by, besides localhost", hostNames)
    .option("--memory-limit <size>", "the engine's memory, past which it spills (default: half of RAM)", memory)
    .option("--hot-budget <size>", "disk for the hot copy; 0 turns it off (default: a quarter of the disk)", size)
    .option("--store <uri>", "keep segments and repo files in s3://BUCKET/PREFIX, not in the data directory")
    .option("--cache-size <size>", "disk for local copies of what is in S3 (default: a quarter of the disk)", size)
    .addHelpText("after", "\nExample:\n  mortise serve --data-dir ~/mortise-data --memory-limit 4GB")
    .action(serve);
}

async function serve({ allowedHosts = [], memoryLimit, hotBudget, ...flags }: ServeFlags): Promise<void> {
  const stopped = once(stopSignal(), "abort");
  const { startServer } = await import("../../server/server.ts");
  const mysqlPort = flags.mysqlPort ?? (flags.port === 0 ? 0 : MYSQL_PORT);
  const server = await startServer({
    ...flags,
    mysqlPort,
    allowedHosts,
    memoryBytes: memoryLimit,
    hotBytes: hotBudget,
  });
  console.error(`Mortise is listening on ${server.url}`);
  console.error(`The console is at ${server.consoleUrl}`);
  console.error(`For MySQL clients: mariadb -h ${flags.host} -P ${server.mysqlPort} -u root`);
  await stopped;
  await server.close();
}

function folder(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return path;
  throw new InvalidArgumentError("There is no such folder.");
}

function memory(text: string): number {
  if (size(text) >= LEAST_MEMORY_MB * 2 ** 20) return size(text);
  throw new InvalidArgumentError(`The least is ${LEAST_MEMORY_MB}MB.`);
}
