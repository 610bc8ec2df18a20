// What a sandbox may see, and the commands that start one.
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join, relative } from "node:path";
import type { Launch } from "./worker.ts";

export const CODE_FOLDER = "/app";

export interface Mount {
  readonly source: string;
  readonly target: string;
  readonly isWritable?: boolean;
}

export interface View {
  readonly mounts: readonly Mount[];
  /** Host paths that must not show through any read-only mount. */
  readonly hidden: readonly string[];
  /** An empty folder, to cover hidden ones with. */
  readonly empty: string;
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder === "/" ? folder : `${folder}/`);
}

export function findProgram(name: string): string | undefined {
  return foldersOf(process.env.PATH ?? "")
    .map((folder) => join(folder, name))
    .find(existsSync);
}

const foldersOf = (path: string): string[] => path.split(delimiter).filter(isAbsolute);

/** Covers each place where a hidden path would appear. A tmpfs would not do: Podman copies into it what it covers. */
function masksOf({ mounts, hidden, empty }: View): Mount[] {
  const real = hidden.filter(existsSync).map((path) => realpathSync(path));
  const outermost = real.filter((path) => !real.some((other) => other !== path && isWithin(path, other)));
  return mounts.flatMap(({ source, target, isWritable }) => {
    const root = realpathSync(source);
    return (isWritable ? [] : outermost)
      .filter((path) => isWithin(path, root))
      .map((path) => ({
        source: statSync(path).isDirectory() ? empty : "/dev/null",
        target: join(target, relative(root, path)),
      }));
  });
}

const SYSTEM_FOLDERS = "/usr /bin /sbin /lib /lib32 /lib64 /etc /opt /sys /nix /run/systemd/resolve".split(" ");
const SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin";

/** The system's folders, and the installation that each folder of `path` belongs to, such as a virtualenv. */
function programFolders(path: string): string[] {
  const holdsOtherThings = (folder: string): boolean =>
    isWithin(homedir(), folder) || ["/tmp", "/var", "/run", "/mnt"].includes(folder);
  const installationOf = (folder: string): string[] => {
    const parent = dirname(folder);
    if (parent === join(homedir(), ".local")) return [folder, join(parent, "lib")];
    const isInstallation = ["bin", "sbin", "shims"].includes(basename(folder)) && !holdsOtherThings(parent);
    return isInstallation ? [parent] : holdsOtherThings(folder) ? [] : [folder];
  };
  const interpreterOf = (folder: string): string[] => {
    const config = join(folder, "../pyvenv.cfg");
    return existsSync(config) ? (/^home *= *(\/.*)$/m.exec(readFileSync(config, "utf8"))?.slice(1) ?? []) : [];
  };
  const programs = foldersOf(path).flatMap((folder) => [folder, ...interpreterOf(folder)]);
  const folders = [...new Set([...SYSTEM_FOLDERS, ...programs.flatMap(installationOf)])].filter(existsSync);
  return folders.filter((folder) => !folders.some((other) => other !== folder && isWithin(folder, other)));
}

export function bubblewrapLaunch(program: string, view: View, extraPath: string | undefined): Launch {
  const path = [extraPath, process.env.PATH ?? SYSTEM_PATH].filter(Boolean).join(delimiter);
  const host = programFolders(path).map((folder): Mount => ({ source: folder, target: folder }));
  const bind = ({ source, target, isWritable }: Mount): string[] => [
    isWritable ? "--bind" : "--ro-bind",
    source,
    target,
  ];
  const writable = view.mounts.filter(({ isWritable }) => isWritable);
  const readOnly = [...host, ...view.mounts.filter(({ isWritable }) => !isWritable)];
  // Mount points under /tmp outlast each datum, so nothing may be written beside them.
  const sealed = new Set(readOnly.flatMap(({ target }) => /^\/tmp\/[^/]+(?=\/)/.exec(target) ?? []));
  const masks = masksOf({ ...view, mounts: readOnly });
  const hasCode = view.mounts.some(({ target }) => target === CODE_FOLDER);
  const argv = [
    [program, "--unshare-user", "--unshare-pid", "--unshare-ipc", "--as-pid-1", "--cap-drop", "ALL"],
    ["--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev"],
    writable.flatMap(bind),
    [...sealed].flatMap((folder) => ["--tmpfs", folder]),
    [...readOnly, ...masks].flatMap(bind),
    [...sealed, "/dev", "/"].flatMap((folder) => ["--remount-ro", folder]),
    ["--chdir", hasCode ? CODE_FOLDER : "/tmp", "/bin/sh", "-s"],
  ].flat();
  // Node gives a child sockets, which `> /dev/stderr` cannot open; a named pipe stands between.
  const script = 'mkfifo log || exit; cat log 3>&- & exec "$@" >log 3>&-';
  return { script, argv, env: { PATH: path, HOME: "/tmp", LANG: "C.UTF-8" } };
}

export function containerLaunch(engine: string, view: View, image: string): Launch {
  const name = `mortise-${randomUUID()}`;
  const volume = ({ source, target, isWritable }: Mount): string[] => [
    "--volume",
    `${source}:${target}:${isWritable ? "rw" : "ro"}`,
  ];
  const hasCode = view.mounts.some(({ target }) => target === CODE_FOLDER);
  const argv = [
    [name, engine, "run", "--rm", "--interactive", "--init=false", "--name", name, "--log-driver", "none"],
    ["--cap-drop", "ALL", "--security-opt", "no-new-privileges", "--no-healthcheck", "--env", "HOME=/tmp"],
    // Nothing may pass from one datum to the next, and SELinux must not refuse the mounts.
    ["--read-only", "--security-opt", "label=disable"],
    // The server must be able to read and remove what the command writes.
    ["--user", `${process.getuid?.()}:${process.getgid?.()}`],
    basename(engine) === "podman" ? ["--userns", "keep-id", "--read-only-tmpfs=false"] : [],
    [...view.mounts, ...masksOf(view)].flatMap(volume),
    hasCode ? ["--workdir", CODE_FOLDER] : [],
    ["--entrypoint", "/bin/sh", image, "-s"],
  ].flat();
  // A container outlives its client, so a watcher removes it when descriptor 3 closes, however the server ends.
  const script = `name=$1; shift; (read -r _ <&3; "$1" kill "$name" >/dev/null 2>&1; :) & exec "$@" 3>&-`;
  const { MORTISE_TOKEN: _, ...env } = process.env;
  return { script, argv, env };
}
