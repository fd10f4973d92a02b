import { isDeepStrictEqual } from "node:util";
import { log } from "../../src/platform/log.js";
import { isFinished } from "../../src/run/record.js";
import { type Account, endingOf, type Standing } from "./account.js";
import { accountsFor, serves } from "./instance.js";
import type { Ledger } from "./ledger.js";
import { noteMissing, recheck, reopenEndedAgain } from "./recheck.js";
import type { ListedRun, RunList } from "./run-list.js";
import { type DueRun, RunQueue } from "./run-queue.js";
import { DAY_SECONDS, reachBack, replay, type Sweep, sweepGap, sweepNewest } from "./sweep.js";

/** Dagster writes `dagster/will_retry` up to 2 s after a failure, and an alert depends on it. */
const SETTLE_MS = 3000;
/** With this many, runs are being created faster than they can be sent, and the newest have to wait their turn. */
const MAX_GAPS = 100;
/** With this many runs waiting for a destination, history waits too. New runs never do, since they may need an alert. */
const MAX_HELD = 1000;
const POLLS_PER_ENDING_CHECK = 6;

export interface TrackerOptions {
  ledger: Ledger;
  /** Also send the runs that ended at this Unix time or later. */
  since?: number;
  /** Send them even to a destination that has had them. */
  again?: boolean;
  /** How long its instance must lack a run before that is taken for deleted. Default: an hour. */
  goneSeconds?: number;
}

export interface Sizes {
  /** Finished runs that are still to be sent. An estimate while part of the list is unread. */
  backlog: number;
  /** Those of them whose last reading failed. */
  unreadable: number;
  unfinished: number;
  /** Unfinished runs that have had their notice. */
  silent: number;
  /** Since the oldest queued run that is not history was found. */
  waitedSeconds: number;
}

/** Knows who is owed which run. Each is noted in the ledger as the sweep that found it passes, and stays until it is sent. */
export class Tracker {
  readonly queue = new RunQueue();
  /** One for each destination, or none while the webserver has lost its instance. */
  accounts: Account[] = [];
  #polls = 0;
  readonly #list: RunList;
  readonly #destinations: string[];
  readonly #options: TrackerOptions;

  constructor(list: RunList, destinations: string[], options: TrackerOptions) {
    this.#list = list;
    this.#destinations = destinations;
    this.#options = options;
  }

