import { expect, test } from "vitest";
import { newColumn } from "../../src/plan/expr.ts";
import { VARCHAR } from "../../src/plan/types.ts";
import { jsonRows } from "../../src/sources/json-rows.ts";
import { type TestServer, testServer } from "../support/server.ts";

const LOOKUPS = "/druid/coordinator/v1/lookups";
const ENTRIES = "SELECT k, v FROM lookup.ages ORDER BY k";

const spec = (version: string, map: string) =>
  `{"version":"${version}","lookupExtractorFactory":{"type":"map","map":${map}}}`;
const send = ({ url }: TestServer, path: string, body: string) =>
  fetch(`${url}${LOOKUPS}/config${path}`, { method: "POST", headers: { "content-type": "application/json" }, body });

test("a lookup keeps its entries as written, through a restart", async () => {
  const first = await testServer();
  expect((await send(first, "", "{}")).status).toBe(202);
  const map = String.raw`{"":true,"__proto__":1.0,"a":12345678901234567890,"b\": 1":null,"c":"\u0000 2"}`;
  const body = `{"__default":{"ages":${spec("v1", map)}}}`;
  const reply = await send(first, "", body);
  expect([reply.status, await reply.text()]).toEqual([202, body]);
  await first.close();
  const server = await testServer({ dataDir: first.dataDir });
  const entries = [
    ["", "true"],
    ["__proto__", "1.0"],
    ["a", "12345678901234567890"],
    ['b": 1', null],
    ["c", "\0 2"],
  ];
  expect(await server.sql(ENTRIES)).toEqual(entries);
  expect(await server.sql("SELECT LOOKUP('__proto__', 'ages'), LOOKUP('z', 'ages', 'none')")).toEqual([
    ["1.0", "none"],
  ]);
  const status = await fetch(`${server.url}${LOOKUPS}/status/__default/ages?detailed=true`);
  expect(await status.text()).toBe('{"loaded":true,"pendingNodes":[]}');
  const stored = await server.get(`${LOOKUPS}/config/__default/ages`);
  expect([stored.version, Object.entries(stored.lookupExtractorFactory.map).sort()]).toEqual(["v1", entries]);
});

test("only a valid spec with a later version replaces a lookup", async () => {
  const server = await testServer();
  await send(server, "/__default/ages", spec("v2", '{"a":"old"}'));
  for (const [path, body, status, message] of [
    ["/__default/ages", spec("v2", "{}"), 500, "must sort after"],
    ["/__default/ages", spec("v10", "{}"), 500, "must sort after"],
    ["/other/ages", spec("v3", "{}"), 409, "tier '__default'"],
    ["/__default/ages", spec("v3", '{"a":[1]}'), 400, "value of 'a'"],
    ["/__default/ages", spec("v3", String.raw`{"a":"\ud800"}`), 400, "surrogate"],
    ["/__default/ages", spec("v3", "{").slice(0, -2), 400, "not valid JSON"],
    ["", `{"__default":{"ages":${spec("v3", "{}")},"bad":{}}}`, 400, "version"],
  ] as const) {
    const reply = await send(server, path, body);
    expect([reply.status, (await reply.json()).errorMessage]).toEqual([status, expect.stringContaining(message)]);
  }
  expect(await server.sql(ENTRIES)).toEqual([["a", "old"]]);
  await send(server, "/__default/ages", spec("v3", "{}"));
  expect(await server.sql(ENTRIES)).toEqual([]);
  expect(await server.get(`${LOOKUPS}/config/__default/ages`)).toEqual(JSON.parse(spec("v3", "{}")));
  expect(await server.get(`${LOOKUPS}/status`)).toEqual({ __default: { ages: { loaded: true } } });
  expect((await fetch(`${server.url}${LOOKUPS}/config/__default/ages`, { method: "DELETE" })).status).toBe(202);
  expect((await fetch(`${server.url}${LOOKUPS}/status/__default/ages`)).status).toBe(404);
  await expect(server.sql(ENTRIES)).rejects.toThrow("ages");
});

test("a lookup that an earlier release stored without a key takes a new version", async () => {
  const server = await testServer();
  const { storage } = server.services;
  const columns = ["k", "v"].map((name) => ({ name, column: newColumn(name, VARCHAR) }));
  const plan = jsonRows(
    columns.map(({ column }) => column),
    [["a", "old"]],
  );
  const write = { schema: "lookup", name: "ages", properties: { tier: "__default", version: "v1" }, plan, columns };
  await storage.engine.using((session) => storage.writes.write(session, write));
  await server.settled();
  await send(server, "/__default/ages", spec("v2", '{"a":"new"}'));
  await server.settled();
  expect(await server.sql(ENTRIES)).toEqual([["a", "new"]]);
});

test("lookups are listed, looked into and removed by tier", async () => {
  const server = await testServer();
  const specs = {
    __default: { ages: JSON.parse(spec("v1", '{"a":"1"}')) },
    other: { none: JSON.parse(spec("v2", "{}")) },
  };
  await send(server, "", JSON.stringify(specs));
  expect(await server.get(`${LOOKUPS}/config/all`)).toEqual(specs);
  expect(await server.get(`${LOOKUPS}/config/other?detailed=true`)).toEqual(specs.other);
  const inside = ["ages", "ages/keys", "ages/values", "none/keys"].map((path) =>
    server.get(`/druid/v1/lookups/introspect/${path}`),
  );
  expect(await Promise.all(inside)).toEqual([{ a: "1" }, ["a"], ["1"], []]);
  expect((await fetch(`${server.url}${LOOKUPS}/config/other`, { method: "DELETE" })).status).toBe(202);
  expect(await server.get(`${LOOKUPS}/config`)).toEqual(["__default"]);
  expect(await (await send(server, "", '{"password": hush}')).text()).not.toContain("hush");
});
