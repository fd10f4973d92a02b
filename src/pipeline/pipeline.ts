import { LRUCache } from "lru-cache";
import { z } from "zod";
import { count } from "../platform/counters.js";
import { createLog, type Log, messageOf } from "../platform/log.js";
import { positiveInteger, readSettings, wholeNumber, withMethod } from "../platform/settings.js";
import { keyOf } from "../run/key.js";
import type { RunRecord } from "../run/record.js";
import type { SpanData } from "../spans/span.js";
import { RunTrace } from "../trace/run-trace.js";
import type { Chain } from "./chain.js";
import type { ConditionKind, Survey } from "./conditions.js";
import { type CleanedRun, DestinationQueue } from "./destination-queue.js";
import { type Exporter, isBackEnd } from "./exporter.js";
import { finalSpans } from "./final-spans.js";

export interface PipelineOptions {
  /** Ours, or any OpenTelemetry SpanExporter. */
  exporters: Exporter[];
  /** How many of an application's spans may wait for one exporter. Further ones are dropped. Default: 100,000. */
  maxQueueSize?: number;
  /** Of an application's spans. Default: 512. */
  maxBatchSize?: number;
  /** How long such a span waits for its batch to fill. Default: 500. */
  batchDelayMs?: number;
  /** How long an exporter may take to answer. Default: 120,000. */
  exportTimeoutMs?: number;
  /** How long `shutdown()` waits for an exporter that has no such option of its own. Default: 10,000. */
  shutdownTimeoutMs?: number;
}

/** A run on its way to the destinations. */
export interface Submission {
  /** Resolves once every destination has delivered it or has it on disk. After an InputError, none ever will. */
  accepted: Promise<void>;
  /** Resolves when the receiver may go on to another run: with true if no destination is still at this one. */
  ready(): Promise<boolean>;
  isRepeat: boolean;
}

export interface SubmitOptions {
  /** For a receiver that can offer the run again later: it is then not made to queue for a destination that is failing. */
  shed?: boolean;
  /** Only these of the pipeline's exporters. Default: all. */
  to?: readonly Exporter[];
  /** The steps that a back end has had already, while the run was going. Only that one waits for the answer. */
  stepsHeldBy?(exporter: Exporter): Promise<ReadonlySet<string>> | undefined;
  /** Called as each of them takes the run, whatever becomes of the others. */
  onTaken?(exporter: Exporter): void;
}

const MAX_TIMER_MS = 2 ** 31 - 1;
export const SETTINGS = {
  exporters: [null, z.array(withMethod<Exporter>("export", "expected SpanExporters")).min(1, "give at least one")],
  maxQueueSize: [null, positiveInteger.default(100_000)],
  maxBatchSize: [null, positiveInteger.default(512)],
  batchDelayMs: [null, wholeNumber.max(MAX_TIMER_MS).default(500)],
  exportTimeoutMs: [null, positiveInteger.max(MAX_TIMER_MS).default(120_000)],
  shutdownTimeoutMs: [null, wholeNumber.max(MAX_TIMER_MS).default(10_000)],
} as const;
const REMEMBERED_RUNS = 20_000;
const SHUT_DOWN = "This DagspanProcessor has been shut down.";

/** One chain with its Masker, a queue for each destination, and the knowledge of which destination has which run. */
export class Pipeline {
  readonly log: Log;
  readonly #chain: Chain;
  readonly #queues: DestinationQueue[];
  readonly #receiver: string;
  readonly #observe: ((run: RunTrace) => void) | undefined;
  readonly #holders = new LRUCache<string, DestinationQueue[]>({ max: REMEMBERED_RUNS });
  readonly #inFlight = new Map<string, Submission>();
  #closing: Promise<void> | undefined;

  /** Repeats are counted under the name `receiver`. `observe` sees each cleaned run, wherever it goes, and must not throw. */
  constructor(chain: Chain, options: PipelineOptions, receiver = "processor", observe?: (run: RunTrace) => void) {
    const { exporters, ...settings } = readSettings(SETTINGS, options);
    this.log = createLog(() => chain.masker);
    this.#chain = chain;
    this.#receiver = receiver;
    this.#observe = observe;
    this.#queues = exporters.map((exporter) => new DestinationQueue(exporter, settings, this.log));
    for (const exporter of exporters) exporter.useMasker?.(chain.masker);
  }

  /** Sends a run as often as it is asked to. After a failure, it goes only to the destinations that lack it. */
  async record(run: RunRecord): Promise<void> {
    const key = keyOf(run);
    let cleaned: CleanedRun | undefined;
    // Not before some destination has a slot for it, or a thousand calls at once would hold a thousand traces.
    await this.#send(run, key, () => (cleaned ??= this.#clean(run)), {}).accepted;
    this.#holders.delete(key);
  }

