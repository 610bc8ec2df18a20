// Files from outside, as a relation for one statement.
import type { MortiseError } from "../../base/errors.ts";
import type { Plan } from "../../plan/plan.ts";
import type { Relation } from "../../plan/relation.ts";
import type { TableFunction } from "../../sql/syntax.ts";

export interface ExternalInput {
  /** Its columns are known at once. It can be read, and knows its size, only after `fetch`. */
  readonly relation: Relation;
  /** Downloads or locates the files. */
  fetch(): Promise<void>;
  /** After running `plan` has failed with `error`: the file, line and value at fault, if this input was the cause. */
  diagnose(error: unknown, plan: Plan): Promise<MortiseError | undefined>;
  /** Removes whatever was downloaded. */
  dispose(): Promise<void>;
}

/** Checks an EXTERN call and describes its rows. `signal` ends everything that the input later does. */
export type OpenInput = (call: TableFunction, signal: AbortSignal) => Promise<ExternalInput>;
