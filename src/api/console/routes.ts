// The console, and the public routes that were made for it. docs/console.md lists them.
import type { FastifyInstance } from "fastify";
import type { Services } from "../services.ts";
import { listRoutes } from "./lists.ts";
import { pageRoutes } from "./page.ts";
import { dialectRoutes } from "./sql.ts";

export function consoleRoutes(app: FastifyInstance, services: Services): void {
  pageRoutes(app);
  dialectRoutes(app, services);
  listRoutes(app, services);
}
