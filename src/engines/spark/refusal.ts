import { MortiseError } from "../../base/errors.ts";

/** The code of a failure whose cause is not known, such as a defect in Spark's optimizer. */
export const SPARK_FAILED = "SparkFailed";
/** The code of a failure that the same plan may escape without broadcasts. */
export const BROADCAST_FAILED = "BroadcastTablesTooLarge";
export const NOT_ON_SPARK = "NotOnSpark";

/** `what` starts a sentence. */
export function refusal(what: string, cause?: unknown): MortiseError {
  return new MortiseError("UNSUPPORTED", `${what} cannot run on Spark`, { code: NOT_ON_SPARK, cause });
}

export function isRefusal(error: unknown): error is MortiseError {
  return error instanceof MortiseError && error.code === NOT_ON_SPARK;
}

/** The cluster is up and the statement is sound, but Spark could not do it. */
export function isBeyondSpark(error: unknown): error is MortiseError {
  return error instanceof MortiseError && [NOT_ON_SPARK, SPARK_FAILED, BROADCAST_FAILED].includes(error.code ?? "");
}
