import { atExit, messageOf } from "../platform/log.js";
import { PATIENCE_MS } from "./backoff.js";
import { DeliveryError, NeverFitsError } from "./delivery-error.js";
import type { Item, Retryable } from "./destination.js";
import { Drainer } from "./drainer.js";
import { groupCommit } from "./group-commit.js";
import type { Sender } from "./sender.js";
import type { DeliverySettings } from "./settings.js";
import { Spool, STALE_CLAIM_MS } from "./spool.js";
import type { SpoolFolder } from "./spool-folder.js";
import { type Holdings, holdingsOf } from "./status.js";

const SCAN_MS = 2000;
const POLL_MS = 200;
/** A flush that has got nowhere for this long ends at the next failure. It outlasts a dead process's claim. */
const STALL_MS = 2 * STALE_CLAIM_MS;

/** An item is accepted once it is on disk, and is sent from there in the background. */
export class SpooledRoute {
  readonly #spool: Spool;
  readonly #sender: Sender;
  readonly #drainer: Drainer;
  readonly #writeInGroup: (item: Item) => Promise<void>;
  readonly #settings: DeliverySettings;
  readonly #tellWhatWaits: () => void;
  readonly #opened: Promise<void>;
  readonly #sleepers = new Set<() => void>();
  #scanning: Promise<void> = Promise.resolve();
  #noted: Promise<void> | undefined;
  #scanTimer: NodeJS.Timeout | undefined;
  #failedAtMs = 0;
  #flushes = 0;
  #flushedSerial = 0;
  /** The cause that fault.json holds, null for none, undefined while unknown. */
  #storedCause: string | null | undefined;
  #loggedCause: string | undefined;

  /** `tellWhatWaits` is called if the process ends during a fault, with no shutdown to tell of it. */
  constructor(folder: SpoolFolder, sender: Sender, settings: DeliverySettings, tellWhatWaits: () => void) {
    this.#tellWhatWaits = tellWhatWaits;
    this.#spool = new Spool(folder, sender, settings.spoolMaxBytes);
    this.#sender = sender;
    this.#settings = settings;
    this.#drainer = new Drainer(this.#spool, sender, (fault) => (this.#noted = this.#afterRound(fault)));
    this.#writeInGroup = groupCommit(sender.destination, 1, (items) => this.#write(items));
    this.#opened = this.#scan();
  }

