// MinIO for one test file, with the environment pointed at it and at nothing else.
import { once } from "node:events";
import { createServer, request as forward, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { afterAll, onTestFinished, vi } from "vitest";
import { startMinio } from "../../scripts/minio.mjs";
import { S3 } from "../../src/storage/s3/client.ts";

export async function testMinio() {
  const minio = await startMinio();
  for (const name of Object.keys(process.env)) if (name.startsWith("AWS_")) delete process.env[name];
  const noFiles = { AWS_CONFIG_FILE: "/dev/null", AWS_SHARED_CREDENTIALS_FILE: "/dev/null" };
  Object.assign(process.env, minio.env, noFiles);
  const s3 = await S3.open({});
  afterAll(async () => {
    s3.close();
    await minio.stop();
  }, 120_000);
  const { bucket } = minio;
  const { signal } = new AbortController();
  return {
    ...minio,
    put: (key: string, text: string) => s3.put({ bucket, key }, text, signal),
    remove: (key: string) => s3.remove({ bucket, key }, signal),
    async keys(prefix: string) {
      const keys = [];
      for await (const { key } of s3.list({ bucket, key: prefix }, signal)) keys.push(key);
      return keys;
    },
  };
}

/** Says what to do with a request: pass it on, refuse it, pass it on and lose the answer, cut the answer short, or hang. */
type Fault = (request: IncomingMessage) => "refuse" | "lose" | "cut" | "hang" | false | undefined;

/** Stands before `endpoint` for the current test, and is the endpoint of servers that start meanwhile. */
export async function faultyProxy(endpoint: string) {
  const control = { fault: (() => undefined) as Fault, requests: [] as string[] };
  function handle(request: IncomingMessage, response: ServerResponse) {
    const { method, headers, url } = request;
    const fault = control.fault(request);
    control.requests.push(`${method} ${url}`);
    if (fault === "hang") return;
    if (fault === "refuse") return void response.writeHead(503, { connection: "close" }).end();
    const onward = forward(endpoint, { path: url, method, headers }, (answer) => {
      if (fault === "lose") return void response.destroy();
      response.writeHead(Number(answer.statusCode), answer.headers);
      if (fault !== "cut") return void answer.pipe(response);
      answer.once("data", (bytes) => response.write(bytes.subarray(0, 10), () => response.destroy()));
    });
    request.pipe(onward.on("error", () => response.destroy()));
  }
  const proxy = createServer(handle).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  vi.stubEnv("AWS_ENDPOINT_URL", `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    proxy.close().closeAllConnections();
  });
  return control;
}
