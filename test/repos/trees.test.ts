import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import fc from "fast-check";
import { expect, test } from "vitest";
import { emptyTree } from "../../src/repos/directories.ts";
import { testServer } from "../support/server.ts";

async function open(options = {}) {
  const server = await testServer(options);
  const { repos, storage } = server.services;
  if (!repos.find("r")) repos.create("r");
  await repos.collector.idle();
  const commit = (changes, more = {}) => repos.commit({ repo: "r", branch: "master", changes, ...more });
  const count = (table) => storage.database.all<{ n: number }>(`SELECT count(*) AS n FROM ${table}`)[0].n;
  async function put(repo, files: Record<string, Buffer>) {
    const batch = repos.blobs.batch();
    const changes = [];
    for (const [path, bytes] of Object.entries(files)) changes.push({ path, content: await batch.add(bytes) });
    await batch.flush();
    const made = commit(changes, { repo });
    await batch.release();
    return made;
  }
  const read = (root, path) => buffer(repos.blobs.read([repos.trees.stat(root, path)]));
  const folder = join(server.dataDir, "blobs");
  const storedBytes = () => readdirSync(folder).reduce((sum, key) => sum + statSync(join(folder, key)).size, 0);
  return { server, repos, commit, count, put, read, storedBytes };
}

const content = (size: number) => ({ hash: `h${size}`, size });

test("a tree equals a map of paths, has one hash whatever its history, and differs where the map does", async () => {
  const { repos, commit } = await open();
  // Runs of up to 300 files take directories across the size at which a node splits, both ways.
  const step = fc.record({
    folder: fc.constantFrom("", "/a", "/a/b", "/é"),
    first: fc.nat(200),
    count: fc.nat(300),
    action: fc.constantFrom("put", "put", "delete", "delete folder"),
    size: fc.nat(2),
  });
  const property = fc.property(fc.array(fc.array(step, { maxLength: 3 }), { maxLength: 5 }), (commits) => {
    let [root, model] = [emptyTree, new Map<string, number>()];
    for (const steps of commits) {
      const changes = steps.flatMap(({ folder, first, count, action, size }) =>
        action === "delete folder"
          ? [{ path: `${folder}/`, content: undefined }]
          : Array.from({ length: count }, (_, index) => ({
              path: `${folder}/f${first + index}`,
              content: action === "put" ? content(size) : undefined,
            })),
      );
      const next = new Map(model);
      for (const { path, content } of changes) {
        if (content) next.set(path, content.size);
        else if (!path.endsWith("/")) next.delete(path);
        else for (const file of next.keys()) if (file.startsWith(path)) next.delete(file);
      }
      const made = commit(changes, { base: root }).root;
      const files = [...repos.trees.walk(made)].filter(({ type }) => type === "file");
      expect(new Map(files.map(({ path, size }) => [path, size]))).toEqual(next);
      const afresh = [...next].map(([path, size]) => ({ path, content: content(size) }));
      expect(made).toEqual(commit(afresh, { base: emptyTree }).root);
      const changed = [...new Set([...model.keys(), ...next.keys()])].filter((p) => model.get(p) !== next.get(p));
      const [before, after] = [root, made].map((tree) => repos.trees.stat(tree, "/"));
      const found = [...repos.trees.compare({ path: "/", before, after })].filter(
        ({ before, after }) => (before ?? after).type === "file",
      );
      expect(found.map(({ path }) => path).sort()).toEqual(changed.sort());
      [root, model] = [made, next];
    }
  });
  fc.assert(property, { seed: 6, numRuns: 40 });
});

test.each([
  [1000, 2],
  [100_000, 3],
])("one changed file among %i writes %i nodes", async (length, nodes) => {
  const { commit, count } = await open();
  commit(Array.from({ length }, (_, index) => ({ path: `/${index}.txt`, content: content(1) })));
  const before = count("tree_nodes");
  expect(commit([{ path: "/7.txt", content: content(2) }]).root.size).toBe(length + 1);
  expect(count("tree_nodes") - before).toBe(nodes);
});

test("a file and a directory cannot share a path, and the commit that tries leaves nothing", async () => {
  const { repos, commit, count } = await open();
  const first = commit([{ path: "/a/b", content: content(1) }]);
  const nodes = count("tree_nodes");
  expect(() => commit([{ path: "/a", content: content(1) }])).toThrow("because /a is a directory");
  expect(() => commit([{ path: "/a/b/c", content: content(1) }])).toThrow("because /a/b is a file");
  expect([repos.head("r", "master"), count("tree_nodes")]).toEqual([first, nodes]);
  const { root } = commit([{ path: "/a/b" }, { path: "/a", content: content(1) }]);
  expect(repos.trees.stat(root, "/a").type).toBe("file");
});

test("space is reclaimed once no commit, reader or batch refers to it", async () => {
  const { repos, put, read, count, storedBytes } = await open();
  const [shared, held, pending] = ["shared", "held", "pending"].map((text) => Buffer.from(text));
  const large = Buffer.alloc(300_000, 1);
  for (const name of ["gone", "read"]) repos.create(name);
  await put("gone", { shared, held, pending, large, small: Buffer.alloc(1000, 2) });
  const kept = await put("r", { shared });
  expect(storedBytes()).toBe(301_017);
  const { root } = await put("read", { held });
  const release = repos.hold(root);
  const batch = repos.blobs.batch();
  const added = await batch.add(pending);
  for (const name of ["gone", "read"]) repos.delete(name);
  await repos.collector.idle();
  expect(storedBytes()).toBe(17);
  expect([await read(kept.root, "shared"), await read(root, "held")]).toEqual([shared, held]);
  expect(await buffer(repos.blobs.read([added]))).toEqual(pending);
  release();
  await batch.release();
  repos.delete("r");
  await repos.collector.idle();
  expect([storedBytes(), ...["tree_nodes", "blobs", "blob_objects"].map(count)]).toEqual([0, 0, 0, 0]);
});

test("garbage that is committed again while the collector runs stays", async () => {
  const { repos, put, read } = await open();
  for (let turns = 0; turns < 8; turns++) {
    const bytes = Buffer.from(`again after ${turns}`);
    repos.create("gone");
    await put("gone", { "d/f": bytes });
    repos.history.removeRepo("gone");
    const collecting = repos.collector.pass(new AbortController().signal);
    for (let turn = 0; turn < turns; turn++) await new Promise(setImmediate);
    const { root } = await put("r", { "d/f": bytes });
    await collecting;
    expect(await read(root, "d/f")).toEqual(bytes);
  }
});

test("a batch concatenates stored blobs and its own, of any size", async () => {
  const { repos } = await open();
  const parts = [Buffer.from("a"), Buffer.alloc(0), Buffer.alloc(400_000, 7), Buffer.from("z")];
  const batch = repos.blobs.batch();
  const contents = await Promise.all(parts.map((part) => batch.add(part)));
  const [small, large] = [await batch.concatenate([contents[0], contents[3]]), await batch.concatenate(contents)];
  await batch.flush();
  expect((await buffer(repos.blobs.read([small, large]))).equals(Buffer.concat([Buffer.from("az"), ...parts]))).toBe(
    true,
  );
});
