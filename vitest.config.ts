import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

const shared = { setupFiles: ["test/support/isolate.ts"], testTimeout: 60_000 };

/** These start processes, wait on timers or play long simulations. Like the quick ones, they need only Node. */
const slow = [
  "test/guides.test.ts",
  "test/cost/{policy,warming}.test.ts",
  "test/harness/threads.test.ts",
  "test/inspect/log.test.ts",
  "test/models/{limits,routes}.test.ts",
  "test/proxy/passing.test.ts",
  "test/server/{histories,outbox,process}.test.ts",
  "test/tools/{clock,exec,subagents}.test.ts",
  "test/upgrade/*.test.ts",
];

export default defineConfig({
  test: {
    // By default one core is left idle, which on two cores doubles the time.
    maxWorkers: availableParallelism(),
    projects: [
      { test: { ...shared, name: "unit", include: ["test/**/*.test.ts"], exclude: ["test/live", ...slow] } },
      { test: { ...shared, name: "slow", include: slow } },
      {
        test: {
          ...shared,
          name: "live",
          include: ["test/live/*.test.ts"],
          fileParallelism: false,
          testTimeout: 180_000,
          hookTimeout: 900_000,
        },
      },
    ],
  },
});
