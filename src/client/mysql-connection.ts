// A connection in MySQL's dialect, whose database and variables last from one statement to the next.
import { json } from "node:stream/consumers";
import { MortiseError } from "../base/errors.ts";
import type { Client } from "./client.ts";
import { allRows, type Result, readResult } from "./result.ts";

export interface Written {
  readonly affectedRows: number;
}

export class MysqlConnection {
  private hasWarnings = false;

  private constructor(
    private readonly client: Client,
    readonly path: string,
  ) {}

  /** It closes when this process ends. */
  static async open(client: Client): Promise<MysqlConnection> {
    const response = await client.request("POST", "/mortise/v1/connections");
    // The next statement reports a connection that was lost.
    response.on("error", () => {}).socket.unref();
    return new MysqlConnection(client, String(response.headers.location));
  }

  /** Rows stream, and must be read. */
  async query(sql: string, signal?: AbortSignal): Promise<Result | Written> {
    const response = await this.client.request("POST", this.path, { json: { query: sql }, signal });
    this.hasWarnings = response.headers["x-mortise-warnings"] !== "0";
    if (response.headers["content-type"]?.includes("json")) return (await json(response)) as Written;
    return readResult(response.setEncoding("utf8"), async () => {
      const [why = "The connection was lost"] = await this.messages("ERRORS").catch(() => []);
      return new MortiseError("RUNTIME_FAILURE", `The result is incomplete. ${why}`);
    });
  }

  /** Of the last statement. */
  async warnings(): Promise<string[]> {
    return this.hasWarnings ? this.messages("WARNINGS") : [];
  }

  private async messages(kind: "WARNINGS" | "ERRORS"): Promise<string[]> {
    const response = await this.client.request("POST", this.path, { json: { query: `SHOW ${kind}` } });
    const result = await readResult(
      response.setEncoding("utf8"),
      async () => new MortiseError("RUNTIME_FAILURE", "The connection was lost"),
    );
    return (await allRows(result)).map(([, , message]) => `${message}`);
  }
}
