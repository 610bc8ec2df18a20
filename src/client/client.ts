// Talks to a running server. It sets no timeout, since a query may take as long as it needs.
import type { IncomingMessage, OutgoingHttpHeaders } from "node:http";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { invalidInput, MortiseError } from "../base/errors.ts";
import { findToken } from "../base/token.ts";
import { refusal } from "./refusal.ts";
import { type Result, readResult } from "./result.ts";

interface RequestOptions {
  readonly json?: unknown;
  /** Sent as it is read, in place of `json`. */
  readonly body?: Readable;
  readonly headers?: OutgoingHttpHeaders;
  readonly signal?: AbortSignal;
}

interface SendOptions {
  readonly type?: string;
  readonly signal?: AbortSignal;
}

interface QueryOptions {
  readonly context?: Readonly<Record<string, unknown>>;
  /** Aborting it stops the work on the server too. */
  readonly signal?: AbortSignal;
}

interface FollowOptions {
  /** Called with the share that is done, from 0 to 1. */
  readonly onProgress?: (share: number) => void;
  /** Aborting it cancels the task. */
  readonly signal?: AbortSignal;
}

interface TaskOutcome {
  /** Those that were set aside, with the messages of the first few. */
  readonly badRows?: { readonly count: number; readonly messages: readonly string[] };
  /** What a load found in its files. */
  readonly findings?: object;
}

export interface FinishedTask extends TaskOutcome {
  readonly table: string;
  readonly rows: number;
  readonly durationMs: number;
}

interface TaskStatus extends TaskOutcome {
  readonly status: "RUNNING" | "SUCCESS" | "FAILED";
  readonly dataSource: string;
  readonly duration: number;
  readonly errorMsg: string | null;
  readonly numRows?: number;
  readonly progress: number;
}

export class Client {
  private readonly base: string;
  private readonly token: string | undefined;

  constructor(url = process.env.MORTISE_URL || "http://127.0.0.1:8888", token?: string) {
    this.base = (url.includes("://") ? url : `http://${url}`).replace(/\/+$/, "");
    if (!/^https?:/.test(this.base) || !URL.canParse(this.base))
      throw invalidInput(`MORTISE_URL must look like http://127.0.0.1:8888, and is '${url}'`);
    this.token = token ?? findToken(this.base);
  }

