// A Spark Connect server's address, as Spark's own clients write it: sc://HOST[:PORT][/;token=...;use_ssl=true].

import { invalidInput } from "../../base/errors.ts";
import { isLoopback } from "../../base/http.ts";

export interface SparkAddress {
  /** Host and port. It holds no secret, so messages may show it. */
  readonly target: string;
  readonly isLoopback: boolean;
  readonly token?: string;
  readonly user: string;
  readonly usesTls: boolean;
}

const DEFAULT_PORT = 15002;
const PARAMETERS = ["token", "use_ssl", "user_id"];

/** `token` is for an address that holds none. A token leaves this machine only under TLS. */
export function parseAddress(text: string, token?: string): SparkAddress {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== "sc:" || !url.hostname || url.username || url.search || !/^(\/(;.*)?)?$/.test(url.pathname))
    throw invalidInput("Spark's address must look like sc://HOST:PORT, or sc://HOST:PORT/;use_ssl=true;token=TOKEN");
  const given = new URLSearchParams(
    url.pathname.slice(1).replaceAll("+", "%2B").replaceAll("&", "%26").replaceAll(";", "&"),
  );
  if ([...given.keys()].some((name) => !PARAMETERS.includes(name)))
    throw invalidInput(`Spark's address takes only the parameters ${PARAMETERS.join(", ")}`);
  const ssl = given.get("use_ssl")?.toLowerCase();
  if (ssl !== undefined && ssl !== "true" && ssl !== "false")
    throw invalidInput("In Spark's address, use_ssl must be true or false");
  const secret = (given.get("token") ?? token)?.trim() || undefined;
  if (secret && !/^[!-~]+$/.test(secret)) throw invalidInput("Spark's token must be one word of ASCII characters");
  const isLocal = isLoopback(url.hostname.replace(/^\[(.*)]$/, "$1"));
  const needsTls = secret !== undefined && !isLocal;
  if (needsTls && ssl === "false")
    throw invalidInput("A token is sent to another machine only under TLS; leave use_ssl=false out of Spark's address");
  return {
    target: `${url.hostname}:${url.port || DEFAULT_PORT}`,
    isLoopback: isLocal,
    token: secret,
    user: given.get("user_id") ?? "mortise",
    usesTls: needsTls || ssl === "true",
  };
}
