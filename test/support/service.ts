// What the real servers of the tests share: a free port, a folder, and a process that can be stopped and started again.
import { type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const NOBODY = 65534;
/** Databases refuse to run as root. */
export const unprivileged = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await new Promise((closed) => server.close(closed));
  return port;
}

export function serviceFolder(name: string) {
  const folder = mkdtempSync(join(tmpdir(), `mortise-${name}-`));
  if (unprivileged.uid) chownSync(folder, NOBODY, NOBODY);
  return folder;
}

/** Resolves, once the program has printed `ready`, to the function that stops it. */
export async function runService(command: string[], ready: string, options: SpawnOptions, signal: NodeJS.Signals) {
  const child = spawn(command[0] as string, command.slice(1), options);
  let output = "";
  let isReady = false;
  for (const stream of [child.stdout, child.stderr]) {
    stream?.on("data", (text) => {
      isReady ||= (output + text).includes(ready);
      output = (output + text).slice(-4000);
    });
  }
  const exited = once(child, "exit");
  const kill = () => child.kill(signal);
  process.once("exit", kill);
  while (!isReady) {
    if (child.exitCode !== null) throw new Error(`${command[0]} did not start:\n${output}`);
    await Promise.race([sleep(50), exited]);
  }
  return async () => {
    process.off("exit", kill);
    kill();
    await exited;
  };
}
