// `npm run fuzz -- --queries N --seed S`: the test beside this file, for as long as is asked.
import { parseArgs } from "node:util";
import { startVitest } from "vitest/node";

const { values } = parseArgs({
  options: { queries: { type: "string", default: "10000" }, seed: { type: "string", default: "0" } },
});
await startVitest("test", ["test/rewrites/"], {
  run: true,
  disableConsoleIntercept: true,
  env: { FUZZ_QUERIES: values.queries, FUZZ_SEED: values.seed },
});
