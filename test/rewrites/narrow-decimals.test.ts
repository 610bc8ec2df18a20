// Only a Parquet file brings a DECIMAL, so this rule has no text cases.
import { expect, test } from "vitest";
import { serverWithFiles } from "../fixtures/extern.ts";

test("narrow-decimals fires only where the stored values leave room", async () => {
  const { sql, text, from, parquet } = await serverWithFiles();
  const file = await parquet("SELECT 1.25::DECIMAL(15,2) AS small, 9999999999999.99::DECIMAL(15,2) AS large");
  await sql(`INSERT INTO prices SELECT * FROM ${from(file, { type: "parquet" })} PARTITIONED BY ALL`);
  const square = (name: string) => `SELECT SUM(${name} * ${name}) FROM prices`;
  expect(await text(`EXPLAIN ${square("small")}`)).toContain("narrow-decimals");
  expect(await text(square("small"))).toContain("[1.5625]");
  expect(await text(`EXPLAIN ${square("large")}`)).not.toContain("narrow-decimals");
  expect(await text(square("large"))).toContain("[99999999999999800000000000.0001]");
});
