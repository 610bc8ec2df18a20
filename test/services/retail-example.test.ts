import { execFile } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { pipelineServer } from "../support/pipelines.ts";
import { mortise } from "../support/program.ts";
import { scratchDirectory } from "../support/server.ts";

test("the retail example runs as its script has it", async () => {
  const { url, read, job } = await pipelineServer();
  const programs = scratchDirectory();
  symlinkSync(resolve("bin/mortise.cjs"), join(programs, "mortise"));
  const env = { PATH: `${programs}:${process.env.PATH}`, MORTISE_URL: url, MORTISE_TOKEN: "test-token" };
  const { stdout } = await promisify(execFile)("examples/retail/run.sh", { env });

  expect(stdout).toContain("Harbour Road 1800p\nPark Street 11000p\n");
  expect(await read("purchases_by_town")).toEqual({
    "/Bristol.txt":
      "Harbour Road: chisel, 1800p\nHarbour Road: mallet, 2400p\nPark Street: plane, 9500p\nPark Street: rasp, 1500p\n",
    "/Leeds.txt": "Kirkgate: saw, 3200p\nKirkgate: clamp, 700p\n",
  });
  expect(await read("returns_by_town")).toEqual({
    "/Bristol.txt": "Harbour Road: mallet, 2400p\nPark Street: none\n",
    "/Leeds.txt": "Kirkgate: clamp, 700p\n",
    "/York.txt": "Shambles: none\n",
    "/unknown.txt": "An unknown store: gouge, 2100p\n",
  });
  const flushed = await mortise(["flush", "commit", "purchases@master"], { url });
  expect(flushed.stdout.match(/\w+_by_\w+/g)).toEqual(["purchases_by_town", "net_by_store", "net_by_town"]);
  expect(await job("net_by_town")).toMatchObject({ data_processed: 1, data_skipped: 2 });
});
