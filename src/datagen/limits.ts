/** Past one of these a job is refused, or fails. docs/datagen.md states them for users. */
export const limits = {
  requestBytes: 8 * 2 ** 20,
  runningJobs: 32,
  concurrency: 100_000,
  fieldDepth: 16,
  valueCharacters: 1_000_000,
  cardinality: 1_000_000,
  /** All that is drawn to fill the pools of one config, repeats included. */
  poolCharacters: 50_000_000,
  /** For a job that only the clock can end. */
  recordsAtOneInstant: 1_000_000,
  outputBytes: 50 * 2 ** 30,
  replayBytes: 256 * 2 ** 20,
} as const;
