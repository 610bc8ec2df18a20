import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { testServer } from "../support/server.ts";

const run = promisify(execFile);
const VENV = ".cache/venv";
const PYTHON = `${VENV}/${process.platform === "win32" ? "Scripts" : "bin"}/python`;

test("pydruid queries and reflects a table", async () => {
  await run("python3", ["-m", "venv", VENV]);
  await run(PYTHON, ["-m", "pip", "install", "--quiet", "--requirement", "test/services/requirements.txt"]);
  const server = await testServer();
  await server.sql(`INSERT INTO visits
    SELECT TIME_PARSE(t) AS __time, page, views, views / 2.0 AS half
    FROM (VALUES ('2024-01-01T10:07', 'it''s {"ok"}', 9007199254740993), ('2024-01-02', '日本', 3)) AS v(t, page, views)
    PARTITIONED BY DAY`);
  const { stderr } = await run(PYTHON, ["test/services/pydruid_checks.py"], {
    env: { ...process.env, MORTISE_PORT: new URL(server.url).port, PYTHONDONTWRITEBYTECODE: "1" },
  });
  expect(stderr).toMatch(/Ran [1-9]\d* tests.*\n\nOK\n/);
});
