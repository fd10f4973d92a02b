import { hash } from "node:crypto";
import { checkObservation, entriesOf, isChunk, runOfObservation } from "../../src/convalesce/envelope.js";
import type { Pipeline } from "../../src/pipeline/pipeline.js";
import { count } from "../../src/platform/counters.js";
import type { Json } from "../../src/platform/json.js";
import { log } from "../../src/platform/log.js";
import type { RunRecord } from "../../src/run/record.js";
import { isDebugFile, runOfDebugFile } from "../debug-file/read.js";
import type { ChunkStore, TakeWhole } from "./chunks/chunk-store.js";
import type { RelayLimits } from "./limits.js";
import { memoryBudget } from "./memory-budget.js";
import { Refusal } from "./refusal.js";

/** Submits the runs in parsed bodies. A route gives one promise for each thing that its body holds. */
export function createIntake(pipeline: Pick<Pipeline, "submit">, chunks: ChunkStore, limits: RelayLimits) {
  const withinBudget = memoryBudget(limits);

  function take(read: () => RunRecord | Promise<RunRecord>): Promise<void> {
    return withinBudget(read, async (run) => {
      const { accepted, isRepeat } = pipeline.submit(run, { shed: true });
      await accepted;
      if (isRepeat) return;
      count("received", "relay");
      log.debug(`Accepted run ${run.dagster_run.run_id.slice(0, 100)}.`);
    });
  }

  const takeWhole: TakeWhole = (join) => take(async () => runOfObservation(await join()));

  async function takeObservation(entry: Json, senderKey: string | undefined): Promise<void> {
    const observation = checkObservation(entry);
    if (!isChunk(observation)) return take(() => runOfObservation(observation));
    // Senders choose their ids. A digest of one is short, and safe as a file name.
    const key = hash("sha256", `observation ${observation.observation_id}`, "hex");
    return chunks.add(key, observation, senderKey, takeWhole);
  }

  return {
    sweep: () => chunks.sweep(takeWhole),
    runs(body: Json): Promise<void>[] {
      if (!isDebugFile(body)) throw new Refusal("unreadable", "The body is not a run in Dagster's storage format.");
      return [take(() => runOfDebugFile(body))];
    },
    observations(body: Json, senderKey?: string): Promise<void>[] {
      const entries = entriesOf(body);
      if (!entries) throw new Refusal("unreadable", 'The body has no "observations" list.');
      const most = limits.observationsInRequest;
      if (entries.length > most) throw new Refusal("over_limit", `A request may hold at most ${most} observations.`);
      return entries.map((entry) => takeObservation(entry, senderKey));
    },
  };
}
