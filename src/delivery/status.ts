import { plural } from "../platform/terminal.js";
import type { StatedBatch } from "./batch-file.js";
import { type Description, totalCount } from "./destination.js";
import { type Fault, inState } from "./spool-folder.js";

export type Holdings = ReturnType<typeof holdingsOf>;

export interface DeliveryStatus extends Holdings, Pick<Description, "name" | "label" | "unit"> {
  /** Delivered by this process. */
  delivered: number;
  /** What this process accepted and then saw refused, rejected or damaged. */
  failed: number;
  /** Why the last attempt failed, until one succeeds. */
  fault: Fault | undefined;
}

/** What a spool folder holds, in its destination's unit. The age is of what waits, and 0 when nothing does. */
export function holdingsOf(batches: (StatedBatch & { progress?: { count: number } })[]) {
  const now = Date.now();
  const waiting = inState(batches, "waiting", "sending");
  return {
    waiting: totalCount(waiting) - totalCount(waiting.flatMap(({ progress }) => progress ?? [])),
    oldestAgeSeconds: (now - waiting.reduce((oldest, { createdMs }) => Math.min(oldest, createdMs), now)) / 1000,
    refused: totalCount(inState(batches, "refused")),
    damaged: totalCount(inState(batches, "damaged")),
    bytes: batches.reduce((sum, { bytes }) => sum + bytes, 0),
  };
}

/** `1 run waits`, `3 runs wait`. */
export function waits(amount: number, unit: string): string {
  return plural(amount, `${unit} waits`, `${unit}s wait`);
}

/** What happened, where the data is and what to do. `folderId` names its folder in the spool, which a new key does not inherit. */
export function describeWaiting({ waiting, unit, label, fault }: DeliveryStatus, folderId?: string): string {
  const cause = fault?.cause ?? `${label} did not take everything in time.`;
  const cure = fault?.fix ? `${fault.fix}, then run` : "to send now, run";
  const command =
    fault?.keyRefused && folderId
      ? `\`dagspan spool flush --from ${folderId}\` if the new key is for the same account`
      : "`dagspan spool flush`";
  return `${cause} ${waits(waiting, unit)} in the spool; ${cure} ${command}.`;
}
