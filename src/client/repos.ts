// The routes of repos. docs/repos.md lists them.
import { stringify } from "node:querystring";
import type { Address } from "../repos/address.ts";

export const REPOS = "/mortise/v1/repos";

type Query = Readonly<Record<string, string | boolean | undefined>>;

export function repoUrl(repo: string, rest = "", query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return `${REPOS}/${encodeURIComponent(repo)}${rest}?${stringify(Object.fromEntries(given))}`;
}

export function commitUrl({ repo, reference = "master" }: Address, rest = "", query: Query = {}): string {
  return repoUrl(repo, `/commits/${encodeURIComponent(reference)}${rest}`, query);
}
