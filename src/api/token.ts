// The guard of the routes that make the server run commands.
import { createHash, timingSafeEqual } from "node:crypto";
import type { FastifyRequest } from "fastify";
import { MortiseError } from "../base/errors.ts";

function digest(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}

/** An `onRequest` hook that lets through only requests with `Authorization: Bearer <token>`. */
export function requireToken(token: string): (request: FastifyRequest) => Promise<void> {
  return async ({ headers }) => {
    const [, sent] = /^Bearer (.+)$/i.exec(headers.authorization ?? "") ?? [];
    if (sent !== undefined && timingSafeEqual(digest(sent), digest(token))) return;
    throw new MortiseError(
      "FORBIDDEN",
      `This request needs the server's token, and came with ${sent === undefined ? "none" : "another"}. ` +
        "Run the command as the user who started the server, or set MORTISE_TOKEN to the same value for both",
      { code: "TokenNeeded" },
    );
  };
}
