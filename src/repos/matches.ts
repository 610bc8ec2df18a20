import type { Content, Entry } from "./content.ts";
import type { Glob } from "./glob/glob.ts";
import { namesOf } from "./paths.ts";
import type { Trees } from "./trees.ts";

export interface Match {
  readonly entry: Entry;
  /** The whole path, and then each of the glob's groups. */
  readonly captures: readonly string[];
}

/** The files and directories that a glob matches. Only the part of the tree that could hold them is read. */
export function* matches(trees: Trees, root: Content, glob: Glob): Generator<Match> {
  const top = trees.stat(root, glob.directory);
  if (!top) return;
  for (const entries of [[top], trees.walk(root, top.path, glob.depth - namesOf(top.path).length)]) {
    for (const entry of entries) {
      const captures = glob.match(entry.path);
      if (captures) yield { entry, captures };
    }
  }
}