  /** The response, once its headers have come. Any status but 2xx is thrown. */
  async request(method: string, path: string, options: RequestOptions = {}): Promise<IncomingMessage> {
    const { json, body, signal } = options;
    const { request } = await (this.base.startsWith("https") ? import("node:https") : import("node:http"));
    const headers = {
      ...(this.token && { authorization: `Bearer ${this.token}` }),
      ...(json !== undefined && { "content-type": "application/json" }),
      ...options.headers,
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const outgoing = request(this.base + path, { method, headers, signal }, resolve);
      outgoing.on("error", (error) => reject(this.lost(error, signal)));
      if (!body) return void outgoing.end(JSON.stringify(json));
      body.on("error", (error) => {
        reject(error);
        outgoing.destroy();
      });
      body.pipe(outgoing);
    });
    if (Number(response.statusCode) < 300) return response;
    const refused = await text(response).catch(() => "");
    throw refusal(this.base, Number(response.statusCode), response.headers["content-type"], refused);
  }

  async json<T>(method: string, path: string, options: RequestOptions = {}): Promise<T> {
    const response = await this.request(method, path, options);
    const body = await text(response).catch((error) => {
      throw this.lost(error, options.signal);
    });
    return JSON.parse(body || "null");
  }

  /** Uploads `body`. A refusal can come before its end, and then the rest is not sent. */
  async send<T>(method: string, path: string, body: Readable, options: SendOptions = {}): Promise<T> {
    const { type = "application/octet-stream", signal } = options;
    const finished = new AbortController();
    const stop = (): void => finished.abort();
    signal?.addEventListener("abort", stop);
    try {
      return await this.json<T>(method, path, { body, headers: { "content-type": type }, signal: finished.signal });
    } finally {
      signal?.removeEventListener("abort", stop);
      if (!body.readableEnded) stop();
    }
  }

  /** The body of a GET as it arrives. Reading it throws if it breaks off. */
  async bytes(path: string, signal?: AbortSignal): Promise<AsyncIterable<Buffer>> {
    const response = await this.request("GET", path, { signal });
    const lost = this.lost.bind(this);
    return (async function* (): AsyncGenerator<Buffer> {
      try {
        yield* response;
      } catch (error) {
        throw lost(error as Error);
      }
    })();
  }

  /** The answer to a GET that has a JSON value on each line. */
  async lines<T>(path: string): Promise<T[]> {
    const lines = (await text(await this.bytes(path))).split("\n");
    return lines.filter(Boolean).map((line) => JSON.parse(line));
  }

  /** Runs any statement. Its rows stream, and must be read. */
  async query(sql: string, { context, signal }: QueryOptions = {}): Promise<Result> {
    const json = { query: sql, context, resultFormat: "arrayLines", header: true, sqlTypesHeader: true };
    const response = await this.request("POST", "/druid/v2/sql", { json, signal });
    const id = String(response.headers["x-druid-sql-query-id"]);
    return readResult(response.setEncoding("utf8"), () => this.whyCut(id, signal));
  }

  /** Starts an INSERT or REPLACE, and gives its task's id. */
  async submit(sql: string, context?: QueryOptions["context"]): Promise<string> {
    const json = { query: sql, context };
    return (await this.json<{ taskId: string }>("POST", "/druid/v2/sql/task", { json })).taskId;
  }

  /** Waits for a task to end, and throws if it failed. A task that commits before it can be cancelled has succeeded. */
  async follow(id: string, { onProgress, signal }: FollowOptions = {}): Promise<FinishedTask> {
    const path = `/druid/indexer/v1/task/${encodeURIComponent(id)}`;
    // If the server is gone, the poll says so.
    const cancel = (): void => void this.json("POST", `${path}/shutdown`).catch(() => {});
    if (signal?.aborted) cancel();
    signal?.addEventListener("abort", cancel);
    try {
      for (;;) {
        // The server holds each poll open for a moment, so there is no need to sleep.
        const { status: task } = await this.json<{ status: TaskStatus }>("GET", `${path}/status?waitMs=250`);
        if (task.status === "SUCCESS")
          return { ...task, table: task.dataSource, rows: task.numRows ?? 0, durationMs: task.duration };
        if (task.status === "FAILED")
          throw new MortiseError(signal?.aborted ? "CANCELED" : "RUNTIME_FAILURE", task.errorMsg ?? "The task failed");
        onProgress?.(task.progress);
      }
    } finally {
      signal?.removeEventListener("abort", cancel);
    }
  }

  private async whyCut(id: string, signal?: AbortSignal): Promise<MortiseError> {
    const path = `/druid/v2/sql/${encodeURIComponent(id)}/failure`;
    const cause = await this.json("GET", path, { signal }).catch((error) => error);
    if (cause instanceof MortiseError && signal?.aborted) return cause;
    const isKnown = cause instanceof MortiseError && cause.category !== "NOT_FOUND" && !cause.cause;
    const why = isKnown ? cause.reason : `The connection to ${this.base} was lost`;
    return new MortiseError("RUNTIME_FAILURE", `The result is incomplete. ${why}`);
  }

  private lost(cause: NodeJS.ErrnoException, signal?: AbortSignal): MortiseError {
    if (signal?.aborted) return new MortiseError("CANCELED", "The query was cancelled");
    const message =
      cause.code === "ECONNREFUSED"
        ? `No server answers at ${this.base}. Start one with 'mortise serve', or set MORTISE_URL`
        : `The connection to ${this.base} failed (${cause.code ?? cause.message})`;
    return new MortiseError("RUNTIME_FAILURE", message, { cause });
  }
}
