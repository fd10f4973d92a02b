import type { Attributes } from "@opentelemetry/api";
import type { Masker } from "../../src/masking/masker.js";
import { count } from "../../src/platform/counters.js";
import { createLog, type Log, messageOf } from "../../src/platform/log.js";
import { readSettings, wholeNumber } from "../../src/platform/settings.js";
import { isFinished } from "../../src/run/record.js";
import type { Labels, MetricFamily } from "../../src/service/metrics.js";
import { ATTR, EVENT, PREFIX } from "../../src/spans/names.js";
import { type SpanData, textOf } from "../../src/spans/span.js";
import { secondsOf, toSeconds } from "../../src/spans/time.js";
import { eventsOf, type RunTrace } from "../../src/trace/run-trace.js";
import { CountedRuns } from "./counted-runs.js";
import { Counter, type FamilySettings, Histogram, LastGauge } from "./families.js";

const SETTINGS = {
  // Prometheus and the Collector scrape once a minute, unless told otherwise.
  holdSeconds: ["DAGSPAN_METRICS_HOLD_SECONDS", wholeNumber.default(75)],
} as const;

const RUN_STATUSES = ["SUCCESS", "FAILURE", "CANCELED"];
const STEP_STATUSES: Record<string, string> = {
  success: "SUCCESS",
  failure: "FAILURE",
  error: "FAILURE",
  skip: "SKIPPED",
  cancellation: "CANCELED",
};

function familiesOf(settings: FamilySettings) {
  const make = <Kind>(
    kind: new (name: string, help: string, settings: FamilySettings) => Kind,
    name: string,
    help: string,
  ) => new kind(`dagster_${name}`, help, settings);
  return {
    runs: make(Counter, "runs_total", "Runs that have ended."),
    runSeconds: make(Histogram, "run_duration_seconds", "From a run's start to its end."),
    queueSeconds: make(Histogram, "run_queue_seconds", "How long a run waited in the queue."),
    lastSuccess: make(LastGauge, "job_last_success_timestamp_seconds", "When the job's latest successful run ended."),
    steps: make(Counter, "steps_total", "Steps of runs that have ended."),
    stepSeconds: make(Histogram, "step_duration_seconds", "From a step's start to its end, with its retries."),
    materializations: make(Counter, "asset_materializations_total", "Materializations, one for each partition."),
    lastMaterialized: make(LastGauge, "asset_last_materialized_timestamp_seconds", "When it was last materialized."),
    rows: make(LastGauge, "asset_rows", "The latest row count in the asset's metadata."),
    checks: make(Counter, "asset_checks_total", "Evaluations of asset checks."),
  };
}

/** Prometheus metrics of cleaned runs. A run counts once, however often it is offered. */
export class RunMetrics {
  readonly #of: ReturnType<typeof familiesOf>;
  readonly #counted = new CountedRuns();
  readonly #masker: Masker;
  readonly #log: Log;

  /** `masker` is that of the chain which cleans the runs. */
  constructor(masker: Masker, options: { holdSeconds?: number } = {}) {
    this.#masker = masker;
    this.#log = createLog(() => masker);
    const onOverflow = (name: string, maxSeries: number): void =>
      this.#log.warn(`${name} has reached its bound of ${maxSeries} series. New ones go to its overflow series.`);
    this.#of = familiesOf({ holdMs: readSettings(SETTINGS, options).holdSeconds * 1000, onOverflow });
  }

