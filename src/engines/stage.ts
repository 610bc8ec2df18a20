import type { Session } from "./duckdb/session.ts";

/** Work that fills a scratch file before the engine runs the plan that reads it. */
export interface Stage {
  /** For EXPLAIN: what it does and why, in a sentence or two. */
  readonly summary: string;
  /** For EXPLAIN: what it sends to its source. */
  readonly request: object;
  /** It may query the rows of the stages before it. */
  run(session: Session): Promise<void>;
}
