import fc from "fast-check";
import { expect, test } from "vitest";
import { testServer } from "./support/server.ts";

function javaText(value: number) {
  if (Math.abs(value) >= 1e-3 && Math.abs(value) < 1e7) return Number.isInteger(value) ? `${value}.0` : `${value}`;
  return value
    .toExponential()
    .replace(/^(-?\d)e/, "$1.0e")
    .replace(/e\+?/, "E");
}

test("doubles are written as Java writes them, in results and by CAST", async () => {
  const powers = Array.from({ length: 60 }, (_, index) => Number(`1e${index - 30}`));
  const nearPowers = powers.flatMap((power) => [power, -power, power * (1 - 2 ** -53), power * (1 + 2 ** -52)]);
  const random = fc.sample(fc.double({ noNaN: true, noDefaultInfinity: true }), { numRuns: 300, seed: 1 });
  const values = [...nearPowers, ...random].filter((value) => value !== 0);
  const rows = values.map((value, index) => `(${index}, ${value.toExponential()})`);
  const server = await testServer();
  const csv = await server.text(`SELECT x, CAST(x AS VARCHAR) FROM (VALUES ${rows}) AS v(i, x) ORDER BY i`, {
    resultFormat: "csv",
  });
  expect(csv.trim().split("\n")).toEqual(values.map((value) => `${javaText(value)},${javaText(value)}`));
});
