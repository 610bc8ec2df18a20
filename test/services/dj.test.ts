import { execFile } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { scratchDirectory, testServer } from "../support/server.ts";

const run = promisify(execFile);
const VENV = ".cache/dj-venv";

test("DataJunction's own client pushes and queries a project with several sources", async () => {
  await run("python3", ["-m", "venv", VENV]);
  await run(`${VENV}/bin/pip`, [
    "install",
    "--quiet",
    "--no-compile",
    "--requirement",
    "test/services/dj-requirements.txt",
  ]);
  const server = await testServer();
  for (const sql of readFileSync("examples/orders/tables.sql", "utf8")
    .split(";")
    .filter((each) => each.trim()))
    await server.sql(sql);
  // Inside a git checkout the client would add the branch to the namespace.
  const project = scratchDirectory();
  cpSync("examples/orders/model", project, { recursive: true });
  const env = {
    ...process.env,
    DJ_URL: server.url,
    DJ_USER: "any",
    DJ_PWD: "any",
    PROJECT: project,
    PYTHONDONTWRITEBYTECODE: "1",
  };

  await run(`${VENV}/bin/dj`, ["push", project], { env });
  expect(await server.get("/metrics/")).toContain("orders.completed_orders");
  const { stderr } = await run(`${VENV}/bin/python`, ["test/services/dj_checks.py"], { env });
  expect(stderr).toMatch(/Ran [1-9]\d* tests.*\n\nOK\n/);
});
