import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { scratchDirectory } from "./support/server.ts";

test.each([
  ["plan/a.ts", 'import { x } from "../sql/b.ts"; import "./c.ts"; import "zod";', ""],
  ["plan/a.ts", 'import type { X } from "../storage/b.ts";', "plan may not import storage"],
  ["plan/deep/a.ts", 'export { x } from "../../api/b.ts";', "plan may not import api"],
  ["base/a.ts", 'await import("../cli/b.ts");', "base may not import cli"],
  ["base/a.ts", 'import "../sql/b.ts";', "base may not import sql"],
  ["misc/a.ts", "", "misc is not a known folder"],
])("the import check on %s: %s", (file, source, fault) => {
  const root = scratchDirectory();
  mkdirSync(dirname(join(root, file)), { recursive: true });
  writeFileSync(join(root, file), source);
  const { status, stderr } = spawnSync(process.execPath, ["scripts/check-imports.mjs", root], { encoding: "utf8" });
  expect([status, stderr]).toEqual(fault ? [1, `${join(file)}: ${fault}\n`] : [0, ""]);
});
