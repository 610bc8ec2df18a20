// The current state, read from the catalog when it is first needed, and the way into statements that ask for metrics.
import { CUBES_SCHEMA } from "../plan/relation.ts";
import type { Execution } from "../query/execution.ts";
import type { Expander, Expansion } from "../query/expansion.ts";
import type { SchemaProvider } from "../sources/schema.ts";
import type { Storage } from "../storage/storage.ts";
import { cubesSchema } from "./relations/cubes.ts";
import { expansionOf } from "./relations/expansion.ts";
import { State } from "./state.ts";

export class ModelStore implements Expander {
  private loaded: State | undefined;
  private isEmpty: boolean;
  private readonly cubes = cubesSchema(() => this.state.model);

  constructor(private readonly storage: Storage) {
    this.isEmpty = storage.database.all("SELECT 1 FROM metric_definitions LIMIT 1").length === 0;
  }

  get state(): State {
    this.loaded ??= State.load(this.storage.database);
    return this.loaded;
  }

  commit(state: State): void {
    state.save(this.storage.database, this.state);
    this.loaded = state;
    this.isEmpty = state.nodes.size === 0;
  }

  /** A database of the same name comes first. */
  schemas(): readonly SchemaProvider[] {
    return this.isEmpty || this.storage.databases().includes(CUBES_SCHEMA) ? [] : [this.cubes];
  }

  expansionOf(execution: Execution): Expansion | undefined {
    const { statement, request, database, dialect } = execution;
    if (this.isEmpty || dialect.forms.has("index names")) return undefined;
    // A view is bound again by each statement that reads it, and those have not asked for its metrics.
    if (statement.kind === "create view" || statement.kind === "create materialized view") return undefined;
    if (database !== CUBES_SCHEMA && !/metrics|cubes/i.test(request.sql)) return undefined;
    return expansionOf(execution, () => this.state, this.schemas().length > 0);
  }
}
