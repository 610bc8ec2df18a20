import { defineConfig } from "vitest/config";

export default defineConfig({ test: { include: ["test/spark/*.check.ts"], testTimeout: 1_800_000 } });
