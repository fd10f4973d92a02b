import { join } from "node:path";
import { inScratch } from "./scratch.js";
import { recordedBodies, wideBody, writeRuns } from "./send/inputs.js";
import { type Cost, medianOf, type Side, trial } from "./send/trial.js";

const HEAP_MB = 512;
const ROUNDS = 3;
const TARGET_STEPS = 2000;
const SIZES = [50, 500, TARGET_STEPS, 5000];

/** How the cost of one run grows with its steps. */
export async function measure(): Promise<void> {
  console.log(`One run by its number of steps (median of ${ROUNDS} rounds; dagspan with a heap of ${HEAP_MB} MB)`);
  for (const steps of SIZES) {
    const body = await wideBody(steps);
    const rounds = await roundsOf(body, steps > TARGET_STEPS ? ["dagspan"] : ["dagspan", "reference"]);
    console.log(`  ${steps} steps, ${(body.length / 1e6).toFixed(1)} MB`);
    for (const [side, costs] of rounds) {
      const { cpuMillis, peakMegabytes } = medianOf(costs);
      const each = costs.map((cost) => cost.cpuMillis.toFixed(0)).join(" ");
      console.log(`    ${side.padEnd(10)}${cpuMillis.toFixed(0)} ms (${each}), peak ${peakMegabytes.toFixed(0)} MB`);
    }
    if (steps !== TARGET_STEPS) continue;
    const [ours = 0, theirs = 0] = [...rounds.values()].map((costs) => medianOf(costs).cpuMillis);
    console.log(`    dagspan takes 1/${(theirs / ours).toFixed(1)} of the reference's CPU; the target is 1/30`);
  }
}

/** The sides take turns, to share the noise. */
function roundsOf(body: string, sides: Side[]): Promise<Map<Side, Cost[]>> {
  return inScratch(async (scratch) => {
    const warmUp = writeRuns(join(scratch, "warm-up"), recordedBodies(), 58);
    const folder = writeRuns(join(scratch, "run"), [body], 1);
    const rounds = new Map(sides.map((side): [Side, Cost[]] => [side, []]));
    for (let round = 0; round < ROUNDS; round++) {
      for (const [side, costs] of rounds)
        costs.push(await trial(side, warmUp, folder, [`--max-old-space-size=${HEAP_MB}`]));
    }
    return rounds;
  });
}
