// Starts a Spark cluster and MinIO on this machine, and keeps it until it is interrupted.
import { parseArgs } from "node:util";
import { startMinio } from "./minio.mjs";
import { startSpark } from "./spark/start.mjs";

const { values } = parseArgs({
  options: {
    workers: { type: "string", default: "2" },
    memory: { type: "string", default: "1g" },
    port: { type: "string", default: "15002" },
    minio: { type: "boolean", default: true },
    "minio-dir": { type: "string" },
  },
  allowNegative: true,
});

console.error("Starting Spark. The first run installs it, which takes a minute or two.");
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => process.exit());
const spark = await startSpark({ workers: Number(values.workers), memory: values.memory, port: Number(values.port) });
console.error(`Spark's own pages are at ${spark.ui}. Ctrl-C stops the cluster. To use it:\n`);
console.log(`mortise serve --spark ${spark.url}`);
