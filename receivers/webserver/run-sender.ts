import { type RunRetries, readRunRetries } from "../../src/dagster/run-retries.js";
import { InputError } from "../../src/input/limits.js";
import { count } from "../../src/platform/counters.js";
import { HttpFault } from "../../src/platform/http-fault.js";
import { log, messageOf } from "../../src/platform/log.js";
import { isFinished, type RunRecord } from "../../src/run/record.js";
import { isQueryFault } from "./faults.js";
import type { Handover } from "./handover.js";
import type { Ledger } from "./ledger.js";
import { RunList } from "./run-list.js";
import { type DueRun, isNewFailure } from "./run-queue.js";
import type { RunReader } from "./run-reader.js";
import type { Tracker } from "./tracker.js";

/** Enough for a run of ordinary size. A longer one then makes way for others. */
const REQUESTS_PER_TURN = 4;
/** After this many failures a run is logged, and no longer downloaded: that may be what brings the webserver down. */
const QUICK_TRIES = 3;
const MAX_FIRST_DELAY_MS = 20_000;
const MAX_DELAY_MS = 15 * 60_000;
/** How long an alert waits for the log that would give it the error. */
const ALERT_PATIENCE_MS = 10_000;
const KEEP_RETRIES_MS = 5 * 60_000;

export interface SenderOptions {
  ledger: Ledger;
  pollSeconds: number;
  once?: boolean;
}

/** Gets finished runs from the webserver to the destinations that are owed them. */
export class RunSender {
  /** The instance's settings, once a failure's alert has needed them. */
  retries: RunRetries | undefined;
  #askRetriesAt = 0;
  #failureSentAt = 0;
  readonly #reader: RunReader;
  readonly #tracker: Tracker;
  readonly #handover: Handover;
  readonly #options: SenderOptions;

  constructor(reader: RunReader, tracker: Tracker, handover: Handover, options: SenderOptions) {
    this.#reader = reader;
    this.#tracker = tracker;
    this.#handover = handover;
    this.#options = options;
  }

  /** Gives a run its turn. Rejects only for a fault that is not this run's alone, such as a server that is down. */
  async send(due: DueRun): Promise<void> {
    const tracker = this.#tracker;
    due.delivery = undefined;
    if (tracker.owed(due.id).length === 0) return tracker.release(due);
    let run: RunRecord | undefined | "more";
    try {
      run = await this.#read(due);
    } catch (fault) {
      return this.#retryLater(due, fault);
    }
    due.fault = undefined;
    if (run === "more") return tracker.queue.postpone(due, 0);
    // It is missing, or a worker that came back to life has started it again. The polls follow it from here.
    if (!run || !isFinished(run.dagster_run.status)) return tracker.queue.remove(due);
    if (isNewFailure(due)) await this.#learnRetries(run);
    await this.#hand(run, due);
  }

  /** Tells the ledger of the destinations that have taken a run, and holds it for the others. */
  async book(due: DueRun): Promise<void> {
    const isDone = due.delivery === "accepted";
    const written = this.#tracker.settle(due, due.takers.splice(0));
    if (isDone) this.#tracker.release(due);
    else this.#tracker.queue.hold(due);
    await written;
  }

  /** A new failure whose alert can wait no longer. While failures are being read one after another, it can. */
  overdueAlert(): DueRun | undefined {
    const isLate = ({ foundAt }: DueRun): boolean =>
      performance.now() - Math.max(foundAt, this.#failureSentAt) > ALERT_PATIENCE_MS;
    return this.#tracker.queue.all.find(
      (due) => isNewFailure(due) && !due.alerted && !due.delivery && (due.fault || isLate(due)),
    );
  }

