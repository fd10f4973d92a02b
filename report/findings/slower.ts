import { groupBy } from "../../src/platform/group-by.js";
import { median, quantile, sum } from "../../src/platform/statistics.js";
import { secondsOf } from "../../src/spans/time.js";
import { areAll, succeeded } from "../../src/trace/changes/outcomes.js";
import type { RunTrace } from "../../src/trace/run-trace.js";
import { changesBetween, inWords } from "../changes.js";
import type { Slowdown } from "../data.js";
import { type Point, Series } from "../series.js";
import { attemptsOf, modelsOf, opsOf, type StepName } from "../steps.js";
import { type RunSummary, referenceTo, sliceOf, toMillisecond } from "../summary.js";
import { isSlower, riseIn } from "./rise.js";

const MOST_SAMPLED = 100;
const LEAST_OF_A_SLICE = 3;
/** The run that is found may be one off. */
const NEARBY = [
  [0, ""],
  [-1, ", one run earlier"],
  [1, ", one run later"],
] as const;

type Timed = StepName & { isModel?: true };

/** Steps and dbt models that got slower. */
export class Slowdowns {
  readonly #durations = new Series<Timed, number>();

  add(run: RunTrace, summary: RunSummary): void {
    // A range of partitions is any amount of work.
    if (new Set(run.partitions).size > 1) return;
    for (const [name, steps] of opsOf(run, summary.scope)) {
      if (!steps.every(succeeded) || !areAll(run, steps)) continue;
      const passes = steps.flatMap((step) => attemptsOf(run, step).slice(-1));
      this.#durations.add(name, summary, sum(passes.map(secondsOf)));
    }
    for (const [step, spans] of groupBy(modelsOf(run).filter(succeeded), ({ name }) => name)) {
      const seconds = median(spans.map(secondsOf));
      if (seconds > 0) this.#durations.add({ scope: summary.scope, step, isModel: true }, summary, seconds);
    }
  }

  finish(): Slowdown[] {
    return this.#durations.flatMap(slowdownOf);
  }
}

function slowdownOf({ step, isModel }: Timed, points: Point<number>[]): Slowdown[] {
  // Of runs that overlap, as a backfill's do, the long ones end last. That would look like a rise.
  points.sort(({ run: a }, { run: b }) => a.endedAt - a.seconds - (b.endedAt - b.seconds));
  const rise = riseIn(levelled(points));
  const since = rise && points[rise.at]?.run;
  if (!rise || !since) return [];
  const { from, at, to, isGradual } = rise;
  const level = (start: number, end: number): number => median(points.slice(start, end).map(({ value }) => value));
  const [before, after] = [level(from, at), level(at, to)];
  if (!isSlower(before, after)) return [];
  const every = Math.ceil(points.length / MOST_SAMPLED);
  return [
    {
      ...since.name,
      step,
      isModel,
      isGradual,
      sinceRunId: since.id,
      since: referenceTo(since),
      beforeSeconds: toMillisecond(before),
      afterSeconds: toMillisecond(after),
      runsBefore: at - from,
      runsAfter: points.length - at,
      changes: isGradual ? [] : changesAt(points, at, step),
      durations: points
        .filter((_, index) => (index - at) % every === 0)
        .map(({ run, value }) => [toMillisecond(run.endedAt), toMillisecond(value)]),
    },
  ];
}

/** Durations on one scale, where partitions such as regions recur and differ in size. */
function levelled(points: Point<number>[]): number[] {
  const usual = (some: Point<number>[]): number =>
    quantile(
      some.map(({ value }) => value),
      0.25,
    );
  const overall = usual(points);
  const slices = groupBy(points, ({ run }) => sliceOf(run.partition));
  const scales = new Map(
    slices.map(([slice, some]) => [slice, some.length < LEAST_OF_A_SLICE ? 1 : usual(some) / overall]),
  );
  return points.map(({ run, value }) => value / (scales.get(sliceOf(run.partition)) || 1));
}

function changesAt(points: Point<number>[], at: number, step: string): string[] {
  const inputsAt = (index: number): RunSummary["inputs"] => points[index]?.run.inputs ?? { parts: [], masked: [] };
  const told = NEARBY.map(([shift, when]) =>
    inWords(changesBetween(inputsAt(at + shift - 1), inputsAt(at + shift)), step).map((change) => change + when),
  );
  return told.find(({ length }) => length > 0) ?? [];
}
