import pLimit from "p-limit";
import { isRefusal } from "../delivery/delivery-error.js";
import { atExit, type Log, messageOf } from "../platform/log.js";
import { plural } from "../platform/terminal.js";
import { untraced } from "../platform/untraced.js";
import type { SpanData } from "../spans/span.js";
import { plainSpan, readTextLimit } from "../spans/text-limit.js";
import type { RunTrace } from "../trace/run-trace.js";
import type { CleanedSurvey, ConditionKind } from "./conditions.js";
import { type Exporter, SUCCESS } from "./exporter.js";
import { Losses } from "./losses.js";

export interface QueueSettings {
  maxQueueSize: number;
  maxBatchSize: number;
  batchDelayMs: number;
  exportTimeoutMs: number;
  shutdownTimeoutMs: number;
}

/** A run after the chain. It has no trace if a processor dropped its own span. */
export interface CleanedRun {
  spans: SpanData[];
  trace: RunTrace | undefined;
}

// A batch that waits for the one before it outlives a collection, which costs more than encoding it.
const BATCHES_IN_FLIGHT = 4;
// Enough for many runs to share one disk write. With the batches, it is under the 30 at which the stock OTLP
// exporter refuses.
export const RUNS_IN_FLIGHT = 24;
/** A destination that keeps a receiver waiting for longer is left behind. */
const PATIENCE_MS = 1000;
/** How far behind, in runs and steps, before the receiver waits for it after all. */
const MAX_BACKLOG = 10_000;

/** One exporter, with queues of its own for runs and for an application's spans, so that it holds up no other. */
export class DestinationQueue {
  readonly #settings: QueueSettings;
  readonly #log: Log;
  readonly #textLimit = readTextLimit();
  readonly #runs = pLimit(RUNS_IN_FLIGHT);
  readonly #batches = pLimit(BATCHES_IN_FLIGHT);
  readonly #unfinished = new Set<Promise<unknown>>();
  #backlog = 0;
  #isBehind = false;
  /** Why the last run was not taken, unless that was the run's own fault. */
  #fault: unknown;
  #batch: SpanData[] = [];
  #timer: NodeJS.Timeout | undefined;
  #queuedSpans = 0;
  readonly #losses: Losses;
  /** What gives up each call to the exporter that is under way. */
  readonly #calls = new Set<(error: Error) => void>();
  #deadlineMs = Number.POSITIVE_INFINITY;
  /** Why nothing more is exported, once a shutdown has run out of time. */
  #givenUp: unknown;

  constructor(
    readonly exporter: Exporter,
    settings: QueueSettings,
    log: Log,
  ) {
    this.#settings = settings;
    this.#log = log;
    this.#losses = new Losses(this.#name, log);
  }

