import { resolve } from "node:path";
import { defineConfig } from "vitest/config";

const INSTALL = "test/install/*.test.ts";

export default defineConfig({
  test: {
    // For the Workers in workers/, which `stint/test` runs on Node.
    alias: [
      { find: /^stint$/, replacement: resolve("src/index.ts") },
      { find: /^stint\/test$/, replacement: resolve("src/testing/index.ts") },
      { find: "cloudflare:workers", replacement: resolve("runtime/node.js") },
    ],
    globalSetup: "test/harness/setup.ts",
    // `npm test` runs the first, and `npm run test:slow` the others.
    projects: [
      { extends: true, test: { name: "all", include: ["test/**/*.test.ts"], exclude: [INSTALL] } },
      {
        extends: true,
        test: {
          name: "install",
          include: [INSTALL],
          globalSetup: "test/install/setup.ts",
          // npm may have everything to download.
          testTimeout: 600_000,
          hookTimeout: 600_000,
        },
      },
      {
        extends: true,
        test: {
          name: "unreliable queue",
          env: { QUEUE_MODE: "unreliable" },
          include: ["test/tasks/*.test.ts"],
          exclude: ["test/tasks/consumer.test.ts"], // it decides each message's fate itself
        },
      },
    ],
    // Each file runs a workerd of its own. The limits are only for a test that hangs: none measures time.
    maxWorkers: 5,
    testTimeout: 180_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 90_000, interval: 25 } },
  },
  plugins: [
    { name: "sql", transform: (text, id) => (id.endsWith(".sql") ? `export default ${JSON.stringify(text)}` : null) },
  ],
});
