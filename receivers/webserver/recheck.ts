import { count } from "../../src/platform/counters.js";
import { log } from "../../src/platform/log.js";
import { type Account, endingOf } from "./account.js";
import type { Ledger } from "./ledger.js";
import type { Note } from "./ledger-format.js";
import { ACTIVE, FINISHED, IDS_AT_ONCE, type ListedRun, type RunList } from "./run-list.js";

export interface Recheck {
  finished: ListedRun[];
  active: ListedRun[];
  missing: string[];
}

/** What has become of runs that were unfinished. Those still in the queue, as a backfill's thousands are, are only counted. */
export async function recheck(list: RunList, ids: string[]): Promise<Recheck> {
  const result: Recheck = { finished: [], active: [], missing: [] };
  for (const runIds of inBatches(ids)) {
    const moved = await list.among(runIds, [...FINISHED, ...ACTIVE]);
    for (const run of moved) result[FINISHED.includes(run.status) ? "finished" : "active"].push(run);
    if (moved.length === runIds.length || (await list.count({ runIds })) === runIds.length) continue;
    const existing = new Set((await list.among(runIds)).map((run) => run.id));
    result.missing.push(...runIds.filter((id) => !existing.has(id)));
  }
  return result;
}

/** Notes which of `ids` are missing, and gives up those that have been so for `goneSeconds`. */
export async function noteMissing(
  ledger: Ledger,
  accounts: Account[],
  { ids, missing, goneSeconds }: { ids: string[]; missing: string[]; goneSeconds: number },
): Promise<void> {
  const [now, lacked] = [Date.now() / 1000, new Set(missing)];
  const sinceOf = (id: string) => ledger.state.notes.get(id)?.missing;
  const changed = ids.filter((id) => lacked.has(id) !== Boolean(sinceOf(id)));
  const notes = changed.map((id): [string, Note] => [id, { missing: lacked.has(id) ? now : null }]);
  const remove = missing.filter((id) => now - (sinceOf(id) ?? now) > goneSeconds);
  for (const id of remove) {
    count("skipped", "watch", "deleted");
    log.info(`Run ${id} was deleted before it could be read.`, { run_id: id });
  }
  if (notes.length + remove.length > 0) await ledger.commit({ to: accounts.map(({ id }) => id), notes, remove });
}

/** A worker that was taken for dead can still end its run, which is then owed once more. */
export async function reopenEndedAgain(list: RunList, ledger: Ledger, account: Account): Promise<void> {
  const remembered: ListedRun[] = [];
  for (const runIds of inBatches([...account.ended.keys()])) remembered.push(...(await list.among(runIds, FINISHED)));
  const runs = [...remembered, ...(await changedSinceForgotten(list, account, remembered))];
  // Judged after the last query, since the runs that are sent meanwhile make the account forget others.
  const again = runs.filter((run) => hasEndedAgain(account, run));
  if (again.length > 0) await ledger.commit({ to: [account.id], add: again.map((run) => [run.id, "new"]) });
}

/** For a run that is forgotten, the end time tells an ending from a tag. */
function hasEndedAgain({ open, ended, forgotten = Infinity }: Account, run: ListedRun): boolean {
  if (open.has(run.id)) return false;
  return ended.has(run.id) ? ended.get(run.id) !== endingOf(run) : (run.endTime ?? 0) > forgotten;
}

/** The runs that have changed since the forgotten ones ended, unless all of them are among the remembered. */
async function changedSinceForgotten(list: RunList, account: Account, remembered: ListedRun[]): Promise<ListedRun[]> {
  const { forgotten, position } = account;
  // A run in a gap has not been sent at all.
  if (forgotten === undefined || position.gaps.some(({ kind }) => kind === "catch_up")) return [];
  // How far the database's clock is ahead. A tag only makes a run's update later.
  const skew = Math.min(
    ...remembered.map(({ updateTime, endTime }) => (updateTime && endTime ? updateTime - endTime : Infinity)),
  );
  if (!Number.isFinite(skew)) return [];
  const [createdBefore, updatedAfter] = [position.watermark.created, forgotten + skew];
  const filter = { statuses: FINISHED, createdBefore, updatedAfter };
  const known = remembered.filter(
    ({ created, updateTime }) => created < createdBefore && (updateTime ?? 0) > updatedAfter,
  );
  if ((await list.count(filter)) <= known.length) return [];
  return list.page(filter, undefined, known.length + IDS_AT_ONCE);
}

function* inBatches(ids: string[]): Generator<string[]> {
  for (let start = 0; start < ids.length; start += IDS_AT_ONCE) yield ids.slice(start, start + IDS_AT_ONCE);
}
