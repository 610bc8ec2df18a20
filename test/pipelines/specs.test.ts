import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { readSpecs } from "../../src/cli/pipelines/specs.ts";
import { Client } from "../../src/client/client.ts";
import { readSpec } from "../../src/pipelines/spec.ts";
import { pfs, pipelineServer, shellSpec } from "../support/pipelines.ts";
import { mortise } from "../support/program.ts";
import { scratchDirectory } from "../support/server.ts";

function specFile(text: string) {
  const path = join(scratchDirectory(), "spec");
  writeFileSync(path, text);
  return path;
}

test("YAML and JSON in either spelling give one spec", async () => {
  const yaml = `
pipeline: {name: p}
description:
datumTries: 2
resourceLimits: {memory: 1G}
input: {pfs: {repo: a, glob: /(*), joinOn: $1, outer_join: true}}
transform: {cmd: [echo, 02108], env: {myRate: 1.10}}`;
  const json = JSON.stringify({
    pipeline: { name: "p" },
    datum_tries: "2",
    resource_limits: { memory: "1G" },
    input: pfs("a", "/(*)", { join_on: "$1", outerJoin: true }),
    transform: { cmd: ["echo", "02108"], env: { myRate: "1.10" } },
  });
  const files = [`${yaml}\n---${yaml}`, `\uFEFF${json}\n${json}\n`, `[${json}, ${json}]`];
  for (const file of files)
    expect((await readSpecs(specFile(file))).map(readSpec)).toEqual(Array(2).fill(readSpec(JSON.parse(json))));
  await expect(readSpecs(specFile('{"a": 1}\n{"b": 1,\n}'))).rejects.toThrow("not valid JSON at line 3");
});

test("a bad spec is refused by the name of its field", async () => {
  const { put, save } = await pipelineServer();
  await put("a", { "/x": "" });
  const keyed = pfs("a", "/(*)", { join_on: "$1" });
  const cases: [object, object, string][] = [
    [pfs("a"), { datumTrys: 1 }, '"datumTrys"'],
    [pfs("a"), { datum_tries: 1, datumTries: 2 }, "datum_tries: is given in both spellings"],
    [pfs("a"), { datum_timeout: "90" }, "datum_timeout: must be a duration"],
    [pfs("a"), { egress: { URL: "s3://b" } }, "egress: is not supported"],
    [pfs("a"), { transform: { secrets: [{ name: "s", key: "k", env_var: "V" }] } }, "no pipelines.secrets.s"],
    [pfs("a", "/*", { trigger: { commits: 2 } }), {}, "input.pfs.trigger: is not supported"],
    [pfs("a", "/*", { name: "out" }), {}, "input.pfs.name: an input may not be called 'out'"],
    [pfs("a", "/x(*"), {}, "input.pfs.glob: The glob '/x(*' is not valid at character 3"],
    [pfs("none"), {}, "input.pfs.repo: there is no repo 'none'"],
    [{ ...pfs("a"), cross: [pfs("a")] }, {}, "input: needs exactly one of"],
    [{ join: [keyed, pfs("a")] }, {}, "input.join.1.pfs.join_on: is needed"],
    [{ group: [{ join: [keyed] }] }, {}, "input.group.0.join.0.pfs.group_by: is needed"],
    [{ join: [pfs("a", "/(*)", { join_on: "$2" })] }, {}, "names $2, but the glob '/(*)' has 1 group"],
    [{ join: [keyed, keyed] }, {}, "input.join.1.pfs.name: two inputs of a join are called 'a'"],
    [{ cron: { name: "t", spec: "61 * * * *" } }, {}, "input.cron.spec"],
    [{ cron: { name: "t", spec: "@every 1s", start: "2001-01-01T00:00:00Z" } }, {}, "input.cron.start"],
  ];
  for (const [input, more, message] of cases)
    await expect(save(shellSpec("p", input, "", { ...more }))).rejects.toThrow(message);
  await expect(save(shellSpec("a", pfs("a"), ""))).rejects.toThrow("The repo a holds other data");
});

test.runIf(process.platform === "linux")(
  "with no sandbox or no image, a pipeline is refused and told what to do",
  async () => {
    const { put, save, services } = await pipelineServer();
    await put("a", { "/x": "" });
    const programs = scratchDirectory();
    vi.stubEnv("PATH", programs);
    onTestFinished(() => void vi.unstubAllEnvs());
    await expect(save(shellSpec("p", pfs("a"), ""))).rejects.toThrow("the server finds none. Install");
    // An engine that happens to be installed is left alone.
    writeFileSync(join(programs, "docker"), "#!/bin/sh\necho sha256:1", { mode: 0o755 });
    await expect(save(shellSpec("p", pfs("a"), "", { transform: { image: "my/code:1" } }))).rejects.toThrow(
      "mortise map image my/code:1 DIRECTORY",
    );
    const denied = "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1";
    writeFileSync(join(programs, "bwrap"), denied, { mode: 0o755 });
    vi.stubEnv("PATH", `${programs}:/usr/bin:/bin`);
    await expect(save(shellSpec("p", pfs("a"), ""))).rejects.toThrow("AppArmor");
    expect(services.pipelines.list()).toEqual([]);
  },
);

test("whatever runs a command needs the token", async () => {
  const { url } = await pipelineServer();
  const stranger = new Client(url, "another");
  for (const [method, path] of [
    ["POST", "pipelines"],
    ["POST", "pipelines?update=true"],
    ["POST", "pipelines/p/rerun"],
    ["PUT", "images/x"],
  ] as const)
    await expect(stranger.json(method, `/mortise/v1/${path}`, { json: {} })).rejects.toThrow(
      "needs the server's token",
    );
});

test("a preview shows datums with their keys, and the files that are in none", async () => {
  const { put, url } = await pipelineServer();
  const a = await put("a", { "/1.txt": "", "/2.txt": "", "/notes/x": "" });
  const b = await put("b", { "/x-1": "" });
  const sides = [pfs("a", "/(*).txt", { join_on: "$1" }), pfs("b", "/*-(*)", { join_on: "$1" })];
  const listed = async (...flags: string[]) => {
    const input = JSON.stringify({ input: { join: sides } });
    const { stdout } = await mortise(["list", "datum", "-f", "-", ...flags], { url, input });
    return stdout.replace(/ +/g, " ").trimEnd().split("\n");
  };
  expect(await listed()).toEqual(["ID FILES STATUS TIME KEY", `- a@${a.id}:/1.txt, b@${b.id}:/x-1 - - 1`]);
  expect(await listed("--unmatched")).toEqual([
    "FILE REASON",
    `a@${a.id}:/2.txt no partner has the key 2`,
    `a@${a.id}:/notes/x the glob does not match it`,
  ]);
});
