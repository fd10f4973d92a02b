import { describe, expect, it } from "vitest";
import { riseIn } from "../../report/findings/rise.js";
import { hourly, noises, reportOf, START } from "./histories.js";

const SEEDS = [1, 2, 3];
/** Such as `levels([10, 5], [20, 6])`: 10 seconds five times, then 20 six times. */
const levels = (...stretches) => stretches.flatMap(([seconds, runs]) => Array(runs).fill(seconds));
const noisy = (values, noise = noises(1).even(0.1)) => values.map((value) => value * noise());
const slowerIn = (runs) => reportOf(hourly(runs)).slower;
const taking = (seconds, more) => ({ steps: [{ seconds, ...more }] });

describe("the method", () => {
  it.each([
    ["even", 0.05],
    ["even", 0.2],
    ["logNormal", 0.1],
    ["logNormal", 0.15],
  ])("finds a doubling within one run, in %s noise of %d", (kind, amount) => {
    const missed = SEEDS.flatMap((seed) => {
      const noise = noises(seed)[kind](amount);
      return [0.2, 30, 7200].flatMap((seconds) =>
        [
          [10, 10],
          [14, 6],
          [8, 52],
          [290, 10],
          [200, 200],
        ].filter(([before, after]) => {
          const rise = riseIn(noisy(levels([seconds, before], [2 * seconds, after]), noise));
          return !(Math.abs(rise?.at - before) <= 1);
        }),
      );
    });
    expect(missed).toEqual([]);
  });

  it.each([
    ["even", 0.5],
    ["logNormal", 0.3],
    ["logNormal", 1],
    ["spiky", 0.2],
    ["pareto", 1.5],
  ])("gives at most one finding for 100 steady steps, in %s noise of %d", (kind, amount) => {
    for (const seed of SEEDS) {
      const noise = noises(seed)[kind](amount);
      for (const runs of [20, 50, 200]) {
        const found = Array.from({ length: 100 }, () => riseIn(noisy(levels([60, runs]), noise))).filter(Boolean);
        expect(found.length, `seed ${seed}, ${runs} runs`).toBeLessThanOrEqual(1);
      }
    }
  });

  it.each([
    ["a constant", levels([10, 40])],
    ["one outlier", noisy(levels([10, 39], [900, 1]))],
    ["four slow runs", noisy(levels([10, 100], [30, 4]))],
    ["few runs", noisy(levels([10, 4], [30, 4]))],
    ["a change that went back", noisy(levels([10, 20], [30, 40], [10, 3]))],
    ["the end of a fast stretch", noisy(levels([30, 30], [10, 3], [30, 30]))],
    ["a step that got faster", noisy(levels([30, 20], [10, 20]))],
    ["a small ratio", levels([100, 50], [130, 50])],
    ["a few milliseconds", noisy(levels([0.005, 50], [0.03, 50]))],
  ])("finds nothing in %s", (_, seconds) => expect(riseIn(seconds)).toBeUndefined());

  it.each([
    ["an outlier", levels([10, 3], [500, 1], [10, 6], [20, 10]), 10],
    ["a speed-up", levels([50, 100], [10, 40], [20, 20]), 140],
    ["a slow stretch", levels([10, 30], [40, 15], [10, 30], [20, 30]), 75],
    ["a small change", levels([10, 100], [12, 100], [24, 7]), 200],
  ])("finds a doubling that follows %s", (_, seconds, at) => {
    expect(riseIn(noisy(seconds))).toMatchObject({ at, isGradual: false });
  });

  it("calls a rise gradual that no one run accounts for", () => {
    expect(riseIn(noisy(Array.from({ length: 200 }, (_, at) => 10 * 1.007 ** at)))).toMatchObject({ isGradual: true });
  });
});

it("names the run, the two levels and what changed, and only the step that doubled", () => {
  const noise = noises(7).even(0.02);
  const runs = levels([false, 12], [true, 8]).map((isLate) => ({
    steps: [
      { key: "fetch", seconds: 5 * noise() },
      {
        seconds: (isLate ? 40 : 20) * noise(),
        config: { batch: isLate ? 5 : 500, password: isLate ? "PLANTED-b7Hq2x" : "PLANTED-a9Kd4z" },
        sql: [`select * from orders${isLate ? " order by 1" : ""}`],
      },
    ],
  }));
  expect(slowerIn(runs)).toMatchObject([
    {
      job: "nightly",
      step: "load",
      sinceRunId: "run-12",
      beforeSeconds: expect.closeTo(20, 0),
      afterSeconds: expect.closeTo(40, -0.3),
      changes: [
        "SQL of load",
        "config ops.load.config.batch: 500 → 5",
        "config ops.load.config.password (a masked value changed)",
      ],
    },
  ]);
});

it("leaves out failed steps, failed attempts and the waits between them", () => {
  const slow = levels([taking(10), 10], [taking(80), 10]);
  expect(slowerIn(slow)).toHaveLength(1);
  expect(slowerIn(levels([taking(10), 10], [taking(80, { error: "timed out" }), 10]))).toEqual([]);

  const records = hourly(slow);
  for (const [stats] of records.slice(10).map((record) => record.step_stats)) {
    const { start_time, end_time } = stats;
    const attempts_list = [
      { start_time, end_time: start_time + 40 },
      { start_time: end_time - 10, end_time },
    ];
    Object.assign(stats, { attempts: 2, attempts_list });
  }
  expect(reportOf(records)).toMatchObject({ slower: [], flaky: [{ step: "load", passedOnRetry: 10 }] });
});

it("does not take runs that began together, and so ended in the order of their length, for a rise", () => {
  const seconds = noisy(levels([60, 30]), noises(3).logNormal(0.6));
  const records = hourly(seconds.map((length, at) => ({ ...taking(length), at: START + at / 10 + length })));
  for (const { run_stats, step_stats } of records) run_stats.start_time = step_stats[0].start_time;
  expect(reportOf(records).slower).toEqual([]);
});

it("allows for partitions that differ in size", () => {
  const [small, large] = [
    (by) => ({ ...taking(by), partition: "lu" }),
    (by) => ({ ...taking(9 * by), partition: "us" }),
  ];
  expect(slowerIn(levels([small(1), 10], [large(1), 10]))).toEqual([]);
  const inTurn = levels([1, 10], [2, 10]).map((by, at) => (at % 2 ? small(by) : large(by)));
  expect(slowerIn(inTurn)).toMatchObject([{ sinceRunId: "run-10" }]);
});