  /** Resolves once the exporter has the run. With `shed`, one that is failing and has no free slot rejects at once. */
  async sendRun(clean: () => CleanedRun, size: number, shed: boolean): Promise<void> {
    if (shed && this.#fault && this.#runs.activeCount >= RUNS_IN_FLIGHT) throw this.#fault;
    this.#backlog += size;
    try {
      await this.#track(this.#runs(() => (this.#givenUp ? Promise.reject(this.#givenUp) : this.#exportRun(clean()))));
    } finally {
      this.#backlog -= size;
      this.#isBehind = this.#fault !== undefined || (this.#isBehind && this.#backlog > 0);
    }
  }

  sendSurvey(kind: ConditionKind, survey: CleanedSurvey): Promise<void> {
    return this.#track(this.#bounded(async () => this.exporter.exportSurvey?.(kind, survey)));
  }

  /** Backpressure: waits for `sent`, unless this destination is behind and its backlog still has space. */
  async keepUpWith(sent: Promise<unknown>): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    const impatience = new Promise((resolve) => {
      timer = setTimeout(resolve, this.#isBehind ? 0 : PATIENCE_MS, "behind");
    });
    if ((await Promise.race([sent, impatience])) === "behind") this.#isBehind = true;
    clearTimeout(timer);
    if (this.#backlog > MAX_BACKLOG) await sent;
  }

  /** The caller cannot wait, so a span past the bound is dropped and counted. */
  addSpan(span: SpanData): void {
    const { maxQueueSize, maxBatchSize, batchDelayMs } = this.#settings;
    if (this.#queuedSpans >= maxQueueSize) {
      this.#losses.add("queue_full", 1, "Its queue is at maxQueueSize, so further spans are dropped.");
      return;
    }
    if (this.#queuedSpans++ === 0) atExit(this.#tellOfExit, true);
    if (this.#batch.push(span) >= maxBatchSize) this.#sendBatch();
    // This timer keeps the process alive, for a moment, so that a script's last spans are not lost.
    else this.#timer ??= setTimeout(() => this.#sendBatch(), batchDelayMs);
  }

  /** Waits for what is queued, and then for the exporter's flush. Gives what was lost since the last time. */
  flush(): Promise<Error | undefined> {
    return this.#losses.through(this.#finish("forceFlush"));
  }

  /** The same within `shutdownTimeoutMs`, the exporter's own if it has one, and within `limitMs`. Never rejects. */
  async shutdown(limitMs = Number.POSITIVE_INFINITY): Promise<void> {
    const withinMs = Math.min(limitMs, this.#settings.shutdownTimeoutMs);
    this.#deadlineMs = this.exporter.beginShutdown?.(limitMs) ?? performance.now() + withinMs;
    const cutOff = this.exporter.beginShutdown ? undefined : setTimeout(() => this.#giveUp(), withinMs);
    await this.#finish("shutdown");
    clearTimeout(cutOff);
    this.#losses.logTotal();
  }

  async #finish(how: "forceFlush" | "shutdown"): Promise<void> {
    this.#sendBatch();
    await Promise.allSettled(this.#unfinished);
    const call = async () => this.exporter[how]?.();
    const ended = this.exporter.beginShutdown ? untraced(call) : this.#bounded(call);
    await ended.catch((error) => this.#log.error(messageOf(error)));
  }

  #giveUp(): void {
    const error = new Error(`${this.#name} had not answered by the end of shutdown.`);
    this.#givenUp = error;
    for (const reject of this.#calls) reject(error);
  }

  readonly #tellOfExit = (): void =>
    this.#log.error(
      `The process ended before ${this.#name} had ${plural(this.#queuedSpans, "span")}. Await shutdown() first.`,
    );

  async #exportRun({ spans, trace }: CleanedRun): Promise<void> {
    const { exporter } = this;
    try {
      if (trace && exporter.exportRun) await this.#bounded(async () => exporter.exportRun?.(trace));
      else if (spans.length > 0) await this.#export(spans);
      this.#fault = undefined;
    } catch (error) {
      this.#fault = isRefusal(error) ? undefined : error;
      throw error;
    }
  }

  #sendBatch(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const batch = this.#batch;
    if (batch.length === 0) return;
    this.#batch = [];
    // The semaphore starts it later, and so not inside the application's `span.end()`.
    const sent = this.#batches(async () => {
      try {
        if (this.#givenUp) throw this.#givenUp;
        await this.#export(batch);
        if (this.#queuedSpans === batch.length) this.#losses.recover();
      } catch (error) {
        this.#losses.add("export_failed", batch.length, messageOf(error));
        // Past the deadline ours can only store, and there is no time to encode the rest to learn that it cannot.
        if (performance.now() >= this.#deadlineMs && !isRefusal(error)) this.#givenUp ??= error;
      }
      this.#queuedSpans -= batch.length;
      if (this.#queuedSpans === 0) atExit(this.#tellOfExit, false);
    });
    this.#track(sent);
  }

  #export(spans: SpanData[]): Promise<void> {
    const { wantsRest, makesSpansPlain } = this.exporter;
    const visible = wantsRest || makesSpansPlain ? spans : spans.map((span) => plainSpan(span, this.#textLimit));
    return this.#bounded(
      () =>
        new Promise((resolve, reject) => {
          this.exporter.export(visible, ({ code, error }) => {
            if (code === SUCCESS) resolve();
            else reject(error ?? new Error(`${this.#name} could not export.`));
          });
        }),
    );
  }

  #track(work: Promise<void>): Promise<void> {
    this.#unfinished.add(work);
    return work.finally(() => this.#unfinished.delete(work));
  }

  #bounded(work: () => Promise<void>): Promise<void> {
    const { exportTimeoutMs } = this.#settings;
    let timer: NodeJS.Timeout;
    let giveUp: (error: Error) => void;
    return new Promise<void>((resolve, reject) => {
      const late = () => new Error(`${this.#name} did not answer within ${exportTimeoutMs / 1000} s.`);
      timer = setTimeout(() => reject(this.#givenUp ?? late()), this.#givenUp ? 0 : exportTimeoutMs);
      giveUp = reject;
      this.#calls.add(giveUp);
      untraced(work).then(resolve, reject);
    }).finally(() => {
      clearTimeout(timer);
      this.#calls.delete(giveUp);
    });
  }

  get #name(): string {
    return this.exporter.constructor.name;
  }
}
