import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: "test/harness/setup.ts",
    // Each file runs a workerd of its own. The limits are only for a test that hangs: none measures time.
    maxWorkers: 3,
    testTimeout: 90_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
  },
  plugins: [
    { name: "sql", transform: (text, id) => (id.endsWith(".sql") ? `export default ${JSON.stringify(text)}` : null) },
  ],
});