  /** Resolves once the item is safe. Rejects with a DeliveryError. */
  async accept(item: Item): Promise<void> {
    const deadlineMs = performance.now() + this.#settings.fullTimeoutMs;
    for (let first = true; ; first = false) {
      try {
        // Alone it may fit where its group did not.
        return await (first ? this.#writeInGroup(item) : this.#write([item]));
      } catch (error) {
        if (!(error instanceof DeliveryError) || error.reason !== "full") throw error;
        if (first) continue;
        if (error instanceof NeverFitsError) throw error;
        if (performance.now() >= deadlineMs || this.#sender.stopped.aborted) throw this.#explainFull(error);
        await this.#nextRound(deadlineMs);
      }
    }
  }

  /** Sends what was accepted, for as long as that gets anywhere, and no later than the deadline. */
  async flush(deadlineMs: number): Promise<void> {
    const { backoff, stopped } = this.#sender;
    const startMs = performance.now();
    this.#flushes++;
    await this.#opened;
    backoff.hurry();
    await this.#scan();
    const { lastSerial } = this.#spool.index;
    this.#flushedSerial = lastSerial;
    while (this.#spool.index.owes(lastSerial) && !stopped.aborted && !this.#isHopeless(startMs, deadlineMs)) {
      const { idle } = this.#drainer;
      await this.#nextRound(deadlineMs);
      // Then what is left is claimed by another process.
      if (idle) await this.#scan();
    }
    await this.#noted;
    this.#flushes--;
  }

  /** To be called once the sender is stopped. */
  async stop(): Promise<void> {
    await this.#drainer.stop();
    atExit(this.#tellWhatWaits, false);
    await this.#opened;
    await this.#scan();
  }

  holdings(): Holdings & { failed: number } {
    // What another process added after the last flush is that one's to answer for.
    const last = this.#sender.stopped.aborted ? this.#flushedSerial : Number.POSITIVE_INFINITY;
    const batches = this.#spool.index
      .all()
      .filter(({ serial, state }) => serial <= last || state === "refused" || state === "damaged");
    return { ...holdingsOf(batches), failed: this.#drainer.refused + this.#spool.damaged };
  }

  #isHopeless(startMs: number, deadlineMs: number): boolean {
    const { backoff, fault, answeredAtMs } = this.#sender;
    const now = performance.now();
    if (now >= deadlineMs) return true;
    const sinceMs = Math.max(startMs, answeredAtMs);
    if (this.#failedAtMs > sinceMs && !this.#drainer.promising) {
      if (fault?.fix || backoff.failures > this.#settings.maxRetries || this.#failedAtMs - sinceMs >= STALL_MS)
        return true;
    }
    if (this.#drainer.idle) return now - sinceMs > STALL_MS;
    return !this.#drainer.busy && backoff.remainingMs > Math.min(PATIENCE_MS, deadlineMs - now);
  }

  async #write(items: Item[]): Promise<void> {
    await this.#opened;
    await this.#spool.write(items);
    this.#drainer.wake();
  }

  #explainFull({ message }: DeliveryError): DeliveryError {
    const cause = this.#sender.fault ? ` ${this.#sender.fault.cause}` : "";
    return new DeliveryError(
      "full",
      `${message}${cause} Nothing more is accepted for ${this.#sender.destination.label} until there is room; \`dagspan spool\` shows what it holds.`,
    );
  }

  /** Scans run one after another, and repeat by themselves until the route is stopped. */
  #scan(): Promise<void> {
    this.#scanning = this.#scanning.then(async () => {
      const startMs = performance.now();
      await this.#spool
        .scan()
        .catch((error: unknown) => this.#warnOnce(`The spool cannot be read: ${messageOf(error)}.`));
      clearTimeout(this.#scanTimer);
      if (this.#sender.stopped.aborted) return;
      // A long backlog is listed less often, which bounds the share of time spent on it.
      const pauseMs = Math.max(SCAN_MS, Math.min(20 * (performance.now() - startMs), this.#spool.index.size));
      this.#scanTimer = setTimeout(() => this.#scan(), pauseMs).unref();
      this.#drainer.wake();
    });
    return this.#scanning;
  }

  async #afterRound(failure: Retryable | undefined): Promise<void> {
    const { fault, backoff, answeredAtMs } = this.#sender;
    if (failure) this.#failedAtMs = performance.now();
    atExit(this.#tellWhatWaits, fault !== undefined);
    const cause = fault?.cause ?? null;
    if (cause !== this.#storedCause && (fault || answeredAtMs > 0)) {
      this.#storedCause = cause;
      await this.#spool.folder.setFault(fault).catch(() => {
        this.#storedCause = undefined;
      });
    }
    // A hiccup is not worth a line, and a flush ends with a message of its own.
    if (fault && backoff.failures > this.#settings.maxRetries && this.#flushes === 0) {
      this.#warnOnce(`${fault.cause} Everything is kept in the spool and retried${fault.fix ? `; ${fault.fix}` : ""}.`);
    } else if (!fault && this.#loggedCause !== undefined) {
      this.#loggedCause = undefined;
      this.#sender.log.info(`Delivery to ${this.#sender.destination.label} works again.`);
    }
    for (const wake of this.#sleepers) wake();
  }

  #warnOnce(message: string): void {
    if (message !== this.#loggedCause) this.#sender.log.warn(message);
    this.#loggedCause = message;
  }

  /** Waits for a round to end, but not for long. Unlike the background's timers, this keeps the process alive. */
  #nextRound(deadlineMs: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.#sleepers.delete(wake);
        resolve();
      };
      const timer = setTimeout(wake, Math.max(0, Math.min(POLL_MS, deadlineMs - performance.now())));
      this.#sleepers.add(wake);
    });
  }
}
