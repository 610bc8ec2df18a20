import { expect, test } from "vitest";
import { cached, lookupOf } from "../../support/lookups.ts";
import type { testMinio } from "../../support/minio.ts";
import { testServer } from "../../support/server.ts";

export function externTests(minio: Awaited<ReturnType<typeof testMinio>>) {
  const { bucket } = minio;
  const extern = (source: object) =>
    `SELECT n FROM TABLE(EXTERN('${JSON.stringify({ type: "s3", ...source })}', '{"type":"json"}')) EXTEND (n BIGINT) ORDER BY n`;

  test("a lookup follows an object, or the newest under a prefix", async () => {
    const server = await testServer();
    const [one, newest] = [lookupOf(server, "one"), lookupOf(server, "newest")];
    const polled = { type: "uri", namespaceParseSpec: { format: "simpleJson" }, pollPeriod: 50 };
    await minio.put("maps/n-1.json", '{"a": "1"}');
    await one.post(cached({ ...polled, uri: `s3://${bucket}/maps/n-1.json` }));
    await newest.post(cached({ ...polled, uriPrefix: `s3://${bucket}/maps/`, fileRegex: "n-.*json" }));
    await Promise.all([one.becomes({ a: "1" }), newest.becomes({ a: "1" })]);
    await minio.put("maps/n-2.json", '{"a": "2"}');
    await minio.put("maps/other.json", '{"a": "3"}');
    await newest.becomes({ a: "2" });
    await minio.remove("maps/n-1.json");
    await one.fails("maps/n-1.json");
    expect([await one.entries(), await newest.entries()]).toEqual([{ a: "1" }, { a: "2" }]);
  });

  test("EXTERN reads objects by URI, by prefix and by name, and narrows them by a glob", async () => {
    const server = await testServer();
    const objects = { "in/a.json": 1, "in/b (2).json": 2, "in/deep/c.json": 3, "in/d.txt": 4, "inn.json": 5 };
    for (const [key, n] of Object.entries(objects)) await minio.put(key, JSON.stringify({ n }));
    await minio.put("in/_SUCCESS", "");
    await minio.put("bad/rows.json", '{"n": 1}\n{"n": "x"}\n');
    const read = async (source: object) => (await server.sql(extern(source))).flat();
    const prefixes = [`s3://${bucket}/in/`, `s3://${bucket}/in/deep`];

    expect(await read({ uris: [`s3://${bucket}/in/a.json`, `s3://${bucket}/in/b%20(2).json`] })).toEqual([1, 2]);
    expect(await read({ objects: [{ bucket, path: "in/b (2).json" }] })).toEqual([2]);
    expect(await read({ prefixes })).toEqual([1, 2, 3, 4]);
    expect(await read({ prefixes, objectGlob: "**.json" })).toEqual([1, 2, 3]);
    expect(await read({ prefixes, objectGlob: "in/*{(2).json,.txt}" })).toEqual([2, 4]);
    const undeclared = extern({ prefixes, objectGlob: "**.json" }).replace("EXTEND (n BIGINT)", "");
    expect(await server.sql(undeclared)).toEqual([[1], [2], [3]]);
    expect(await server.sql(`SELECT n FROM TABLE(EXTERN('s3://${bucket}/in/a.json'))`)).toEqual([[1]]);
    expect(await server.sql(`SELECT SUM(n) FROM TABLE(EXTERN('s3://${bucket}/in/deep/'))`)).toEqual([[3]]);

    await expect(read({ prefixes, objectGlob: "*.json" })).rejects.toThrow(
      "must match a whole key, such as 'in/a.json'",
    );
    await expect(read({ prefixes: [`s3://${bucket}/out/`] })).rejects.toThrow("No object starts with");
    await expect(read({ uris: [`s3://${bucket}/x`] })).rejects.toThrow("/x could not be read: there is no such object");
    await expect(read({ prefixes, uris: prefixes })).rejects.toThrow("exactly one of");
    await expect(read({ prefixes: [`s3://${bucket}/bad`] })).rejects.toThrow(`s3://${bucket}/bad/rows.json, line 2`);
  });

  test("EXTERN takes keys of its own, shows them nowhere, and sends the server's to no other endpoint", async () => {
    const server = await testServer();
    await minio.put("own.json", '{"n": 1}');
    const source = { uris: [`s3://${bucket}/own.json`], endpointConfig: { url: minio.endpoint } };
    const secret = minio.env.AWS_SECRET_ACCESS_KEY;
    const withKey = (secretAccessKey: unknown) =>
      extern({ ...source, properties: { accessKeyId: minio.env.AWS_ACCESS_KEY_ID, secretAccessKey } });
    expect(await server.sql(withKey({ type: "default", password: secret }))).toEqual([[1]]);
    await expect(server.sql(extern(source))).rejects.toThrow("needs its own keys");

    const refusal = (sql: string) => server.sql(sql).catch((error) => error.message);
    const wrong = `INSERT INTO t ${withKey(`${secret}x`).replace("ORDER BY n", "PARTITIONED BY ALL")}`;
    const shown = [
      await server.text(`EXPLAIN ${withKey(secret)}`),
      await refusal(wrong),
      await refusal(withKey([secret])),
      await refusal(extern({ uris: [`s3://key:${secret}@${bucket}/own.json`] })),
      await server.text("SELECT * FROM sys.tasks"),
    ];
    expect(shown[1]).toContain("access is denied");
    expect(shown.join()).not.toContain(secret);
  });
}
