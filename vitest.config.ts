import { defineConfig } from "vitest/config";

const isolate = "test/support/isolate.ts";

export default defineConfig({
  test: {
    // Most tests wait on child processes and servers, so one worker a core leaves the cores idle.
    maxWorkers: 3,
    projects: [
      {
        test: {
          name: "fast",
          isolate: false,
          include: ["test/**/*.test.ts"],
          setupFiles: [isolate, "test/support/only-node.ts"],
          testTimeout: 120_000,
          hookTimeout: 120_000,
        },
      },
      {
        test: {
          name: "slow",
          include: ["test/slow/**/*.slow.ts"],
          setupFiles: [isolate],
          testTimeout: 900_000,
          hookTimeout: 1_800_000,
        },
      },
    ],
  },
});
