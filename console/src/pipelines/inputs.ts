// The tree of a spec's inputs.
import type { InputSpec } from "../../../src/pipelines/spec.ts";

export type Files = NonNullable<InputSpec["pfs"]>;
export type Combination = Exclude<keyof InputSpec, "pfs" | "cron">;

export interface Leaf {
  readonly input: InputSpec;
  /** The combinations that hold it, the outermost first. */
  readonly within: readonly Combination[];
}

export function combinationOf(input: InputSpec): Combination | undefined {
  return (Object.keys(input) as Combination[]).find((key) => Array.isArray(input[key]));
}

export function leavesOf(input: InputSpec, within: readonly Combination[] = []): Leaf[] {
  const kind = combinationOf(input);
  return kind ? (input[kind] ?? []).flatMap((child) => leavesOf(child, [...within, kind])) : [{ input, within }];
}

/** `root`, with `next` in the place of the leaf `old`. */
export function replaced(root: InputSpec, old: InputSpec, next: readonly InputSpec[]): InputSpec[] {
  if (root === old) return [...next];
  const kind = combinationOf(root);
  return [kind ? { [kind]: root[kind]?.flatMap((child) => replaced(child, old, next)) } : root];
}

export function reposRead(input: InputSpec, pipeline: string): string[] {
  const repos = leavesOf(input).map(
    ({ input: { pfs, cron } }) => pfs?.repo ?? cron?.repo ?? `${pipeline}_${cron?.name}`,
  );
  return [...new Set(repos)];
}
