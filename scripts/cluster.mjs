// Starts a Spark cluster and MinIO on this machine, and keeps them until it is interrupted. docs/spark.md has the flags.
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { startMinio } from "./minio.mjs";
import { startSpark } from "./spark/start.mjs";

const { values } = parseArgs({
  allowNegative: true,
  options: {
    workers: { type: "string", default: "2" },
    memory: { type: "string", default: "1g" },
    port: { type: "string", default: "15002" },
    minio: { type: "boolean", default: true },
    "minio-port": { type: "string", default: "9000" },
    dir: { type: "string", default: "mortise-cluster" },
  },
});
const [workers, port, minioPort] = ["workers", "port", "minio-port"].map((name) => {
  if (/^\d+$/.test(values[name])) return Number(values[name]);
  console.error(`--${name} takes a whole number, not '${values[name]}'`);
  return process.exit(2);
});

console.error("Starting the cluster. The first run installs it, which takes a minute or two.");
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => process.exit());
try {
  const s3 = values.minio
    ? await startMinio({ port: minioPort || undefined, directory: resolve(values.dir) })
    : undefined;
  const spark = await startSpark({ workers, port, memory: values.memory, s3 });
  console.error(`Spark's own pages are at ${spark.ui}. Ctrl-C stops the cluster. To use it, in another terminal:\n`);
  for (const [name, value] of Object.entries(s3?.env ?? {})) console.log(`export ${name}=${value}`);
  const store = s3 ? ` --data-dir ${values.dir}/catalog --store s3://${s3.bucket}/tables` : "";
  console.log(`node bin/mortise.cjs serve --spark ${spark.url}${store}`);
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
