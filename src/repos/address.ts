import { invalidInput } from "../base/errors.ts";

/** `repo@reference:path`, in which the last two may be left out. */
export interface Address {
  readonly repo: string;
  readonly reference?: string;
  readonly path?: string;
}

export function parseAddress(text: string): Address {
  const [, repo, reference, path] = /^([\w-]+)(?:@([\w-][^:/]*))?(?::(.*))?$/s.exec(text) ?? [];
  if (!repo) throw invalidInput(`'${text}' is not an address such as repo, repo@master or repo@master:/path`);
  return { repo, reference, path: path || undefined };
}
