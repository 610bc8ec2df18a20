// Which pipelines read which.
import { invalidInput } from "../base/errors.ts";
import { inputOf, type Leaf, leavesOf, type Source } from "./datums/input.ts";
import type { Pipeline } from "./records.ts";

export interface Node {
  readonly name: string;
  readonly branch: string;
  readonly leaves: readonly Leaf[];
  /** Each once. */
  readonly sources: readonly Source[];
}

export class Graph {
  /** Each comes after those that it reads. */
  readonly nodes: Node[] = [];
  private readonly byName: Map<string, Node>;

  /** Throws if a pipeline would read its own output. */
  constructor(pipelines: readonly Pick<Pipeline, "name" | "spec">[]) {
    this.byName = new Map(pipelines.map((pipeline) => [pipeline.name, nodeOf(pipeline)]));
    const placed = new Set<Node>();
    const place = (node: Node, readers: readonly string[]): void => {
      if (readers.includes(node.name))
        throw invalidInput(`Pipelines may not form a circle: ${[...readers, node.name].join(" reads ")}`);
      if (placed.has(node)) return;
      for (const upstream of node.sources.flatMap(({ repo }) => this.byName.get(repo) ?? []))
        place(upstream, [...readers, node.name]);
      placed.add(node);
      this.nodes.push(node);
    };
    for (const node of this.byName.values()) place(node, []);
  }

  /** The pipeline whose jobs move a branch. */
  producerOf({ repo, branch }: Source): string | undefined {
    return this.byName.get(repo)?.branch === branch ? repo : undefined;
  }

  /** The pipeline that a repo belongs to, as its output or as its clock. */
  ownerOf(repo: string): string | undefined {
    if (this.byName.has(repo)) return repo;
    return this.nodes.find(({ leaves }) => leaves.some((leaf) => leaf.cron && leaf.repo === repo))?.name;
  }

  readersOf(repo: string): string[] {
    return this.nodes.filter(({ sources }) => sources.some((source) => source.repo === repo)).map(({ name }) => name);
  }

  clocksOf(pipeline: string): Leaf[] {
    return this.byName.get(pipeline)?.leaves.filter(({ cron }) => cron) ?? [];
  }
}

function nodeOf({ name, spec }: Pick<Pipeline, "name" | "spec">): Node {
  const leaves = leavesOf(inputOf(spec.input, name));
  return { name, branch: spec.output_branch, leaves, sources: sourcesOf(leaves) };
}

export function sourcesOf(leaves: readonly Leaf[]): Source[] {
  return [...new Map(leaves.map(({ repo, branch }) => [`${repo}@${branch}`, { repo, branch }])).values()];
}
