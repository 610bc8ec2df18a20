// What lasts from one statement of a client to its next.
import { limits } from "../base/limits.ts";
import type { Expr } from "../plan/expr.ts";
import { DEFAULT_SCHEMA } from "../plan/relation.ts";
import type { Dialect } from "../sql/dialect.ts";
import type { Execution } from "./execution.ts";
import { Variables } from "./variables.ts";

export interface Warning {
  readonly message: string;
  /** As in `ErrorDetails`. */
  readonly code?: string;
}

/** Who is connected, and how to send them away. */
export interface Peer {
  readonly user: string;
  readonly address: string;
  hangUp(): void;
}

export class Connection {
  database: string = DEFAULT_SCHEMA;
  variables = new Variables();
  /** By name, in lower case. */
  readonly userVariables = new Map<string, Expr>();
  /** Of the last statement. */
  warnings: Warning[] = [];
  /** Every statement commits at once, so all that a transaction knows is whether a ROLLBACK would be a lie. */
  transaction: { hasWritten: boolean } | undefined;
  running: Execution | undefined;
  /** When the running statement began, or the last one ended, in milliseconds. */
  since = Date.now();

  constructor(
    readonly id: number,
    readonly dialect: Dialect,
    readonly peer: Peer,
  ) {}

  setRunning(execution: Execution | undefined): void {
    this.running = execution;
    this.since = Date.now();
  }

  warn(warning: Warning): void {
    if (this.warnings.length < limits.keptWarnings) this.warnings.push(warning);
  }

  noteWrite(): void {
    if (this.transaction || !this.variables.get("autocommit")) this.transaction = { hasWritten: true };
  }

  /** As if new, but in the same database. */
  reset(): void {
    this.variables = new Variables();
    this.userVariables.clear();
    this.warnings = [];
    this.transaction = undefined;
  }
}

export class Connections {
  private readonly byId = new Map<number, Connection>();
  private lastId = 0;

  open(dialect: Dialect, peer: Peer): Connection {
    this.lastId += 1;
    const connection = new Connection(this.lastId, dialect, peer);
    this.byId.set(connection.id, connection);
    return connection;
  }

  find(id: number): Connection | undefined {
    return this.byId.get(id);
  }

  all(): Connection[] {
    return [...this.byId.values()];
  }

  close({ id }: Connection): void {
    this.byId.delete(id);
  }
}
