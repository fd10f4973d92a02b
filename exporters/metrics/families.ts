import { cut } from "../../src/platform/cut.js";
import type { Labels, MetricFamily, Sample } from "../../src/service/metrics.js";

/** Of one metric, so that many assets cannot crowd out the jobs. Its overflow series comes on top. */
export const MAX_SERIES = 10_000;
const MAX_LABEL_CHARS = 250;
/** OpenTelemetry's own mark, which its back ends know. */
const OVERFLOW = JSON.stringify({ otel_metric_overflow: "true" });
const BUCKETS = [1, 5, 15, 60, 300, 900, 3600, 14_400, Number.POSITIVE_INFINITY];

export interface FamilySettings {
  /** How long a new counter or histogram reads zero, from the first scrape that shows it. */
  holdMs: number;
  onOverflow(name: string, maxSeries: number): void;
}

/** One metric, with a bounded number of series. */
abstract class Family<State> implements MetricFamily {
  abstract readonly type: MetricFamily["type"];
  /** How many series one set of labels makes. */
  protected readonly width: number = 1;
  readonly #states = new Map<string, State>();

  constructor(
    readonly name: string,
    readonly help: string,
    protected readonly settings: FamilySettings,
  ) {}

  protected abstract fresh(): State;
  protected abstract samplesOf(labels: Labels, state: State, nowMs: number): Sample[];

  samples(): Sample[] {
    const nowMs = performance.now();
    return [...this.#states].flatMap(([key, state]) => this.samplesOf(JSON.parse(key), state, nowMs));
  }

  /** Makes the series if it is new. */
  open(labels: Labels): State {
    // A key of its own holds on to nothing of the run that the labels came from.
    let key = JSON.stringify(labels, (_, value) => (typeof value === "string" ? cut(value, MAX_LABEL_CHARS) : value));
    const isFull = (this.#states.size + 1) * this.width > MAX_SERIES;
    if (isFull && !this.#states.has(key)) key = OVERFLOW;
    let state = this.#states.get(key);
    if (state) return state;
    if (key === OVERFLOW) this.settings.onOverflow(this.name, MAX_SERIES);
    state = this.fresh();
    this.#states.set(key, state);
    return state;
  }

  /**
   * `increase()` misses what a series had counted before its first sample. Nothing tells one scraper from another or
   * from a person, so the zero is held for a time in which each of them comes by.
   */
  protected isHeld(state: Held, nowMs: number): boolean {
    state.heldUntilMs ??= nowMs + this.settings.holdMs;
    return nowMs < state.heldUntilMs;
  }
}

interface Held {
  heldUntilMs: number | undefined;
}

type Count = Held & { total: number };

export class Counter extends Family<Count> {
  readonly type = "counter";

  increment(labels: Labels): void {
    this.open(labels).total++;
  }

  protected fresh(): Count {
    return { heldUntilMs: undefined, total: 0 };
  }

  protected samplesOf(labels: Labels, state: Count, nowMs: number): Sample[] {
    return [{ labels, value: this.isHeld(state, nowMs) ? 0 : state.total }];
  }
}

type Distribution = Held & { atMost: number[]; sum: number };

/** Of seconds. */
export class Histogram extends Family<Distribution> {
  readonly type = "histogram";
  protected override readonly width = BUCKETS.length + 2;

  observe(labels: Labels, seconds: number): void {
    const state = this.open(labels);
    // Two machines' clocks can put an end before its start.
    state.sum += Math.max(0, seconds);
    state.atMost = BUCKETS.map((limit, index) => (state.atMost[index] ?? 0) + Number(seconds <= limit));
  }

  protected fresh(): Distribution {
    return { heldUntilMs: undefined, atMost: [], sum: 0 };
  }

  protected samplesOf(labels: Labels, state: Distribution, nowMs: number): Sample[] {
    const { atMost, sum } = this.isHeld(state, nowMs) ? this.fresh() : state;
    return [
      ...BUCKETS.map((limit, index) => ({
        metricName: `${this.name}_bucket`,
        labels: { ...labels, le: Number.isFinite(limit) ? String(limit) : "+Inf" },
        value: atMost[index] ?? 0,
      })),
      { metricName: `${this.name}_sum`, labels, value: sum },
      { metricName: `${this.name}_count`, labels, value: atMost.at(-1) ?? 0 },
    ];
  }
}

type Reading = { at: number; value: number };

/** Keeps the value that is latest by Dagster's clock, in whatever order they come. */
export class LastGauge extends Family<Reading> {
  readonly type = "gauge";

  set(labels: Labels, at: number, value = at): void {
    const state = this.open(labels);
    if (at >= state.at) Object.assign(state, { at, value });
  }

  protected fresh(): Reading {
    return { at: Number.NEGATIVE_INFINITY, value: 0 };
  }

  protected samplesOf(labels: Labels, { value }: Reading): Sample[] {
    return [{ labels, value }];
  }
}