  /** Alerts from what is known of a run without its log. Those that are told are then owed it no longer. */
  async alert(due: DueRun): Promise<void> {
    const accounts = this.#handover.alerting(this.#tracker.owed(due.id));
    const unlessItsOwn = (error: unknown) =>
      isQueryFault(error) || error instanceof InputError ? undefined : Promise.reject(error);
    const outline = accounts.length > 0 ? await this.#reader.outline(due.id).catch(unlessItsOwn) : undefined;
    if (outline) await this.#learnRetries(outline);
    due.alerted = true;
    if (outline?.dagster_run.status !== "FAILURE" || due.delivery) return;
    if (!(await this.#handover.tell(outline, accounts))) return;
    await this.#tracker.settle(due, accounts);
    // Its next turn, if it was all that was owed, only takes it off the queue.
    if (this.#tracker.owed(due.id).length === 0) due.readyAt = 0;
  }

  async #read(due: DueRun): Promise<RunRecord | undefined | "more"> {
    const failures = this.#failuresOf(due);
    due.reading ??= this.#reader.begin(due.id, { download: failures < QUICK_TRIES });
    const { reading } = due;
    for (let request = 1; !(await reading.advance()); request++) if (request === REQUESTS_PER_TURN) return "more";
    const run = await reading.record();
    due.reading = undefined;
    // `dagster debug import` stores a run as finished first, and its events afterwards.
    const lacksEnd = run && isFinished(run.dagster_run.status) && !run.dagster_event;
    if (lacksEnd && failures + 1 < QUICK_TRIES) throw new InputError("its log does not reach its end yet");
    return run;
  }

  /** Dagster 1.7 does not tag a run with whether it will be retried. */
  async #learnRetries({ dagster_run: { run_id: id, tags } }: RunRecord): Promise<void> {
    const isWanted = !tags?.["dagster/will_retry"] && this.#handover.alerting(this.#tracker.owed(id)).length > 0;
    if (!isWanted || performance.now() < this.#askRetriesAt) return;
    this.#askRetriesAt = performance.now() + KEEP_RETRIES_MS;
    this.retries = await readRunRetries(this.#reader.webserver).catch(() => this.retries);
  }

  async #hand(run: RunRecord, due: DueRun): Promise<void> {
    const accounts = this.#tracker.owed(due.id);
    if (accounts.length === 0) return this.#tracker.release(due);
    const marked = due.historical ? { ...run, dagspan: { ...run.dagspan, historical: true } } : run;
    try {
      await this.#handover.submit(marked, due, accounts);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      // Pages, or a later dagspan, may yet make spans of it.
      return this.#retryLater(due, error);
    }
    if (isNewFailure(due)) this.#failureSentAt = performance.now();
    await this.book(due);
  }

  async #retryLater(due: DueRun, fault: unknown): Promise<void> {
    if (fault instanceof HttpFault && fault.kind === "aborted") throw fault;
    const { ledger, pollSeconds, once } = this.#options;
    const { queue } = this.#tracker;
    const failed = this.#failuresOf(due) + 1;
    await ledger.commit({ notes: [[due.id, { failed }]] });
    // A broken run, a deleted one and a dead server behind a proxy all answer 5xx. This tells them apart.
    if ((await new RunList(this.#reader.webserver).count({ runIds: [due.id] })) === 0) return queue.remove(due);

    due.fault = fault;
    const isStubborn = ++due.tries >= QUICK_TRIES;
    // What has been read of it would otherwise stay in memory for as long as the fault lasts.
    if (isStubborn) due.reading = undefined;
    const delayMs = Math.min(2000 * pollSeconds, MAX_FIRST_DELAY_MS) * 2 ** Math.max(0, due.tries - QUICK_TRIES + 1);
    const readyAt = performance.now() + Math.min(delayMs, MAX_DELAY_MS);
    queue.postpone(due, once && isStubborn ? Number.POSITIVE_INFINITY : readyAt);
    const message = `Run ${due.id} of ${due.jobName} cannot be read now, and stays owed: ${messageOf(fault)}`;
    log[due.tries === QUICK_TRIES ? "warn" : "debug"](message, { run_id: due.id, job: due.jobName });
    if (due.tries === QUICK_TRIES) count("refused", "watch", "read_failed");
  }

  #failuresOf({ id }: DueRun): number {
    return this.#options.ledger.state.notes.get(id)?.failed ?? 0;
  }
}
