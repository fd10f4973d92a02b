import { onTestFinished } from "vitest";
import { startRelay } from "../../receivers/relay/relay.js";
import { createMasker } from "../../src/masking/settings.js";
import { scratch } from "../support/processes.js";
import { rawPipeline } from "../support/raw-pipeline.js";

/** A relay in this process. `runs` are those that it recorded; `before`, if set, is awaited first and may refuse one. */
export async function relayHere(options = {}) {
  const masker = createMasker();
  const relay = { runs: [], before: undefined, chunkDir: options.chunkDir ?? scratch() };
  const server = await startRelay({
    host: "127.0.0.1",
    port: 0,
    chunkDir: relay.chunkDir,
    masker,
    pipeline: rawPipeline("relay", async (run) => {
      await relay.before?.(run);
      relay.runs.push(run);
    }),
    ...options,
  });
  onTestFinished(() => server.close(0));
  return Object.assign(relay, server, { runIds: () => relay.runs.map((run) => run.dagster_run.run_id) });
}

/** A promise, and the functions that settle it. */
export function latch() {
  const result = {};
  result.promise = new Promise((open, fail) => Object.assign(result, { open, fail }));
  return result;
}
