import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { extern, serverWithFiles, webServer } from "./fixtures/extern.ts";

const json = { type: "json" };

test("JSON values convert to the declared types, and missing keys are NULL", async () => {
  const { read } = await serverWithFiles();
  const lines = '{"s":12,"n":"3","d":"1.5","l":["a",1]}\n\n{"s":true,"n":2.9,"d":2,"l":"b"}\n{"n":"","other":1}';
  expect(await read(lines, json, "s VARCHAR, n INTEGER, d DOUBLE, l VARCHAR ARRAY")).toEqual([
    ["12", 3, 1.5, '["a","1"]'],
    ["true", 2, 2, '["b"]'],
    [null, null, null, null],
  ]);
});

test("names that differ in case are different columns", async () => {
  const { read } = await serverWithFiles();
  const lines = '{"a":1,"A":"x","a/b":[2]}\n{"A":null}';
  expect(await read(lines, json, 'a BIGINT, "A" VARCHAR, "a/b" BIGINT ARRAY')).toEqual([
    [1, "x", "[2]"],
    [null, null, null],
  ]);
});

test("gzipped and plain downloads load into one table", async () => {
  const { sql } = await serverWithFiles();
  const line = '{"t":"2024-01-02T03:04:05Z"}\n';
  const url = await webServer((request, reply) => reply.end(request.url === "/a" ? gzipSync(line) : line));
  const input = extern({ type: "http", uris: [`${url}/a`, `${url}/b.gz`] }, json, "t VARCHAR");
  await sql(`INSERT INTO t SELECT TIME_PARSE(t) AS __time FROM ${input} PARTITIONED BY DAY`);
  expect(await sql("SELECT __time, COUNT(*) FROM t GROUP BY 1")).toEqual([["2024-01-02T03:04:05.000Z", 2]]);
});