  /** Sends a run to each destination once, however often a receiver meets it. */
  submit(run: RunRecord, options: SubmitOptions = {}): Submission {
    const key = keyOf(run);
    const addressed = this.#addressed(options);
    const flight = [key, ...addressed.map((queue) => this.#queues.indexOf(queue))].join(" ");
    const earlier = this.#inFlight.get(flight);
    if (earlier || addressed.every((queue) => this.#holders.get(key)?.includes(queue))) {
      count("skipped", this.#receiver, "repeat");
      return { ...(earlier ?? settled(Promise.resolve())), isRepeat: true };
    }
    try {
      const cleaned = this.#clean(run);
      const submission = this.#send(run, key, () => cleaned, options);
      const forget = (): boolean => this.#inFlight.delete(flight);
      this.#inFlight.set(flight, submission);
      submission.accepted.then(forget, forget);
      return submission;
    } catch (error) {
      return settled(Promise.reject(error));
    }
  }

  /** Whether some exporter would tell of it. If none would, a receiver need not look. */
  wantsConditions(kind: ConditionKind): boolean {
    return this.#queues.some(({ exporter }) => exporter.wantsConditions?.(kind));
  }

  /** Resolves once what follows from the survey is on disk. After a rejection, the next survey makes up for it. */
  async reportConditions(kind: ConditionKind, survey: Survey): Promise<void> {
    if (this.#closing) throw new Error(SHUT_DOWN);
    const queues = this.#queues.filter(({ exporter }) => exporter.wantsConditions?.(kind));
    if (queues.length === 0) return;
    const cleaned = this.#chain.cleanSurvey(kind, survey);
    await Promise.all(queues.map((queue) => queue.sendSurvey(kind, cleaned)));
  }

  addSpan(span: SpanData): void {
    if (this.#closing) count("dropped", "processor", "after_shutdown");
    const cleaned = !this.#closing && this.#chain.cleanSpan(span);
    if (cleaned) for (const queue of this.#queues) queue.addSpan(cleaned);
  }

  /** Waits for all that was handed over before this call, and then for the exporters' own flush. Gives their losses. */
  async flush(): Promise<Error[]> {
    return (await Promise.all(this.#queues.map((queue) => queue.flush()))).flatMap((loss) => loss ?? []);
  }

  /** `limitMs` shortens every destination's own bound. */
  shutdown(limitMs?: number): Promise<void> {
    this.#closing ??= Promise.all(this.#queues.map((queue) => queue.shutdown(limitMs))).then(() => {});
    return this.#closing;
  }

  #clean(run: RunRecord): CleanedRun {
    const spans = this.#chain.cleanRun(run);
    const trace = RunTrace.of(spans);
    if (trace) this.#observe?.(trace);
    return { spans, trace };
  }

  #addressed({ to }: SubmitOptions): DestinationQueue[] {
    return this.#queues.filter(({ exporter }) => to?.includes(exporter) ?? true);
  }

  #send(run: RunRecord, key: string, clean: () => CleanedRun, options: SubmitOptions): Submission {
    const { shed = false, onTaken, stepsHeldBy } = options;
    const addressed = this.#addressed(options);
    if (this.#closing) throw new Error(SHUT_DOWN);
    const holders = this.#holders.get(key) ?? [];
    if (holders.length > 0) count("skipped", this.#receiver, "destination_has_it", holders.length);
    const isNotice = run.dagspan?.silent_seconds !== undefined;
    const queues = addressed.filter((queue) => !holders.includes(queue) && (!isNotice || queue.exporter.wantsNotices));
    const faults = new Set<unknown>();
    let open = queues.length;
    const sends = queues.map((queue) => {
      const share = (has?: ReadonlySet<string>): CleanedRun =>
        isBackEnd(queue.exporter) ? { spans: finalSpans(run, clean().spans, has), trace: undefined } : clean();
      const send = (has?: ReadonlySet<string>) =>
        queue.sendRun(() => share(has), 1 + (run.step_stats?.length ?? 0), shed);
      const sent = stepsHeldBy?.(queue.exporter)?.then(send) ?? send();
      const ended = sent
        .then(
          () => {
            holders.push(queue);
            onTaken?.(queue.exporter);
          },
          (fault) => faults.add(fault),
        )
        .then(() => open--);
      return { queue, ended };
    });
    const accepted = Promise.all(sends.map(({ ended }) => ended)).then(() => {
      this.#holders.set(key, [...new Set([...holders, ...(this.#holders.get(key) ?? [])])]);
      if (faults.size > 1) throw new AggregateError(faults, [...faults].map(messageOf).join(" "));
      for (const fault of faults) throw fault;
    });
    const ready = async (): Promise<boolean> => {
      // The quickest sets the pace. With nobody ahead, nothing is gained by leaving a destination behind.
      if (open > 0 && open === addressed.length) await Promise.race(sends.map(({ ended }) => ended));
      if (open > 0) await Promise.all(sends.map(({ queue, ended }) => queue.keepUpWith(ended)));
      return open === 0;
    };
    return { accepted, ready, isRepeat: false };
  }
}

function settled(accepted: Promise<void>): Submission {
  return { accepted, ready: async () => true, isRepeat: false };
}