  /** Queues the runs that have ended since the last poll. Gives those that are running. */
  async poll(): Promise<ListedRun[]> {
    const { ledger, goneSeconds = 3600 } = this.#options;
    const list = this.#list.snapshot();
    await this.#chooseAccounts(list);
    for (const account of this.accounts) {
      await this.#askForHistory(list, account);
      if (this.#polls % POLLS_PER_ENDING_CHECK === 0) await reopenEndedAgain(list, ledger, account);
      if (account.position.gaps.length < MAX_GAPS) await this.#note(account, await sweepNewest(list, account.position));
    }
    if (this.accounts.length > 0) this.#polls++;

    const ids = [...this.#open()].filter((id) => !this.queue.has(id));
    const { finished, active, missing } = await recheck(list, ids);
    if (missing.length > 0 && !(await this.#isStillServed())) return [];
    await noteMissing(ledger, this.accounts, { ids, missing, goneSeconds });
    this.queue.addPolled(this.#due(finished));
    return active;
  }

  /** Whether all that the last poll could find has been offered to its destinations, history aside. */
  get isCaughtUp(): boolean {
    const hasGap = this.accounts.some(({ position }) => position.gaps.some(({ kind }) => kind === "catch_up"));
    const held = new Set(this.queue.held);
    return !hasGap && this.queue.all.every((run) => run.historical || run.fault || held.has(run));
  }

  get canReadGap(): boolean {
    return this.queue.wantsMore && this.accounts.some((account) => this.#hasGapToRead(account));
  }

  /** Accounts that stand at the same place move together, so that a run is read once for all of them. */
  async readGap(): Promise<void> {
    const accounts = this.accounts.filter((account) => this.#hasGapToRead(account));
    const read = async (list: RunList): Promise<Map<Account, Sweep>> => {
      const sweeps = new Map<Account, Sweep>();
      for (const account of accounts) sweeps.set(account, await sweepGap(list, account.position, account.origin));
      return sweeps;
    };
    const sweeps = await read(this.#list.snapshot());
    if (!(await this.#isStillServed())) return;
    // Finding nothing ends a gap for good, and is also what an instance that was away for an instant looks like.
    const isEmpty = [...sweeps.values()].some(({ runs }) => runs.length === 0);
    if (isEmpty && !isDeepStrictEqual(sweeps, await read(this.#list.snapshot()))) return;
    const found = new Map<string, ListedRun>();
    for (const [account, sweep] of sweeps) for (const run of await this.#note(account, sweep)) found.set(run.id, run);
    this.queue.addBacklog(this.#due([...found.values()].filter((run) => isFinished(run.status))));
  }

  /** Those that are owed a run. While it is news to any, those to whom it is history wait. */
  owed(id: string): Account[] {
    const all = this.accounts.filter(({ open }) => open.has(id));
    const eager = all.filter(({ open }) => open.get(id) !== "history");
    return eager.length > 0 ? eager : all;
  }

  /** These destinations have the run, or never will. */
  async settle(run: DueRun, accounts: Account[]): Promise<void> {
    if (accounts.length === 0) return;
    // A run that is being imported has no end time yet, and getting one is no second ending.
    const ended: [string, string][] = run.endTime === null ? [] : [[run.id, endingOf(run)]];
    await this.#options.ledger.commit({ to: accounts.map(({ id }) => id), remove: [run.id], ended });
  }

  /** Takes a run off the queue, and puts it back if another destination is owed it. */
  release(run: DueRun): void {
    this.queue.remove(run);
    if (this.owed(run.id).length > 0) this.queue.addBacklog(this.#due([run]));
  }

  hasHadNotice(id: string): boolean {
    return this.owed(id).every(({ open }) => open.get(id) === "silent");
  }

  sizes(): Sizes {
    const { notes } = this.#options.ledger.state;
    const queued = this.queue.all;
    const now = performance.now();
    const oldest = queued.reduce((time, run) => (run.historical ? time : Math.min(time, run.foundAt)), now);
    const unread = this.accounts.map(({ position }) => position.gaps.reduce((sum, gap) => sum + gap.left, 0));
    const unfinished = [...this.#open()].filter((id) => !this.queue.has(id) && !notes.get(id)?.missing);
    return {
      backlog: queued.length + Math.max(0, ...unread),
      unreadable: this.queue.unreadable.length,
      unfinished: unfinished.length,
      silent: unfinished.filter((id) => this.hasHadNotice(id)).length,
      waitedSeconds: (now - oldest) / 1000,
    };
  }

  async #chooseAccounts(list: RunList): Promise<void> {
    if (this.accounts.length > 0 && (await this.#isStillServed(list))) return;
    this.accounts = await accountsFor(list, this.#options.ledger, this.#destinations);
  }

  async #isStillServed(list = this.#list.snapshot()): Promise<boolean> {
    for (const account of this.accounts) {
      if (await serves(list, account)) continue;
      log.warn(
        `${list.webserver.url} has none of the runs that it had. What is owed of them is kept for their return.`,
      );
      this.accounts = [];
      return false;
    }
    return true;
  }

  async #askForHistory(list: RunList, account: Account): Promise<void> {
    const { ledger, since, again } = this.#options;
    let { position } = account;
    if (again && this.#polls === 0) position = await replay(list, position, account.origin, since);
    else if (since !== undefined) position = await reachBack(list, position, account.origin, since);
    if (position !== account.position) await ledger.commit({ to: [account.id], position });
  }

  #hasGapToRead({ position: { gaps } }: Account): boolean {
    return gaps.length > 0 && (gaps[0]?.kind !== "history" || this.queue.held.length < MAX_HELD);
  }

  #open(): Set<string> {
    return new Set(this.accounts.flatMap(({ open }) => [...open.keys()]));
  }

  /** Moves the position and notes the sweep's runs in one write, so that no crash can part them. */
  async #note(account: Account, { runs, position, historical, again }: Sweep): Promise<ListedRun[]> {
    if (runs.length === 0 && isDeepStrictEqual(position, account.position)) return [];
    const followed = new Set(again ? [] : account.origin.unfinished);
    const found = runs.filter(({ id }) => !followed.has(id) && !account.open.has(id));
    const standing: Standing = historical ? "history" : "new";
    await this.#options.ledger.commit({ to: [account.id], position, add: found.map(({ id }) => [id, standing]) });
    return found;
  }

  #due(runs: ListedRun[]): DueRun[] {
    const foundAt = performance.now();
    return runs
      .filter(({ id }) => !this.queue.has(id))
      .map(({ id, jobName, status, created, startTime, endTime }) => {
        // `dagster debug import` adds old runs to the list. Only a day tells them from runs whose clock is wrong.
        const isOld = ({ origin }: Account): boolean => endTime !== null && endTime < origin.time - DAY_SECONDS;
        const historical = this.owed(id).every((account) => account.open.get(id) === "history" || isOld(account));
        // A finished run with no end time is being imported, and its events are yet to come.
        const unsettled = !historical && (endTime === null || status === "FAILURE");
        const readyAt = foundAt + (unsettled ? SETTLE_MS : 0);
        return { id, jobName, status, created, startTime, endTime, historical, foundAt, readyAt, tries: 0, takers: [] };
      });
  }
}
