// What a statement comes to, before any protocol has encoded it.
import type { Session } from "../engines/duckdb/session.ts";
import { hasFewRows } from "../optimizer/few-rows.ts";
import type { BoundQuery } from "../plan/bind/scope.ts";
import type { Plan } from "../plan/plan.ts";
import type { Execution } from "./execution.ts";
import { type ResultColumn, withOrigins } from "./origins.ts";

/** Rows that the engine has yet to compute. */
export interface Rows {
  readonly kind: "rows";
  /** Runs a query of `plan`. It may do so on one part of the rows after another. */
  readonly session: Pick<Session, "streamText">;
  /** In place of that: a session in which `plan` gives all of the rows. */
  whole(): Promise<Session>;
  /** Lowered. */
  readonly plan: Plan;
  readonly columns: readonly ResultColumn[];
  /** The engine can hold them all at once. */
  readonly isSmall?: boolean;
}

export interface Done {
  readonly kind: "done";
  readonly affectedRows: number;
  /** A line for the user, such as "Records: 3  Warnings: 0". */
  readonly info?: string;
}

export type Outcome = Rows | Done;

export type Handler<Statement> = (statement: Statement, execution: Execution) => Promise<Outcome>;

/** A handler for each kind of these statements. */
export type HandlersOf<Statement extends { readonly kind: string }> = {
  readonly [Kind in Statement["kind"]]: Handler<Statement & { readonly kind: Kind }>;
};

export function done(affectedRows = 0, info?: string): Done {
  return { kind: "done", affectedRows, info };
}

/** The rows of a plan that was bound under the execution's latest `resolve`, or that reads no table. */
export async function rowsOf(bound: BoundQuery, execution: Execution): Promise<Rows> {
  const pinned = await execution.pinned();
  const columns = execution.request.connection ? withOrigins(bound, pinned) : bound.columns;
  const { optimized, lowered, job } = await execution.stage(bound.plan);
  const session = job ? { streamText: (sql: string) => job.streamText(pinned.session, sql) } : pinned.session;
  const whole = async (): Promise<Session> => {
    await job?.collect(pinned.session);
    return pinned.session;
  };
  return { kind: "rows", session, whole, plan: lowered, columns, isSmall: hasFewRows(optimized.plan) };
}
