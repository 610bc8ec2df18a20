// The client's errors carry whole requests, with their signatures. Only a name and a status are taken from them.
import { type ErrorCategory, MortiseError } from "../../base/errors.ts";
import { type Address, s3Uri } from "./config.ts";

export const NO_SUCH_OBJECT = "NoSuchObject";
const UNAVAILABLE = "S3Unavailable";

type Cause = readonly [why: string, category: ErrorCategory, code?: string];

const missing: Cause = ["there is no such object", "NOT_FOUND", NO_SUCH_OBJECT];
const denied: Cause = ["access is denied; check the credentials and the bucket's policy", "FORBIDDEN"];
const away = (why: string): Cause => [`S3 is not available (${why})`, "RUNTIME_FAILURE", UNAVAILABLE];

const causes: Readonly<Record<string, Cause>> = {
  NoSuchBucket: ["there is no such bucket", "NOT_FOUND"],
  InvalidBucketName: ["that is not a valid name for a bucket", "INVALID_INPUT"],
  InvalidAccessKeyId: ["S3 does not know the access key", "FORBIDDEN"],
  SignatureDoesNotMatch: ["the secret key is wrong", "FORBIDDEN"],
  ExpiredToken: ["the credentials have expired", "FORBIDDEN"],
  RequestTimeTooSkewed: ["this server's clock differs too much from that of S3", "RUNTIME_FAILURE"],
  InvalidObjectState: ["the object is archived, and must be restored first", "CONFLICT"],
  CredentialsProviderError: [
    "the server has no AWS credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE",
    "FORBIDDEN",
  ],
  ENOSPC: ["this server's disk is full", "CAPACITY_EXCEEDED"],
  ECONNREFUSED: away("the connection was refused"),
  ECONNRESET: away("the connection was cut"),
  ENOTFOUND: away("its host is not known"),
  TimeoutError: away("it does not answer"),
  403: denied,
  404: missing,
  412: ["the object changed while it was being read", "CONFLICT"],
};

export function s3Error(error: unknown, doing: string, address: Address): MortiseError {
  const { name, code, $metadata } = error as NodeJS.ErrnoException & { $metadata?: { httpStatusCode?: number } };
  const status = $metadata?.httpStatusCode ?? 0;
  const label = /^[\w.]{1,60}$/.exec(code ?? name)?.[0] ?? "Error";
  const refused: Cause = [`S3 refused the request (${status} ${label})`, "RUNTIME_FAILURE"];
  const other = status >= 300 && status < 500 && status !== 429 ? refused : away(status ? `${status} ${label}` : label);
  const own: Cause | false = error instanceof MortiseError && [error.reason, error.category, error.code];
  const [why, category, ownCode] = own || (causes[code ?? ""] ?? causes[name] ?? causes[status] ?? other);
  return new MortiseError(category, `${s3Uri(address)} could not be ${doing}: ${why}`, { code: ownCode });
}

export function isUnavailable(error: unknown): boolean {
  return error instanceof MortiseError && error.code === UNAVAILABLE;
}
