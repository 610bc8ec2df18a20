// The catalog's rows of repos, branches and commits.
import { invalidInput, notFound } from "../base/errors.ts";
import type { Database } from "../storage/database.ts";
import type { Content } from "./content.ts";

export interface Repo {
  readonly name: string;
  readonly description: string;
  readonly created: number;
}

export interface Commit {
  readonly repo: string;
  readonly id: string;
  /** The branch on which it was made. */
  readonly branch: string;
  readonly parent?: string;
  readonly root: Content;
  readonly description: string;
  readonly started: number;
  /** An open commit has none. */
  readonly finished?: number;
  /** The commits from which a pipeline made it. */
  readonly provenance: readonly { readonly repo: string; readonly id: string }[];
}

export interface Branch {
  readonly name: string;
  readonly head: string | null;
}

/** The fewest digits that may stand for a commit's id. */
const SHORT_ID = 7;

/** The branch or id with which a reference starts. */
export function nameIn(reference: string): string {
  return reference.replace(/[~^.].*/s, "");
}

export class History {
  constructor(private readonly database: Database) {}

  repos(): Repo[] {
    return this.database.all("SELECT * FROM repos ORDER BY rowid DESC");
  }

  repo(name: string): Repo | undefined {
    return this.database.all<Repo>("SELECT * FROM repos WHERE name = ?", name)[0];
  }

  saveRepo({ name, description, created }: Repo): void {
    const sql = "INSERT INTO repos VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET description = excluded.description";
    this.database.run(sql, name, description, created);
  }

  /** Its branches and commits go with it. */
  removeRepo(name: string): void {
    this.database.run("DELETE FROM repos WHERE name = ?", name);
  }

  branches(repo: string): Branch[] {
    return this.database.all("SELECT name, head FROM branches WHERE repo = ? ORDER BY name", repo);
  }

  branch(repo: string, name: string): Branch | undefined {
    return this.database.all<Branch>("SELECT name, head FROM branches WHERE repo = ? AND name = ?", repo, name)[0];
  }

  saveBranch(repo: string, { name, head }: Branch): void {
    this.database.run("INSERT OR REPLACE INTO branches VALUES (?, ?, ?)", repo, name, head);
  }

  removeBranch(repo: string, name: string): void {
    this.database.run("DELETE FROM branches WHERE repo = ? AND name = ?", repo, name);
  }

  commit(repo: string, id: string | null | undefined): Commit | undefined {
    return id ? this.select("repo = ? AND id = ?", repo, id)[0] : undefined;
  }

  /** The newest first. A negative count gives all. */
  commits(repo: string, count: number): Commit[] {
    return this.select("repo = ? ORDER BY rowid DESC LIMIT ?", repo, count);
  }

  /** `commit`, its parent, and so on. */
  *ancestry(commit: Commit | undefined, most = Number.POSITIVE_INFINITY): Generator<Commit> {
    for (let next = commit, count = 0; next && count < most; next = this.commit(next.repo, next.parent), count++)
      yield next;
  }

  saveCommit(commit: Commit): void {
    const sql = "INSERT INTO commits VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET content = excluded.content";
    this.database.run(sql, commit.repo, commit.id, JSON.stringify(commit));
  }

  children({ repo, id }: Commit): Commit[] {
    return this.select("repo = ? AND content ->> 'parent' = ?", repo, id);
  }

  removeCommit({ repo, id }: Commit): void {
    this.database.run("DELETE FROM commits WHERE repo = ? AND id = ?", repo, id);
  }

  /** The hashes of the trees of all commits. */
  roots(): string[] {
    const sql = "SELECT DISTINCT content ->> '$.root.hash' AS hash FROM commits";
    return this.database.all<{ hash: string }>(sql).map(({ hash }) => hash);
  }

  /** Takes a branch or an id, then any of `^`, `~`, `^3` (three back) and `.1` (the first). An empty branch gives none. */
  resolve(repo: string, reference: string): Commit | undefined {
    const [, name, steps = ""] = /^([\w-]+)((?:[~^]\d*|\.\d+)*)$/.exec(reference) ?? [];
    if (!name)
      throw invalidInput(`'${reference}' is not a branch or a commit; write master, master^2, master.1 or an id`);
    const branch = this.branch(repo, name);
    let commit = branch ? this.commit(repo, branch.head) : this.byId(repo, name);
    for (const [, sign, digits] of steps.matchAll(/([~^.])(\d*)/g)) {
      const count = Number(digits || 1);
      if (sign === ".") commit = count > 0 ? [...this.ancestry(commit)].at(-count) : undefined;
      else for (let step = 0; step < count && commit; step++) commit = this.commit(repo, commit.parent);
      if (!commit) throw notFound(`There is no commit ${repo}@${reference}: the history of ${name} is shorter`);
    }
    return commit;
  }

  /** Up to two commits whose ids start so. */
  startingWith(repo: string, start: string): Commit[] {
    return start.length < SHORT_ID
      ? []
      : this.select("repo = ? AND id >= ? AND id < ? LIMIT 2", repo, start, `${start}~`);
  }

  private byId(repo: string, start: string): Commit {
    const [commit, other] = this.startingWith(repo, start);
    if (other) throw invalidInput(`Several commits of ${repo} start with ${start}; give more of the id`);
    if (!commit) throw notFound(`The repo ${repo} has no branch or commit '${start}'`);
    return commit;
  }

  private select(condition: string, ...parameters: (string | number)[]): Commit[] {
    return this.database
      .all<{ content: string }>(`SELECT content FROM commits WHERE ${condition}`, ...parameters)
      .map(({ content }) => JSON.parse(content));
  }
}
