// A statement must not fail over a choice that the server made for it: a rewrite, or an engine.
import { MortiseError } from "../base/errors.ts";
import { log } from "../base/log.ts";
import { isBeyondSpark } from "../engines/spark/refusal.ts";
import type { Execution } from "./execution.ts";

/** `again` gives the execution for another try. Work that went to Spark by itself, and is beyond it, comes back. */
export async function despiteChoices<T>(
  execution: Execution,
  again: () => Execution,
  attempt: (execution: Execution) => Promise<T>,
): Promise<T> {
  try {
    return await despiteRewrites(execution, again, attempt);
  } catch (error) {
    if (!isBeyondSpark(error) || execution.settings.engine === "spark" || execution.signal.aborted) throw error;
    log.warn({ cause: error.message }, "Spark could not run a statement, so the embedded engine does");
    const here = (): Execution => {
      const next = again();
      next.rewrites = next.settings.optimize;
      next.sparkFailure = error.code;
      return next;
    };
    return despiteRewrites(here(), here, attempt);
  }
}

/** A rewrite must raise no error that the plain query would not, so the plain query has the last word on one. */
async function despiteRewrites<T>(
  execution: Execution,
  again: () => Execution,
  attempt: (execution: Execution) => Promise<T>,
): Promise<T> {
  try {
    return await attempt(execution);
  } catch (error) {
    if (!execution.mayBlameRewrites(error)) throw error;
    if (!(error instanceof MortiseError)) log.warn({ err: error }, "a rewritten query failed, and is run as written");
    const plain = again();
    plain.rewrites = false;
    return attempt(plain);
  }
}
