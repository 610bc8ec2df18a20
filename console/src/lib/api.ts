// The browser's side of the HTTP client.
import useSWR, { type SWRConfiguration, type SWRResponse } from "swr";
import { MortiseError } from "../../../src/base/errors.ts";
import { type Query, queryString } from "../../../src/client/query-string.ts";
import { refusal } from "../../../src/client/refusal.ts";
import { type Result, readResult } from "../../../src/client/result.ts";
import { token } from "./token.ts";

interface RequestOptions {
  readonly json?: unknown;
  readonly file?: Blob;
  readonly signal?: AbortSignal;
  /** Only a route that asks for the token is sent it: once the server has stopped, anything may answer on its port. */
  readonly needsToken?: boolean;
}

export type Fetched<Value> = Pick<SWRResponse<Value, Error>, "data" | "error">;

export function apiUrl(segments: readonly string[], query: Query = {}): string {
  return `/mortise/v1/${segments.map(encodeURIComponent).join("/")}?${queryString(query)}`;
}

function lost(cause: unknown, signal?: AbortSignal): MortiseError {
  return signal?.aborted
    ? new MortiseError("CANCELED", "Cancelled")
    : new MortiseError("RUNTIME_FAILURE", "The server does not answer", { cause });
}

/** The response, whatever its status. */
export function send(
  method: string,
  url: string,
  { json, file, signal, needsToken }: RequestOptions = {},
): Promise<Response> {
  const type = file ? "application/octet-stream" : json !== undefined && "application/json";
  const headers = {
    ...(type && { "content-type": type }),
    ...(needsToken && token.get() && { authorization: `Bearer ${token.get()}` }),
  };
  return fetch(url, { method, headers, body: file ?? JSON.stringify(json), signal }).catch((cause) => {
    throw lost(cause, signal);
  });
}

export async function accepted(response: Response): Promise<Response> {
  if (response.ok) return response;
  throw refusal(location.host, response.status, response.headers.get("content-type"), await response.text());
}

/** Any status but 2xx is thrown. */
export async function request(method: string, url: string, options?: RequestOptions): Promise<Response> {
  return accepted(await send(method, url, options));
}

export async function json<Value>(method: string, url: string, options?: RequestOptions): Promise<Value> {
  const text = await (await request(method, url, options)).text().catch((cause) => {
    throw lost(cause, options?.signal);
  });
  return JSON.parse(text || "null");
}

/** Leaving the loop closes the connection, which stops the server's work. */
export async function* textOf({ body }: Response): AsyncGenerator<string> {
  if (!body) return;
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  try {
    for (let read = await reader.read(); !read.done; read = await reader.read()) yield read.value;
  } finally {
    reader.cancel().catch(() => {});
  }
}

/** `why` asks the server what cut a result short. */
export function resultOf(response: Response, why?: () => Promise<string | undefined>): Promise<Result> {
  return readResult(textOf(response), async () => {
    const cause = await why?.().catch(() => undefined);
    return new MortiseError("RUNTIME_FAILURE", `The result is incomplete. ${cause ?? "The connection was cut"}`);
  });
}

/** A null `url` fetches nothing. */
export function useGet<Value>(url: string | null, options?: SWRConfiguration): SWRResponse<Value, Error> {
  return useSWR(url, (key: string) => json<Value>("GET", key), options);
}

/** For a route that answers with a JSON value on each line. */
export function useLines<Item>(url: string | null, options?: SWRConfiguration): SWRResponse<Item[], Error> {
  const read = async (key: string): Promise<Item[]> => {
    const lines = (await (await request("GET", key)).text()).split("\n");
    return lines.filter(Boolean).map((line) => JSON.parse(line));
  };
  return useSWR(url, read, options);
}
