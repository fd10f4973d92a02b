import { hashOf } from "./hash.js";
import type { Failure, State, Work } from "./state.js";
import { leftUndone } from "./work.js";

/** What failed this much earlier is another incident, and may never be run again. */
const INCIDENT_SECONDS = 6 * 3600;

export const PASSED_SINCE = { passedSince: true, note: "A later run has passed." };

/** An incident that a success has touched. If it has ended, `older` is what is still failed from earlier ones. */
export interface Mended {
  incident: string;
  /** That of its failure, since it is part of the incident's key. */
  titlePrefix?: string;
  older?: Work[];
}

export function markPassed({ passes }: State, work: Work, at: number): void {
  const key = hashOf(work);
  if ((passes.get(key)?.at ?? 0) < at) passes.set(key, { ...work, at });
}

export function incidentOf({ work, notice }: Failure): string {
  return hashOf(work.job, notice.jobName === undefined ? work.targets : []);
}

/** Notes that a channel is owed a recovery. False, since runs come out of order, if the work has passed since. */
export function markBroken(state: State, channel: string, failure: Failure): boolean {
  const { work, notice } = failure;
  // Earlier releases kept no more than this of a success.
  if ((state.ended.get(hashOf(work.purpose, work.partitions)) ?? 0) > notice.at) return false;
  // Of an ad hoc run whose assets are not known, no success can be called the recovery.
  if (notice.jobName === undefined && work.targets.length === 0) return true;
  let { targets } = work;
  for (const [, later] of state.passes.where(({ job, at }) => job === work.job && at > notice.at)) {
    const left = leftUndone({ ...work, targets }, later);
    if (left?.length === 0) return false;
    targets = left ?? targets;
  }
  const incident = incidentOf(failure);
  const key = hashOf(channel, incident, work.partitions, work.targets);
  const known = state.broken.get(key);
  const { at, titlePrefix } = notice;
  if (!known || known.at < at) state.broken.set(key, { ...work, targets, channel, incident, at, titlePrefix });
  return true;
}

/** Strikes off the failures that a success has mended. */
export function mend(state: State, channel: string, done: Work, at: number): Mended[] {
  const ofJob = () => state.broken.where((row) => row.job === done.job && row.channel === channel);
  const mended = ofJob().flatMap(([key, row]) => {
    const targets = row.at < at ? leftUndone(row, done) : undefined;
    if (!targets) return [];
    if (targets.length === 0) state.broken.delete(key);
    else if (targets.length < row.targets.length) state.broken.set(key, { ...row, targets });
    return targets.length === 0 ? [row] : [];
  });
  const began = mended.reduce((earliest, row) => Math.min(earliest, row.at), at);
  return [...new Map(mended.map((row) => [row.incident, row.titlePrefix]))].map(([incident, titlePrefix]) => {
    const left = ofJob().flatMap(([, row]) => (row.incident === incident ? [row] : []));
    return { incident, titlePrefix, older: left.every((row) => row.at < began - INCIDENT_SECONDS) ? left : undefined };
  });
}
