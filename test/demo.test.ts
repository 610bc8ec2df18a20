import { readdirSync } from "node:fs";
import { afterEach, expect, test, vi } from "vitest";
import { runDemo } from "../src/cli/demo/demo.ts";
import { queryToTry } from "../src/cli/demo/sql.ts";
import { clientOf, scratchDirectory } from "./support/server.ts";

const size = { users: 100, concurrentVisits: 2 };

function watch() {
  const temporary = scratchDirectory();
  vi.stubEnv("TMPDIR", temporary);
  const progress = vi.spyOn(console, "error").mockImplementation(() => {});
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  return { progress, printed: () => log.mock.calls.join("\n"), leftOver: () => readdirSync(temporary) };
}

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

test("the strategies agree, and the demo serves until it is stopped", async () => {
  const { printed, leftOver } = watch();
  const stopper = new AbortController();
  const demo = runDemo({ serve: true, port: 0, size }, stopper.signal);
  await Promise.race([demo, vi.waitUntil(() => printed().includes("Ctrl-C"), 50_000)]);
  expect(printed()).toMatch(/age_group │ visits\n.*\n +\d+ │ +\d+\n/);
  expect(printed().match(/same answer/g)).toHaveLength(6);
  const [, url] = printed().match(/MORTISE_URL=(\S+) node bin\/mortise.cjs sql/);
  expect(await clientOf(url).sql(queryToTry)).toHaveLength(4);
  expect(printed()).toContain(`${url}/#token=`);
  expect(await clientOf(url).get("/mortise/v1/repos/sales/commits/master/listing")).toMatchObject({ total: 2 });
  expect(await clientOf(url).get("/data?metrics=orders.completed_orders")).toMatchObject({
    results: [{ rows: [[7]] }],
  });
  stopper.abort();
  await demo;
  expect(leftOver()).toEqual([]);
});

test("a demo that is stopped while it loads leaves nothing", async () => {
  const { progress, printed, leftOver } = watch();
  const stopper = new AbortController();
  progress.mockImplementation((line) => line.startsWith("Generating clicks") && stopper.abort());
  expect(await runDemo({ serve: false, size }, stopper.signal)).toBe("interrupted");
  expect(printed()).toBe("");
  expect(leftOver()).toEqual([]);
});
