// Repos, commits and files as the API describes them. The field names are those of Pachyderm's JSON.
import type { Entry } from "./content.ts";
import type { Branch, Commit, Repo } from "./history.ts";

export interface CommitName {
  readonly repo: { readonly name: string };
  readonly id: string;
}

export interface RepoInfo {
  readonly repo: { readonly name: string };
  readonly created: string;
  /** Of the head of master. */
  readonly size_bytes: number;
  readonly description: string;
  readonly branches: readonly { readonly name: string }[];
}

export interface BranchInfo {
  readonly branch: { readonly repo: { readonly name: string }; readonly name: string };
  readonly head?: CommitName;
}

export interface CommitInfo {
  readonly commit: CommitName & { readonly branch: { readonly name: string } };
  readonly parent_commit?: CommitName;
  readonly description: string;
  readonly started: string;
  readonly finished?: string;
  readonly size_bytes: number;
  readonly direct_provenance: readonly CommitName[];
}

export interface FileInfo {
  readonly file: { readonly commit: CommitName; readonly path: string };
  readonly file_type: "FILE" | "DIR";
  readonly size_bytes: number;
  readonly hash: string;
}

export interface DiffInfo {
  readonly old_file?: FileInfo;
  readonly new_file?: FileInfo;
}

const timeText = (ms: number): string => new Date(ms).toISOString();
const commitName = ({ repo, id }: Pick<Commit, "repo" | "id">): CommitName => ({ repo: { name: repo }, id });

export function repoInfo({ name, created, description }: Repo, branches: readonly Branch[], master?: Commit): RepoInfo {
  return {
    repo: { name },
    created: timeText(created),
    size_bytes: master?.root.size ?? 0,
    description,
    branches: branches.map(({ name }) => ({ name })),
  };
}

export function branchInfo(repo: string, { name, head }: Branch): BranchInfo {
  return { branch: { repo: { name: repo }, name }, head: head ? commitName({ repo, id: head }) : undefined };
}

export function commitInfo(commit: Commit): CommitInfo {
  const { repo, branch, parent, description, started, finished, root, provenance } = commit;
  return {
    commit: { ...commitName(commit), branch: { name: branch } },
    parent_commit: parent ? commitName({ repo, id: parent }) : undefined,
    description,
    started: timeText(started),
    finished: finished === undefined ? undefined : timeText(finished),
    size_bytes: root.size,
    direct_provenance: provenance.map(commitName),
  };
}

export function fileInfo(commit: Commit, { path, type, size, hash }: Entry): FileInfo {
  return {
    file: { commit: commitName(commit), path: type === "dir" && path !== "/" ? `${path}/` : path },
    file_type: type === "dir" ? "DIR" : "FILE",
    size_bytes: size,
    hash: Buffer.from(hash, "base64url").toString("hex"),
  };
}
