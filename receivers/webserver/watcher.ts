import type { RunRetries } from "../../src/dagster/run-retries.js";
import { count } from "../../src/platform/counters.js";
import { durationInWords } from "../../src/platform/duration.js";
import { log, messageOf } from "../../src/platform/log.js";
import { SettingError } from "../../src/platform/settings.js";
import { plural } from "../../src/platform/terminal.js";
import type { RunRecord } from "../../src/run/record.js";
import { type Destinations, Handover } from "./handover.js";
import { LiveRuns } from "./live.js";
import { type OutageOptions, tellingOfOutage } from "./outage.js";
import { RunList } from "./run-list.js";
import type { DueRun } from "./run-queue.js";
import { RunReader } from "./run-reader.js";
import { RunSender } from "./run-sender.js";
import { Silence } from "./silence.js";
import { Tasks } from "./tasks.js";
import { type Sizes, Tracker, type TrackerOptions } from "./tracker.js";

const QUEUE_CHECK_MS = 200;

export interface WatcherOptions extends TrackerOptions, Destinations, OutageOptions {
  pipeline: Destinations["pipeline"] & OutageOptions["pipeline"];
  pollSeconds: number;
  /** Infinity for no notices. */
  silentSeconds: number;
  /** End when caught up, or at the first fault that is not one run's own. */
  once?: boolean;
  /** Send steps to the back ends while their run is going. */
  live?: boolean;
  signal: AbortSignal;
}

export interface WatchStatus extends Omit<Sizes, "waitedSeconds"> {
  /** How far behind Dagster the watcher is, history aside. */
  lagSeconds: number;
  /** Why it makes no progress just now. */
  trouble: string | undefined;
}

/** Follows one webserver. It does one small thing at a time, always the most urgent, so new runs pass any backlog. */
export class Watcher {
  /** Unix seconds. Every run that had ended by then has been handed over, but for history and what cannot be read. */
  caughtUpAt = 0;
  #askedAt = 0;
  readonly #tracker: Tracker;
  readonly #sender: RunSender;
  readonly #tasks = new Tasks();
  readonly #handover: Handover;
  readonly #silence: Silence;
  readonly #live: LiveRuns | undefined;
  readonly #pollMs: number;
  #justFollowed = false;
  #pollAt = 0;
  #justPolled = false;
  #polledAt = performance.now();
  #trouble: string | undefined;
  #deliveryTrouble: string | undefined;
  #stepsSinceTrouble = 0;
  readonly #options: WatcherOptions;

  constructor(options: WatcherOptions) {
    this.#options = options;
    const { webserver, ledger, signal } = options;
    webserver.signal = signal;
    const reader = new RunReader(webserver);
    this.#pollMs = options.pollSeconds * 1000;
    this.#tracker = new Tracker(new RunList(webserver), [...options.destinations.keys()], options);
    this.#handover = new Handover(options, options.once ? Number.POSITIVE_INFINITY : this.#pollMs);
    this.#sender = new RunSender(reader, this.#tracker, this.#handover, options);
    this.#silence = new Silence(reader, ledger, options.silentSeconds);
    this.#live = options.live ? new LiveRuns(reader, this.#tracker, this.#handover, ledger) : undefined;
  }

