import { sum } from "../src/platform/statistics.js";
import { ATTR, EVENT } from "../src/spans/names.js";
import { numberOf, type SpanData, textOf } from "../src/spans/span.js";
import { secondsOf } from "../src/spans/time.js";
import { steadyStatement } from "../src/trace/changes/noise.js";
import { criticalPath } from "../src/trace/critical-path.js";
import { eventsOf, type RunTrace } from "../src/trace/run-trace.js";
import type { StepCost, TimeSpent, TimeUse } from "./data.js";
import { detached, digestOf } from "./interner.js";
import { attemptsOf, modelsOf } from "./steps.js";
import { compareTexts, type RunSummary, referenceTo, toMillisecond } from "./summary.js";
import { cut } from "./text.js";

const MOST_LISTED = 50;
/** Statements with values in them can all differ, and their text takes far more room than their figures. */
const MOST_NAMED = 5000;
const NAME_CHARS = 1000;

/** Where the time goes. */
export class TimeTally {
  readonly #phases = { queue: 0, startup: 0, work: 0 };
  readonly #jobs = new Totals();
  readonly #assets = new Totals();
  readonly #models = new Totals();
  readonly #criticalPath = new Totals();
  readonly #statements = new Totals();
  readonly #costs = new Map<string, StepCost>();

  add(run: RunTrace, summary: RunSummary): void {
    const { scope, name } = summary;
    const total = (key: string): number => sum(run.spans.map(({ attributes }) => numberOf(attributes, key) ?? 0));
    const leadIn = sum(run.spans.filter(({ attributes }) => attributes[ATTR.spanType] === "startup").map(secondsOf));
    this.#phases.queue += total(ATTR.queueSeconds) + total(ATTR.poolWaitSeconds);
    this.#phases.startup += total(ATTR.startupSeconds) + leadIn;
    this.#phases.work += Math.max(0, sum(run.steps.map((step) => workOf(run, step))) - leadIn);

    this.#jobs.add(name, name.job, summary, summary.seconds);
    for (const model of modelsOf(run)) {
      const asset = textOf(model.attributes, ATTR.assetKey);
      this.#models.add([name.location, model.name], model.name, summary, secondsOf(model));
      if (asset) this.#assets.add([name.location, asset], asset, summary, secondsOf(model));
    }
    for (const step of run.steps) this.#addStep(run, step, summary);
    const path = criticalPath(run);
    for (const span of path.size > 0 ? path : run.steps) {
      const isStep = span.attributes[ATTR.spanType] === "step";
      const below = isStep ? run.familyOf(span).filter((other) => other !== span && path.has(other)) : [];
      const seconds = Math.max(0, secondsOf(span) - sum(below.map(secondsOf)));
      const label = span.attributes[ATTR.spanType] === "startup" ? "dbt's start-up" : span.name;
      this.#criticalPath.add([scope, label], label, summary, seconds);
    }
    for (const query of eventsOf(run.spans, EVENT.query)) {
      const [text, seconds] = [textOf(query, ATTR.queryText), numberOf(query, ATTR.querySeconds)];
      if (!text || !seconds) continue;
      const count = Math.max(1, numberOf(query, ATTR.queryCount) ?? 1);
      this.#statements.add([scope, steadyStatement(text, run)], text, summary, seconds, count);
    }
  }

  #addStep(run: RunTrace, step: SpanData, summary: RunSummary): void {
    const seconds = workOf(run, step);
    const built = eventsOf([step], EVENT.materialization).flatMap((event) => textOf(event, ATTR.assetKey) ?? []);
    const assets = new Set(built);
    for (const asset of assets) this.#assets.add([summary.name.location, asset], asset, summary, seconds / assets.size);

    const [cpu, peak] = [ATTR.cpuSeconds, ATTR.peakMemoryBytes].map((key) => numberOf(step.attributes, key));
    if (cpu === undefined && peak === undefined) return;
    const key = digestOf(summary.name, step.name);
    const known = this.#costs.get(key);
    this.#costs.set(key, {
      ...summary.name,
      step: known?.step ?? detached(step.name),
      count: (known?.count ?? 0) + 1,
      seconds: toMillisecond((known?.seconds ?? 0) + seconds),
      cpuSeconds: toMillisecond((known?.cpuSeconds ?? 0) + (cpu ?? 0)),
      peakMemoryBytes: Math.max(known?.peakMemoryBytes ?? 0, peak ?? 0),
    });
  }

  finish(): TimeUse {
    const costs = [...this.#costs].sort(([a], [b]) => compareTexts(a, b)).map(([, cost]) => cost);
    const most = (key: "cpuSeconds" | "peakMemoryBytes"): StepCost[] =>
      costs.toSorted((a, b) => b[key] - a[key]).slice(0, MOST_LISTED / 2);
    return {
      queueSeconds: toMillisecond(this.#phases.queue),
      startupSeconds: toMillisecond(this.#phases.startup),
      workSeconds: toMillisecond(this.#phases.work),
      jobs: this.#jobs.largest(),
      assets: this.#assets.largest(),
      models: this.#models.largest(),
      criticalPath: this.#criticalPath.largest(),
      statements: this.#statements.largest(),
      costs: [...new Set([...most("cpuSeconds"), ...most("peakMemoryBytes")])].sort(
        (a, b) => b.cpuSeconds - a.cpuSeconds,
      ),
    };
  }
}

/** Without the waits between its attempts. */
function workOf(run: RunTrace, step: SpanData): number {
  return sum(attemptsOf(run, step).map(secondsOf));
}

type Total = Pick<TimeSpent, "count" | "seconds" | "longestSeconds"> & { run: RunSummary };

class Totals {
  readonly #totals = new Map<string, Total>();
  /** Of those that may be listed. A total that falls behind can return only by growing, and its name then comes again. */
  #named = new Map<string, Total & { name: string }>();

  add(subject: unknown, name: string, run: RunSummary, seconds: number, count = 1): void {
    const key = digestOf(subject);
    const total = this.#totals.get(key) ?? { count: 0, seconds: 0, longestSeconds: -1, run };
    const isLongest = seconds / count > total.longestSeconds;
    total.count += count;
    total.seconds += seconds;
    if (isLongest) Object.assign(total, { longestSeconds: seconds / count, run });
    this.#totals.set(key, total);
    const known = isLongest ? undefined : this.#named.get(key)?.name;
    this.#named.set(key, { ...total, name: known ?? detached(cut(name, NAME_CHARS)) });
    if (this.#named.size > MOST_NAMED) this.#named = new Map(this.#largest());
  }

  largest(): TimeSpent[] {
    return this.#largest()
      .filter(([, { seconds }]) => seconds > 0)
      .map(([, { name, count, seconds, longestSeconds, run }]) => ({
        ...run.name,
        name,
        count,
        seconds: toMillisecond(seconds),
        longestSeconds: toMillisecond(longestSeconds),
        run: referenceTo(run),
      }));
  }

  #largest(): [string, Total & { name: string }][] {
    return [...this.#named].sort(([x, a], [y, b]) => b.seconds - a.seconds || compareTexts(x, y)).slice(0, MOST_LISTED);
  }
}
