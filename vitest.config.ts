import { existsSync, statfsSync } from "node:fs";
import { resolve } from "node:path";
import { defineConfig } from "vitest/config";

const INSTALL = "test/install/*.test.ts";

/** Slow by nature: they run the compiler or wrangler, generate cases, work at scale, or try every control of a page. */
const SLOW = [
  "test/ai/same-requests.test.ts",
  "test/app/example-types.test.ts",
  "test/app/reference-app.test.ts",
  "test/app/slow-clients.test.ts",
  "test/budgets/200-chats.test.ts",
  "test/chat/growth.test.ts",
  "test/cli/replay-check.test.ts",
  "test/client/package.test.ts",
  "test/connectors/in-chromium.test.ts",
  "test/dashboard/{chats,controls,settings}.test.ts", // dashboard.test.ts has every page, and the main journeys
  "test/dashboard/known-visitor.test.ts",
  "test/erasure/erasure.test.ts",
  "test/exercise/exercise.test.ts",
  "test/knowledge/{bundle,interfaces,scale}.test.ts",
  "test/files/browser.test.ts",
  "test/models/histories.test.ts",
  "test/patterns/{bundle,runner}.test.ts",
  "test/prompts/types.test.ts",
  "test/runners/{command,faults,keys,pools}.test.ts", // each starts many processes. hosts.test.ts starts one runner
  "test/runners/operating.test.ts",
  "test/soak/soak.test.ts",
  "test/tasks/large-batches.test.ts",
  "test/testing/long-loop.test.ts",
  "test/webhooks/operating.test.ts",
];

/** `npm test` runs the first tenth of their seeds, and `npm run test:slow` all of them. */
const SEEDED = "test/{engine/random-programs,events/crash}.test.ts";

// State that is kept in memory needs no sync to disk, and still outlives a SIGKILL. A container may have too little.
const hasRoom = (folder) => existsSync(folder) && statfsSync(folder).bavail * statfsSync(folder).bsize > 2 ** 32;
const inMemory = hasRoom("/dev/shm") ? { TMPDIR: "/dev/shm" } : {};

// esbuild and tsc are written in Go, and by default spend much of their time collecting garbage.
process.env.GOGC ??= "400";

export default defineConfig({
  test: {
    // For the Workers in workers/, which `stint/test` runs on Node.
    alias: [
      { find: /^stint$/, replacement: resolve("src/index.ts") },
      { find: /^stint\/files$/, replacement: resolve("src/files/index.ts") },
      { find: /^stint\/budgets$/, replacement: resolve("src/budgets/index.ts") },
      { find: /^stint\/memory$/, replacement: resolve("src/memory/index.ts") },
      { find: /^stint\/events$/, replacement: resolve("src/events/index.ts") },
      { find: /^stint\/connectors$/, replacement: resolve("src/connectors/index.ts") },
      { find: /^stint\/remote$/, replacement: resolve("src/remote/index.ts") },
      { find: /^stint\/test$/, replacement: resolve("src/testing/index.ts") },
      { find: "cloudflare:workers", replacement: resolve("runtime/node.js") },
    ],
    globalSetup: "test/harness/setup.ts",
    isolate: false,
    setupFiles: "test/harness/each-file.ts",
    // `npm test` runs the first, and `npm run test:slow` the others.
    projects: [
      {
        extends: true,
        test: { name: "all", include: ["test/**/*.test.ts"], exclude: [INSTALL, ...SLOW], env: inMemory },
      },
      { extends: true, test: { name: "slow", include: [...SLOW, SEEDED], env: { ...inMemory, ALL_SEEDS: "true" } } },
      {
        extends: true,
        test: {
          name: "install",
          include: [INSTALL],
          globalSetup: "test/install/setup.ts",
          isolate: true, // a file may change the environment
          // npm may have everything to download.
          testTimeout: 600_000,
          hookTimeout: 600_000,
        },
      },
      {
        extends: true,
        test: {
          name: "unreliable queue",
          env: { ...inMemory, QUEUE_MODE: "unreliable" },
          include: ["test/tasks/*.test.ts"],
          exclude: ["test/tasks/consumer.test.ts"], // it decides each message's fate itself
        },
      },
    ],
    // Each file runs a workerd of its own. The limits are only for a test that hangs: none measures time.
    maxWorkers: 5,
    testTimeout: 180_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 90_000, interval: 60 } },
  },
  plugins: [
    { name: "sql", transform: (text, id) => (id.endsWith(".sql") ? `export default ${JSON.stringify(text)}` : null) },
  ],
});
