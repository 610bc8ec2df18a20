import type { FastifyInstance } from "fastify";
import { version } from "../../base/version.ts";

export function statusRoutes(app: FastifyInstance): void {
  app.get("/status", () => ({ version, product: "Mortise", modules: [] }));
  app.get("/status/health", () => true);
  app.get("/status/selfDiscovered/status", () => ({ selfDiscovered: true }));
  app.get("/status/properties", () => ({}));
}
