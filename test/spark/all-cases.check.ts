// Every SQL case on Spark: `npm run test:spark`. With SPARK_URL it uses that server, and otherwise starts one.
import { afterAll, test } from "vitest";
import { startSpark } from "../../scripts/spark/start.mjs";
import { runCasesOnSpark, runGeneratedOnSpark } from "../support/spark-cases.ts";
import { caseFiles } from "../support/sql-cases.ts";

const own = process.env.SPARK_URL ? undefined : await startSpark({ workers: 0, memory: "2g" });
const url = process.env.SPARK_URL ?? own.url;
afterAll(() => own?.stop());

for (const file of caseFiles) {
  test(file, async () => {
    const { answered, refusals } = await runCasesOnSpark(url, file);
    console.log([`${file}: ${answered} answered, ${refusals.length} refused`, ...refusals].join("\n  "));
  });
}

for (const seed of [0, 1, 2, 3, 4, 5, 6]) {
  test(`generated queries, seed ${seed}`, async () => console.table(await runGeneratedOnSpark(url, seed, 100)));
}