  get families(): MetricFamily[] {
    return Object.values(this.#of);
  }

  /** For a success that no run will tell of, as after a restart. The names are raw. `endedAt` is in Unix seconds. */
  seedLastSuccess({ job, location, endedAt }: { job: string; location?: string; endedAt: number }): void {
    // As on spans, where a job's name is left alone if Dagster allows it.
    const name = /^\w+$/.test(job) ? job : this.#masker.text(job);
    const labels = { code_location: this.#masker.text(location ?? ""), job_name: name };
    this.#openJob(labels);
    this.#of.lastSuccess.set(labels, endedAt);
  }

  /** For the pipeline. Metrics have no queue there: as the quickest destination, they would set the receivers' pace. */
  readonly observe = (run: RunTrace): void => {
    try {
      this.#add(run);
    } catch (error) {
      count("dropped", "metrics", "failed");
      this.#log.error(`A run is missing from the metrics, and is sent all the same: ${messageOf(error)}`);
    }
  };

  /** Passes over a run that has not ended. One that is replayed sets only the gauges. */
  #add(run: RunTrace): void {
    if (!isFinished(run.status)) return;
    const { attributes } = run.span;
    const place = { code_location: run.text(ATTR.codeLocation) ?? "" };
    const job = { ...place, job_name: run.text(ATTR.jobName) ?? "" };
    this.#openJob(job);
    if (run.status === "SUCCESS") this.#of.lastSuccess.set(job, run.endedAt);
    this.#setAssetGauges(run, place);
    if (attributes[ATTR.historical]) return;

    const counted = this.#counted.of(run.id, run.endedAt);
    if (!counted) {
      count("skipped", "metrics", "too_old");
      return;
    }
    if (!counted.run) this.#countRun(run, job);
    counted.run = true;
    if (counted.contents || attributes[ATTR.partial]) return;
    counted.contents = true;
    for (const step of run.steps) this.#countStep(step, job);
    this.#countAssets(run, place);
  }

  /** Its first failure then shows at once, and need not wait behind a zero. */
  #openJob(job: Labels): void {
    for (const status of RUN_STATUSES) this.#of.runs.open({ ...job, status });
  }

  #countRun({ status, span }: RunTrace, job: Labels): void {
    this.#of.runs.increment({ ...job, status });
    this.#of.runSeconds.observe(job, secondsOf(span));
    const queued = span.attributes[ATTR.queueSeconds];
    if (typeof queued === "number") this.#of.queueSeconds.observe(job, queued);
  }

  #countStep(step: SpanData, job: Labels): void {
    const { attributes } = step;
    const status = STEP_STATUSES[textOf(attributes, ATTR.taskResult) ?? ""];
    if (!status) return;
    const op = { ...job, op_name: textOf(attributes, ATTR.opName) ?? "" };
    this.#of.steps.increment({ ...op, status });
    if (attributes[ATTR.stepAttempts] !== 0) this.#of.stepSeconds.observe(op, secondsOf(step));
  }

  #countAssets({ spans }: RunTrace, place: Labels): void {
    for (const event of eventsOf(spans, EVENT.materialization)) {
      const asset = assetOf(event, place);
      if (asset) this.#of.materializations.increment(asset);
    }
    for (const event of eventsOf(spans, EVENT.check)) {
      const [asset, passed] = [assetOf(event, place), event[ATTR.checkPassed]];
      if (!asset || typeof passed !== "boolean") continue;
      this.#of.checks.increment({ ...asset, check_name: textOf(event, ATTR.checkName) ?? "", passed: String(passed) });
    }
  }

  #setAssetGauges({ spans }: RunTrace, place: Labels): void {
    for (const { name, time, attributes = {} } of spans.flatMap(({ events }) => events)) {
      const asset = name === EVENT.materialization && assetOf(attributes, place);
      if (!asset) continue;
      this.#of.lastMaterialized.set(asset, toSeconds(time));
      const rows = attributes[`${PREFIX.metadata}dagster/row_count`] ?? attributes[`${PREFIX.metadata}row_count`];
      if (typeof rows === "number" && Number.isFinite(rows)) this.#of.rows.set(asset, toSeconds(time), rows);
    }
  }
}

function assetOf(event: Attributes, place: Labels): Labels | undefined {
  const key = textOf(event, ATTR.assetKey);
  return key === undefined ? undefined : { ...place, asset_key: key };
}
