import { defineConfig } from "vite";

export default defineConfig({
  logLevel: "warn",
  build: {
    outDir: "../dist/console",
    emptyOutDir: true,
    // The content security policy lets in no data: URL.
    assetsInlineLimit: 0,
    cssTarget: ["chrome123", "firefox120", "safari17.5"],
    license: { fileName: "licenses.md" },
    reportCompressedSize: false,
    chunkSizeWarningLimit: 800,
    // Libraries' "use client" means nothing without a React server.
    rolldownOptions: { checks: { pluginTimings: false, moduleLevelDirective: false } },
  },
});
