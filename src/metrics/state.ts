// Everything that is defined at one moment. A change makes a new state, so a request sees just one.
import { groupBy } from "../base/collections.ts";
import type { Database } from "../storage/database.ts";
import { buildModel, type NodeDefinition } from "./model/build.ts";
import { Faults } from "./model/faults.ts";
import type { Model, TableNode } from "./model/model.ts";
import type { Availability } from "./model/spec.ts";
import { type Preagg, type PreaggDefinition, resolvePreagg } from "./preaggs/preagg.ts";

export interface StoredNode extends NodeDefinition {
  /** Of the push that made it. A later push of that namespace replaces or removes it. */
  readonly namespace: string;
  readonly availability?: Availability;
}

export class State {
  private readonly bySource: ReadonlyMap<TableNode, Preagg[]>;

  constructor(
    readonly nodes: ReadonlyMap<string, StoredNode>,
    readonly model: Model,
    readonly preaggs: ReadonlyMap<string, Preagg>,
  ) {
    const inOrder = [...preaggs.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
    this.bySource = groupBy(inOrder, ({ node }) => node);
  }

  /** The model follows from what is stored, whatever has become of the tables since. */
  static load(database: Database): State {
    const stored = <T>(kind: string): [string, T][] =>
      database
        .all<{ name: string; content: string }>(
          "SELECT name, content FROM metric_definitions WHERE kind = ? ORDER BY name",
          kind,
        )
        .map(({ name, content }) => [name, JSON.parse(content)]);
    const nodes = new Map(stored<StoredNode>("node"));
    const faults = new Faults();
    const { model } = buildModel(nodes, faults);
    const preaggs = stored<PreaggDefinition>("preagg").flatMap(
      ([name, definition]) => faults.within(name, "", () => resolvePreagg(definition, model)) ?? [],
    );
    return new State(nodes, model, new Map(preaggs.map((preagg) => [preagg.name, preagg])));
  }

  /** Writes what differs from `before`, all or nothing. */
  save(database: Database, before: State): void {
    const write = (kind: string, now: ReadonlyMap<string, object>, then: ReadonlyMap<string, object>): void => {
      for (const name of then.keys())
        if (!now.has(name)) database.run("DELETE FROM metric_definitions WHERE kind = ? AND name = ?", kind, name);
      for (const [name, content] of now)
        if (content !== then.get(name))
          database.run("REPLACE INTO metric_definitions VALUES (?, ?, ?)", kind, name, JSON.stringify(content));
    };
    const definitionsOf = ({ preaggs }: State): Map<string, object> =>
      new Map([...preaggs].map(([name, { definition }]) => [name, definition]));
    database.transaction(() => {
      write("node", this.nodes, before.nodes);
      write("preagg", definitionsOf(this), definitionsOf(before));
    });
  }

  preaggsOf(node: TableNode): readonly Preagg[] {
    return this.bySource.get(node) ?? [];
  }

  availabilityOf({ name }: TableNode): Availability | undefined {
    return this.nodes.get(name)?.availability;
  }

  withPreaggs(added: readonly Preagg[], removed?: string): State {
    const preaggs = new Map([...this.preaggs, ...added.map((preagg) => [preagg.name, preagg] as const)]);
    if (removed !== undefined) preaggs.delete(removed);
    return new State(this.nodes, this.model, preaggs);
  }
}
