// `npm run bench -- [suite...]`. docs/performance.md gives the method and the latest figures.
import { join } from "node:path";
import { parseArgs } from "node:util";
import { compare, type Options } from "./compare.ts";
import { ownSchema, tpch } from "./workloads/from-sql.ts";
import { largeNotebook, smallNotebook } from "./workloads/notebook.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  allowNegative: true,
  options: {
    dir: { type: "string", default: join(import.meta.dirname, "../bench-data") },
    runs: { type: "string", default: "7" },
    only: { type: "string" },
    reuse: { type: "boolean", default: false },
    clickhouse: { type: "boolean", default: true },
    explain: { type: "boolean", default: false },
  },
});
const options: Options = {
  ...values,
  root: values.dir,
  runs: Number(values.runs),
  only: values.only ? new RegExp(values.only) : undefined,
};
const tools = join(options.root, "tools");

const suites: Record<string, () => Promise<unknown>> = {
  notebook: () => compare(largeNotebook, options),
  "notebook-small": () => compare(smallNotebook, options),
  retail: () => compare(ownSchema("retail", "Retail: 8 M sales, random keys"), options),
  traffic: () => compare(ownSchema("traffic", "Traffic: 8 M requests, clustered keys"), options),
  tpch: () => compare(tpch(1, tools), options),
};

for (const name of positionals.length > 0 ? positionals : Object.keys(suites)) {
  const suite = suites[name];
  if (!suite) throw new Error(`There is no suite '${name}'. The suites are ${Object.keys(suites).join(", ")}`);
  await suite();
}
