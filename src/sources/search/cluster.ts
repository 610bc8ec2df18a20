// HTTP to one OpenSearch or Elasticsearch cluster. No message made here holds a password or a key.
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { unescape as unescaped } from "node:querystring";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { LosslessNumber, parse as parseLossless } from "lossless-json";
import { type ErrorCategory, invalidInput, MortiseError, unsupported } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import type { ClusterConfig } from "./config.ts";

export interface Server {
  readonly isOpenSearch: boolean;
  /** It can sort by `_shard_doc`. */
  readonly hasShardDoc: boolean;
}

export interface Fault {
  readonly type?: string;
  readonly reason?: string;
  readonly caused_by?: Fault;
  readonly root_cause?: readonly Fault[];
}

const FIRST_BACKOFF_MS = 50;

/** A number that JavaScript would not give back as it was written stays a `LosslessNumber`. */
export function parseExactly<Reply>(text: string): Reply {
  const number = (written: string): unknown =>
    `${Number(written)}` === written ? Number(written) : new LosslessNumber(written);
  return parseLossless(text, null, number) as Reply;
}

export class Cluster {
  private readonly url: URL;
  private readonly transport: typeof http | typeof https;
  private readonly agent: http.Agent;
  private readonly headers: http.OutgoingHttpHeaders = { "content-type": "application/json" };
  private known: Server | undefined;

  constructor(
    readonly name: string,
    readonly config: ClusterConfig,
  ) {
    this.url = new URL(config.url);
    const { username = unescaped(this.url.username), password = unescaped(this.url.password) } = config;
    if (config.apiKey) this.headers.authorization = `ApiKey ${config.apiKey}`;
    else if (username)
      this.headers.authorization = `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`;
    this.transport = this.url.protocol === "https:" ? https : http;
    this.agent = new this.transport.Agent({ keepAlive: true, ca: readAuthority(config.caFile) });
  }

  async server(signal: AbortSignal): Promise<Server> {
    if (this.known) return this.known;
    const { version } = await this.json<{ version?: { distribution?: string; number: string } }>(
      "GET",
      "",
      undefined,
      signal,
    );
    if (!version) throw this.failure("is not OpenSearch or Elasticsearch");
    const isOpenSearch = version.distribution === "opensearch";
    const isAtLeast = (least: string): boolean => version.number.localeCompare(least, "en", { numeric: true }) >= 0;
    if (!isAtLeast(isOpenSearch ? "2.4" : "7.12")) {
      throw unsupported(
        `The search cluster '${this.name}' runs version ${version.number}; Mortise needs OpenSearch 2.4 or Elasticsearch 7.12`,
      );
    }
    this.known = { isOpenSearch, hasShardDoc: !isOpenSearch || isAtLeast("3.3") };
    return this.known;
  }

  async json<Reply>(...request: Parameters<Cluster["text"]>): Promise<Reply> {
    return this.parse(await this.text(...request));
  }

  /** Integers beyond 2^53 are kept exact. */
  parse<Reply>(text: string): Reply {
    try {
      return /[:,[\s]-?\d{16}/.test(text) ? parseExactly(text) : JSON.parse(text);
    } catch {
      throw this.failure("sent a reply that is not JSON");
    }
  }

  /** A request is repeated while the cluster is too busy for it. The error's code is the cluster's name for the fault. */
  async text(method: string, path: string, body?: object, signal?: AbortSignal): Promise<string> {
    const payload = body && Buffer.from(JSON.stringify(body));
    for (let attempt = 0; ; attempt++) {
      const { status, text } = await this.exchange(method, path, payload, signal);
      if (status < 300) return text;
      const fault = faultIn(text);
      const isBusy = status === 429 || fault.type?.endsWith("rejected_execution_exception");
      if (!isBusy || attempt === limits.searchRetries) throw this.refusal(isBusy ? 429 : status, fault);
      await sleep(FIRST_BACKOFF_MS * 2 ** attempt * (0.5 + Math.random()), undefined, { signal });
    }
  }

  failure(what: string, category: ErrorCategory = "RUNTIME_FAILURE", code?: string): MortiseError {
    return new MortiseError(category, `The search cluster '${this.name}' at ${this.url.origin} ${what}`, { code });
  }

  close(): void {
    this.agent.destroy();
  }

  private refusal(status: number, { type, reason }: Fault): MortiseError {
    if (status === 401)
      return this.failure("refused the login; check its user name and password, or API key", "FORBIDDEN");
    const cause = [type, reason?.slice(0, 500)].filter(Boolean).join(": ") || "no reason given";
    if (status === 429) return this.failure(`stayed too busy to answer (${cause})`, "CAPACITY_EXCEEDED");
    return this.failure(`answered ${status} (${cause})`, status === 403 ? "FORBIDDEN" : "RUNTIME_FAILURE", type);
  }

  private async exchange(
    method: string,
    path: string,
    payload: Buffer | undefined,
    signal: AbortSignal | undefined,
  ): Promise<{ status: number; text: string }> {
    const request = this.transport.request(this.url.origin, {
      method,
      path: `${this.url.pathname.replace(/\/$/, "")}/${path}`,
      headers: { ...this.headers, "content-length": payload?.length ?? 0 },
      agent: this.agent,
      signal,
      // What cannot be cancelled must not hold up its statement's end for long.
      timeout: signal ? limits.searchSilenceMs : limits.searchSilenceMs / 30,
    });
    let isSilent = false;
    request.once("timeout", () => {
      isSilent = true;
      request.destroy();
    });
    let response: http.IncomingMessage | undefined;
    try {
      response = await new Promise<http.IncomingMessage>((resolve, reject) =>
        request.on("response", resolve).on("error", reject).end(payload),
      );
      return { status: response.statusCode ?? 0, text: (await buffer(response)).toString() };
    } catch (error) {
      signal?.throwIfAborted();
      if (isSilent) throw this.failure("did not answer in time", "TIMEOUT");
      const { code } = error as NodeJS.ErrnoException;
      // The cluster closed an idle connection just as it was taken up again.
      if (!response && request.reusedSocket && code === "ECONNRESET")
        return this.exchange(method, path, payload, signal);
      const hint = /CERT|SIGNATURE/.test(code ?? "") ? "; if it has its own authority, name that in caFile" : "";
      throw this.failure(`${response ? "broke off its reply" : "cannot be reached"} (${code})${hint}`);
    }
  }
}

function readAuthority(file: string | undefined): Buffer | undefined {
  try {
    return file === undefined ? undefined : readFileSync(file);
  } catch (error) {
    throw invalidInput(`The CA file ${file} cannot be read (${(error as NodeJS.ErrnoException).code})`);
  }
}

function faultIn(text: string): Fault {
  try {
    const { error } = JSON.parse(text) as { error?: Fault | string };
    return typeof error === "string" ? { reason: error } : (error?.root_cause?.[0] ?? error?.caused_by ?? error ?? {});
  } catch {
    return {};
  }
}
