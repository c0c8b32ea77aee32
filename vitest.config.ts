import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

const shared = { setupFiles: ["test/support/isolate.ts"], testTimeout: 60_000 };

/** These start processes, wait on timers or play long simulations. Like the quick ones, they need only Node. */
const slow = [
  "test/guides.test.ts",
  "test/{cost,harness,upgrade}/*.test.ts",
  "test/chat/piped.test.ts",
  "test/config/code-cache.test.ts",
  "test/inspect/{agreement,log}.test.ts",
  "test/models/{catalogue,faults,limits,routes}.test.ts",
  "test/package/bundle.test.ts",
  "test/proxy/{passing,privacy}.test.ts",
  "test/server/{histories,outbox,process}.test.ts",
  "test/session/{full-disk,random-days,run-command}.test.ts",
  "test/tools/{clock,collisions,exec,mcp,schedule,subagents}.test.ts",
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
