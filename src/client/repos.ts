// The routes of repos. docs/repos.md lists them.

import type { Address } from "../repos/address.ts";
import { type Query, queryString } from "./query-string.ts";

export const REPOS = "/mortise/v1/repos";

export function repoUrl(repo: string, rest = "", query: Query = {}): string {
  return `${REPOS}/${encodeURIComponent(repo)}${rest}?${queryString(query)}`;
}

export function commitUrl({ repo, reference = "master" }: Address, rest = "", query: Query = {}): string {
  return repoUrl(repo, `/commits/${encodeURIComponent(reference)}${rest}`, query);
}
