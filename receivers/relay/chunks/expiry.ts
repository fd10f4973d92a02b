import { count } from "../../../src/platform/counters.js";
import { log } from "../../../src/platform/log.js";
import type { RelayLimits } from "../limits.js";
import { ChunkFolder, type Held } from "./chunk-folder.js";

const CURE = "To send such a run, give its `dagster debug export` to `dagspan send`, and then delete its chunks.";

/** The chunks stay where they are, so that a late one still completes the run. */
export async function setAside(folder: ChunkFolder, held: Held): Promise<void> {
  const description = await folder.describe(held);
  await folder.mark(held.key, "aside");
  count("refused", "relay", "incomplete");
  log.error(`Set aside as incomplete: ${description} ${CURE}`);
}

/** For `dagspan spool`: what is set aside in this folder, if anything. */
export async function setAsideReport(path: string): Promise<string[]> {
  const folder = new ChunkFolder(path);
  const lines: string[] = [];
  for (const held of (await folder.list()).values()) {
    if (held.aside && !held.done && held.names.length > 0) lines.push(`  ${await folder.describe(held)}`);
  }
  return lines.length > 0 ? [`Set aside by the relay as incomplete. ${CURE}`, ...lines] : [];
}

export async function forgetDone(folder: ChunkFolder, listing: Held[], limits: RelayLimits): Promise<void> {
  const recorded = listing.filter(({ done }) => done);
  for (const [index, { held, idleMs }] of (await oldestFirst(folder, recorded)).entries()) {
    if (recorded.length - index <= limits.rememberedIds && idleMs < limits.chunkExpiryMs) return;
    await folder.unmark(held.key, "done");
  }
}

async function oldestFirst(folder: ChunkFolder, runs: Held[]): Promise<{ held: Held; idleMs: number }[]> {
  const aged = [];
  for (const held of runs) aged.push({ held, idleMs: await folder.idleMs(held) });
  return aged.sort((a, b) => b.idleMs - a.idleMs);
}