  /** Resolves when the signal aborts or, with `once`, when caught up. */
  async run(): Promise<void> {
    const { once, signal } = this.#options;
    try {
      while (!signal.aborted) {
        try {
          const tasks = this.#tasks.ends.length;
          if ((await this.#step()) || this.#tasks.ends.length < tasks) continue;
          if (once && this.#isDone()) return;
          const untilPollMs = this.#pollAt - performance.now();
          await this.#pause(this.#tracker.queue.all.length > 0 ? Math.min(untilPollMs, QUEUE_CHECK_MS) : untilPollMs);
        } catch (error) {
          if (!signal.aborted) await this.#endure(error);
        }
      }
    } finally {
      await Promise.all(this.#tasks.ends);
    }
  }

  /** After the pipeline's shutdown: resolves once the ledger knows of all that went out live. */
  async close(): Promise<void> {
    await this.#handover.landed();
  }

  /** Whether it has logged a fault that stops all its work, such as a server that is down. */
  get isInTrouble(): boolean {
    return this.#trouble !== undefined;
  }

  get retries(): RunRetries | undefined {
    return this.#sender.retries;
  }

  status(): WatchStatus {
    const { waitedSeconds, ...sizes } = this.#tracker.sizes();
    const lagSeconds = Math.max(waitedSeconds, (performance.now() - this.#polledAt) / 1000);
    const unreadable = sizes.unreadable > 0 ? `${plural(sizes.unreadable, "run")} cannot be read.` : undefined;
    return { ...sizes, lagSeconds, trouble: this.#trouble ?? this.#deliveryTrouble ?? unreadable };
  }

  /** False if there was nothing to do. */
  async #step(): Promise<boolean> {
    await this.#options.ledger.save();
    if (this.#options.signal.aborted) return true;
    this.#tasks.rethrow();
    // In a backlog, this is the only moment between one task's end and the start of the next.
    this.#recover();
    const work = this.#mostUrgent();
    await work;
    this.#tasks.rethrow();
    this.#stepsSinceTrouble++;
    if (this.#tracker.isCaughtUp) this.caughtUpAt = this.#askedAt;
    this.#recover();
    this.#reportDelivery();
    return work !== undefined;
  }

  #mostUrgent(): Promise<void> | undefined {
    const [tracker, sender, tasks] = [this.#tracker, this.#sender, this.#tasks];
    const { queue } = tracker;
    // Until the server answers again, a failed reading would say nothing about its run.
    if (this.#trouble && this.#stepsSinceTrouble === 0) return this.#poll();
    const taken = queue.held.find(({ takers }) => takers.length > 0);
    if (taken) return sender.book(taken);
    const overdue = sender.overdueAlert();
    if (overdue) return sender.alert(overdue);
    const { isIdle, stalled } = tasks;
    const fresh = isIdle ? (queue.nextFailure() ?? queue.nextFresh()) : stalled && queue.nextFailure(stalled);
    if (fresh) return this.#send(fresh);
    // Never twice running, or a very short interval would leave no time for the rest.
    if (performance.now() >= this.#pollAt && !this.#justPolled) return this.#poll();
    this.#justPolled = false;
    if (!isIdle) return undefined;
    const suspect = this.#silence.suspect((id) => tracker.hasHadNotice(id));
    if (suspect)
      return this.#start(
        suspect.id,
        this.#silence.check(suspect).then((notice) => notice && this.#notify(notice)),
      );
    const other = this.#handover.nextRetry(queue.held) ?? queue.nextOther();
    // Runs that are going and the backlog take turns, since either can be endless.
    const going = this.#justFollowed && (other || tracker.canReadGap) ? undefined : this.#live?.next;
    this.#justFollowed = going !== undefined;
    if (going && this.#live) return this.#start(going, this.#live.read(going));
    if (other) return this.#send(other);
    return tracker.canReadGap ? tracker.readGap() : undefined;
  }

  async #poll(): Promise<void> {
    const askedAt = Date.now() / 1000;
    const active = await tellingOfOutage(this.#tracker.poll(), this.#options);
    this.#askedAt = askedAt;
    await this.#withdrawNotices();
    await this.#silence.follow(active);
    this.#live?.follow(active);
    this.#justPolled = true;
    this.#polledAt = performance.now();
    this.#pollAt = this.#polledAt + this.#pollMs;
  }

  async #start(id: string, task: Promise<void>): Promise<void> {
    this.#tasks.start(id, task);
  }

  #send(due: DueRun): Promise<void> {
    // Convalesce wants the job's snapshot, which only a download has.
    const reading = this.#live?.take(due.id);
    if (!this.#handover.wantsRest(this.#tracker.owed(due.id))) due.reading ??= reading;
    return this.#start(due.id, this.#sender.send(due));
  }

  /** Whether `once` has nothing left to wait for. Throws if that is because a destination has failed. */
  #isDone(): boolean {
    const { queue, canReadGap } = this.#tracker;
    const left = queue.all.filter(({ readyAt }) => readyAt !== Number.POSITIVE_INFINITY);
    if (!this.#tasks.isIdle || canReadGap || left.some(({ delivery }) => delivery !== "failed")) return false;
    this.#tasks.rethrow();
    if (left.length > 0) throw this.#handover.fault;
    return true;
  }

  async #notify(notice: RunRecord): Promise<void> {
    const { run_id: id, job_name: job, status } = notice.dagster_run;
    const seconds = notice.dagspan?.silent_seconds ?? 0;
    count("skipped", "watch", "silent");
    log.warn(
      `Run ${id} of ${job} is ${status} and has written nothing for ${durationInWords(seconds)}. ` +
        "If its process is gone, end it in Dagster, and it will be sent.",
      { run_id: id, job, silent_seconds: seconds },
    );
    const accounts = this.#tracker.owed(id);
    await this.#handover.tell(notice, accounts);
    await this.#options.ledger.commit({ to: accounts.map((account) => account.id), add: [[id, "silent"]] });
  }

  /** A silent run that is deleted never ends, so alerts, and they alone, are told that it was cancelled. */
  async #withdrawNotices(): Promise<void> {
    const { ledger } = this.#options;
    for (const [id, { missing }] of ledger.state.notes) {
      const accounts = missing ? this.#tracker.owed(id).filter(({ open }) => open.get(id) === "silent") : [];
      if (accounts.length === 0) continue;
      const run = { run_id: id, job_name: "", status: "CANCELED" };
      await this.#handover.tell({ dagster_run: run, dagspan: { partial: true, last_event_time: missing } }, accounts);
      await ledger.commit({ to: accounts.map((account) => account.id), add: [[id, "new"]] });
    }
  }

  /** Says what is wrong, once, and waits. */
  async #endure(error: unknown): Promise<void> {
    if (this.#options.once || error instanceof SettingError) throw error;
    const trouble = messageOf(error);
    if (trouble !== this.#trouble) log.error(`${trouble} The watcher keeps trying, and loses nothing.`);
    this.#trouble = trouble;
    this.#stepsSinceTrouble = 0;
    await this.#pause(this.#pollMs);
  }

  #reportDelivery(): void {
    const { fault } = this.#handover;
    if (fault instanceof SettingError) throw fault;
    if (this.#tracker.queue.held.length === 0 && this.#tasks.isIdle) this.#handover.fault = undefined;
    const trouble = this.#handover.fault === undefined ? undefined : messageOf(fault);
    if (trouble === this.#deliveryTrouble || this.#options.once) return;
    this.#deliveryTrouble = trouble;
    if (trouble) log.error(`${trouble} The watcher keeps trying, and loses nothing.`);
    else log.info("The watcher is working again.");
  }

  /** The step after a fault is a poll, which may pass though the work after it fails again. */
  #recover(): void {
    if (!this.#trouble || this.#stepsSinceTrouble < 2 || !this.#tasks.isIdle) return;
    this.#trouble = undefined;
    log.info("The watcher is working again.");
  }

  /** Ends early when a task does. */
  async #pause(ms: number): Promise<void> {
    const { signal } = this.#options;
    if (signal.aborted) return;
    await new Promise<void>((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        signal.removeEventListener("abort", wake);
        resolve();
      };
      const timer = setTimeout(wake, ms);
      signal.addEventListener("abort", wake);
      for (const end of this.#tasks.ends) end.then(wake);
    });
  }
}
