import { MortiseError } from "../../base/errors.ts";

const NOT_ON_SPARK = "NotOnSpark";

/** `what` starts a sentence. */
export function refusal(what: string, cause?: unknown): MortiseError {
  return new MortiseError("UNSUPPORTED", `${what} cannot run on Spark`, { code: NOT_ON_SPARK, cause });
}

export function isRefusal(error: unknown): error is MortiseError {
  return error instanceof MortiseError && error.code === NOT_ON_SPARK;
}
