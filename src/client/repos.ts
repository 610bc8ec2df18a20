// The routes of repos. docs/repos.md lists them.
import { stringify } from "node:querystring";
import { invalidInput } from "../base/errors.ts";

export const REPOS = "/mortise/v1/repos";

/** `repo@reference:path`, in which the last two may be left out. */
export interface Address {
  readonly repo: string;
  readonly reference?: string;
  readonly path?: string;
}

type Query = Readonly<Record<string, string | boolean | undefined>>;

export function parseAddress(text: string): Address {
  const [, repo, reference, path] = /^([\w-]+)(?:@([\w-][^:/]*))?(?::(.*))?$/s.exec(text) ?? [];
  if (!repo) throw invalidInput(`'${text}' is not an address such as repo, repo@master or repo@master:/path`);
  return { repo, reference, path: path || undefined };
}

export function repoUrl(repo: string, rest = "", query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return `${REPOS}/${encodeURIComponent(repo)}${rest}?${stringify(Object.fromEntries(given))}`;
}

export function commitUrl({ repo, reference = "master" }: Address, rest = "", query: Query = {}): string {
  return repoUrl(repo, `/commits/${encodeURIComponent(reference)}${rest}`, query);
}
