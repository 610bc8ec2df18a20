// The `http` input source.
import { createWriteStream } from "node:fs";
import { STATUS_CODES } from "node:http";
import { join } from "node:path";
import { unescape as percentDecoded } from "node:querystring";
import { pipeline } from "node:stream/promises";
import type { Dispatcher } from "undici";
import { invalidInput, MortiseError } from "../../base/errors.ts";
import { checkUrl, guardedLookup } from "./address-guard.ts";
import type { InputFile } from "./opened-file.ts";
import type { SourceSpec } from "./spec.ts";

type HttpSource = SourceSpec & { type: "http" };

const MOST_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];
const WRITE_BUFFER_BYTES = 4 * 2 ** 20;

const causes: Readonly<Record<string, string>> = {
  ENOTFOUND: "the host name is not known",
  EAI_AGAIN: "the host name could not be looked up",
  ECONNREFUSED: "the connection was refused",
  ECONNRESET: "the connection closed before the end of the file",
  UND_ERR_SOCKET: "the connection closed before the end of the file",
  UND_ERR_RES_CONTENT_LENGTH_MISMATCH: "the connection closed before the end of the file",
  UND_ERR_CONNECT_TIMEOUT: "the host did not answer",
  UND_ERR_HEADERS_TIMEOUT: "the server sent nothing for 5 minutes",
  UND_ERR_BODY_TIMEOUT: "the server sent nothing for 5 minutes",
  ENOSPC: "this server's disk is full",
};

export function checkedUrls({ uris }: HttpSource): URL[] {
  return uris.map((uri, place) => {
    if (!URL.canParse(uri)) throw invalidInput(`URI ${place + 1} of the http input source is not a valid URL`);
    return allowed(new URL(uri));
  });
}

function allowed(url: URL): URL {
  if (url.protocol !== "http:" && url.protocol !== "https:") {
    throw invalidInput(`The http input source reads only http and https URLs, not ${url.protocol}`);
  }
  checkUrl(url);
  return url;
}

export async function download(source: HttpSource, directory: string, signal: AbortSignal): Promise<InputFile[]> {
  // Imported here because it takes a tenth of a second.
  const { Agent } = await import("undici");
  const agent = new Agent({ connect: { lookup: guardedLookup() } });
  const files: InputFile[] = [];
  try {
    for (const url of checkedUrls(source)) {
      // A query string often holds a signature or a token.
      const label = `${url.origin}${url.pathname}${url.search && "?…"}`;
      const path = join(directory, `download-${files.length}`);
      try {
        const body = await get(agent, url, authorization(source, url), signal);
        await pipeline(body, createWriteStream(path, { highWaterMark: WRITE_BUFFER_BYTES }));
      } catch (error) {
        signal.throwIfAborted();
        throw notDownloaded(label, error);
      }
      files.push({ label, path });
    }
    return files;
  } finally {
    await agent.destroy();
  }
}

function authorization(source: HttpSource, url: URL): string | undefined {
  const user = source.httpAuthenticationUsername ?? percentDecoded(url.username);
  const password = source.httpAuthenticationPassword ?? percentDecoded(url.password);
  return user || password ? `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}` : undefined;
}

async function get(
  agent: Dispatcher,
  first: URL,
  login: string | undefined,
  signal: AbortSignal,
): Promise<Dispatcher.ResponseData["body"]> {
  let url = first;
  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects += 1) {
    const { statusCode, headers, body } = await agent.request({
      origin: url.origin,
      path: url.pathname + url.search,
      method: "GET",
      // The password is for the server that the user named, not for one that it redirects to.
      headers: { "user-agent": "mortise", authorization: url.origin === first.origin ? login : undefined },
      signal,
    });
    if (statusCode === 200) return body;
    await body.dump();
    const { location } = headers;
    if (!REDIRECTS.includes(statusCode) || typeof location !== "string") {
      throw invalidInput(`the server answered ${statusCode} ${STATUS_CODES[statusCode] ?? ""}`.trim());
    }
    url = allowed(new URL(location, url));
  }
  throw invalidInput(`it redirects more than ${MOST_REDIRECTS} times`);
}

function notDownloaded(label: string, error: unknown): MortiseError {
  const { code = "no valid HTTP answer" } = error as NodeJS.ErrnoException;
  const known = error instanceof MortiseError ? error : undefined;
  const why = known?.message ?? causes[code] ?? `the request failed (${code})`;
  return new MortiseError(known?.category ?? "INVALID_INPUT", `${label} could not be read: ${why}`, { cause: error });
}
