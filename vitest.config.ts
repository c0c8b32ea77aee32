import { defineConfig } from "vitest/config";

const setupFiles = ["test/support/isolate.ts"];

export default defineConfig({
  test: {
    projects: [
      {
        test: { name: "unit", include: ["test/**/*.test.ts"], exclude: ["test/live"], setupFiles, testTimeout: 60_000 },
      },
      {
        test: {
          name: "live",
          include: ["test/live/*.test.ts"],
          setupFiles,
          fileParallelism: false,
          testTimeout: 180_000,
          hookTimeout: 900_000,
        },
      },
    ],
  },
});
