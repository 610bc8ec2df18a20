// The console's page, and the files that it loads.
import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import type { FastifyInstance } from "fastify";
import { notFound } from "../../base/errors.ts";

const BUILT = new URL("../../../dist/console/", import.meta.url);
const ASSET_NAME = /^[\w-]+(?:\.[\w-]+)*\.(js|css|svg|woff2)$/;
const types: Record<string, string> = {
  js: "text/javascript; charset=utf-8",
  css: "text/css; charset=utf-8",
  svg: "image/svg+xml",
  woff2: "font/woff2",
};

/** The editor writes its own style sheet, which the nonce lets in. No script can turn text into markup. */
function policy(nonce: string): string {
  return [
    "default-src 'none'",
    "script-src 'self'",
    `style-src 'self' 'nonce-${nonce}'`,
    "font-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join("; ");
}

function built(path: string, ifMissing: string): Promise<Buffer> {
  return readFile(new URL(path, BUILT)).catch((error) => {
    throw error.code === "ENOENT" ? notFound(ifMissing) : error;
  });
}

export function pageRoutes(app: FastifyInstance): void {
  for (const path of ["/", "/unified-console.html"]) {
    app.get(path, { config: { isPage: true } }, async (_, reply) => {
      const page = await built("index.html", "The console has not been built; run 'npm run build'");
      const nonce = randomBytes(16).toString("base64");
      return reply
        .type("text/html; charset=utf-8")
        .headers({
          "Content-Security-Policy": policy(nonce),
          "Cross-Origin-Opener-Policy": "same-origin",
          "Referrer-Policy": "same-origin",
          "Cache-Control": "no-store",
        })
        .send(page.toString().replace("STYLE_NONCE", nonce));
    });
  }

  app.get<{ Params: { name: string } }>("/assets/:name", async ({ params: { name }, headers }, reply) => {
    const [, extension = ""] = ASSET_NAME.exec(name) ?? [];
    const missing = `The console has no file '${name}'`;
    if (!extension) throw notFound(missing);
    const bytes = await built(`assets/${name}`, missing);
    // A file's name holds the hash of its content.
    reply.headers({ "Content-Type": types[extension], "Cache-Control": "max-age=31536000, immutable" });
    reply.header("Vary", "Accept-Encoding");
    if (extension === "woff2" || !headers["accept-encoding"]?.includes("gzip")) return bytes;
    return reply.header("Content-Encoding", "gzip").send(await promisify(gzip)(bytes));
  });
}
