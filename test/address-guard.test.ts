// Nothing here opens a connection or asks DNS.
import { isIP } from "node:net";
import { expect, test } from "vitest";
import { checkUrl, guardedLookup } from "../src/sources/external/address-guard.ts";

function lookUp(answers: string[], all = true) {
  const lookup = guardedLookup(async () => answers.map((address) => ({ address, family: isIP(address) })));
  return new Promise((resolve, reject) =>
    lookup("files.example", { all }, (error, found) => (error ? reject(error) : resolve(found))),
  );
}

test.each([
  "169.254.0.1",
  "169.254.255.255",
  "fe80::1%eth0",
  "febf::1",
  "::ffff:169.254.1.1",
  "::ffff:a9fe:101",
  "::169.254.1.1",
  "64:ff9b::a9fe:101",
  "2002:a9fe:101::",
])("a name is refused if %s is among its addresses", async (address) => {
  await expect(lookUp(["192.0.2.1", address])).rejects.toThrow("files.example is a link-local");
});

test("other addresses pass, in the form that the socket asked for", async () => {
  expect(await lookUp(["169.255.0.1", "::1"])).toEqual([
    { address: "169.255.0.1", family: 4 },
    { address: "::1", family: 6 },
  ]);
  expect(await lookUp(["127.0.0.1"], false)).toBe("127.0.0.1");
});

test.each(["169.254.1.1", "2851995905", "0xa9.0376.257", "169.254.1.1.", "[::ffff:169.254.1.1]", "[FE80::1]"])(
  "the address %s in a URL is refused",
  (host) => expect(() => checkUrl(new URL(`http://${host}/`))).toThrow("link-local"),
);
