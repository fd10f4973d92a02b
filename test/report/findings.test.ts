import { describe, expect, it } from "vitest";
import { pythonError } from "../support/made-runs.js";
import { hourly, noises, reportOf } from "./histories.js";

const fails = (error = "the feed is empty", more = {}) => ({ steps: [{ error }], ...more });
/** `F` is a run that fails, and `.` one that passes. */
const pattern = (text, more = () => ({})) =>
  [...text].map((sign, at) => ({ ...(sign === "F" && fails()), ...more(at, sign) }));
const report = (runs) => reportOf(hourly(runs));
const retryOf = (at) => ({ parent: { dagster_run: { run_id: `run-${at}` } } });
const day = (at) => `2025-03-${String(at + 1).padStart(2, "0")}`;

describe("failures", () => {
  it("groups those that differ only by numbers, within a job", () => {
    const { failures } = report([
      fails("row 17 is bad"),
      fails("no such table"),
      fails("row 17 is bad", { job: "weekly" }),
      { job: "weekly" },
      fails("row 950 is bad"),
    ]);
    expect(failures).toMatchObject([
      { job: "nightly", cause: "ValueError: row 950 is bad", count: 2, isOngoing: true },
      { job: "weekly", count: 1, isOngoing: false },
      { job: "nightly", cause: "ValueError: no such table", count: 1, isOngoing: false },
    ]);
    expect(failures[0]).toMatchObject({ step: "load", first: { id: "run-0" }, last: { id: "run-4" } });
  });

  it("tells apart the root causes under one wrapper", () => {
    const wrapped = (type) => fails(pythonError("RuntimeError", "load failed", pythonError(type, "orders")));
    expect(report([wrapped("KeyError"), wrapped("OSError")]).failures.map(({ cause }) => cause)).toEqual([
      "RuntimeError: load failed (caused by OSError: orders)",
      "RuntimeError: load failed (caused by KeyError: orders)",
    ]);
  });

  it("does not count cancelled and unfinished runs, nor take them for a cure", () => {
    const { failures, runs } = report([fails(), fails("x", { status: "CANCELED" }), fails("y", { status: "STARTED" })]);
    expect([runs, failures]).toMatchObject([3, [{ count: 1, isOngoing: true }]]);
  });

  it("takes a later day for a cure, and counts the day that is still missing", () => {
    const { failures } = report(pattern(".F..", (at) => ({ partition: day(at) })));
    expect(failures).toMatchObject([{ isOngoing: false, openPartitions: 1 }]);
  });

  it("does not take another region for a cure", () => {
    const { failures } = report(pattern("F.F.", (_, sign) => ({ partition: sign === "F" ? "eu" : "us" })));
    expect(failures).toMatchObject([{ count: 2, isOngoing: true }]);
  });

  it("ends when the step has left the job", () => {
    expect(report([fails(), { steps: [{ key: "other" }] }]).failures).toMatchObject([{ isOngoing: false }]);
  });

  it("follows an asset outside any job from one selection to the next", () => {
    const building = (...steps) => ({ job: "__ASSET_JOB", steps });
    const [orders, stock] = ["orders", "stock"].map((key) => ({ key, assets: [key] }));
    const broken = [building({ ...orders, error: "x" }, stock), building({ ...orders, error: "x" }), building(stock)];
    expect(report(broken).failures).toMatchObject([{ job: "orders", count: 2, isOngoing: true }]);
    expect(report([...broken, building(orders, stock)]).failures).toMatchObject([{ isOngoing: false }]);
  });
});

describe("flaky steps", () => {
  it.each([
    ["now and then", pattern("..F...F.FF."), { passedUnchanged: 3, passedOnRetry: 0, runs: 11 }],
    ["and passes on the run's retries", [{}, fails(), fails("x", retryOf(1)), retryOf(1)], { passedOnRetry: 1 }],
    ["with one password", pattern("F.", () => ({ config: { password: "PLANTED-x7" } })), { passedUnchanged: 1 }],
    [
      "while it writes other rows",
      pattern("F.", (at, sign) => ({
        steps: [{ error: sign === "F" && "bad", sql: [`insert into t values (${at})`] }],
      })),
      { passedUnchanged: 1 },
    ],
    ["in one partition", pattern("F..", (at) => ({ partition: day(at % 2) })), { passedUnchanged: 1 }],
  ])("finds one that fails %s", (_, runs, counts) => {
    expect(report(runs).flaky).toMatchObject([{ job: "nightly", step: "load", ...counts }]);
  });

  const stepWith = (field) => (_, sign) => ({ steps: [{ error: sign === "F" && "bad", ...field(sign) }] });
  it.each([
    ["broke for a stretch", pattern("...FFFF...")],
    ["broke for a stretch, and whose last run was repeated", [...pattern("..FFF"), retryOf(4)]],
    ["broke for a backfill, which was repeated", pattern("FFFF....", (at) => ({ partition: day(at % 4) }))],
    ["always fails", pattern("FFFF")],
    ["fails for some partitions", pattern(".F.F.", (at) => ({ partition: day(at) }))],
    ["fails for some config", pattern(".F.F.", (_, sign) => ({ config: { mode: sign } }))],
    ["was mended by a new password", pattern("F.", (_, sign) => ({ config: { password: `PLANTED-${sign}-x7` } }))],
    ...Object.entries({
      "password in its source": (sign) => ({ source: `connect(password="PLANTED-${sign}-x7")` }),
      "password in its SQL": (sign) => ({ sql: [`ATTACH 'postgres://etl:PLANTED-${sign}-x7@db/shop'`] }),
      source: (sign) => ({ source: `return "${sign}"` }),
      SQL: (sign) => ({ sql: [`select "${sign}"`] }),
      "mapping key": (sign) => ({ key: `load[${sign === "F" ? "a" : "b"}]` }),
    }).map(([what, field]) => [`had another ${what}`, pattern(".F.F.", stepWith(field))]),
  ])("does not name one that %s", (_, runs) => expect(report(runs).flaky).toEqual([]));
});

describe("row counts", () => {
  const counting = (rows) => ({
    steps: [{ assets: ["orders"], metadata: { "dagster/row_count": { value: Math.round(rows) } } }],
  });
  const changesIn = (counts) => report(counts.map(counting)).rows;
  const twenty = (count) => Array.from({ length: 20 }, (_, at) => count(at));

  it.each([
    ["a drop to nothing", twenty((at) => (at < 19 ? 1000 + at : 0)), { rows: 0, usualRows: 1016, isOngoing: true }],
    ["a jump that stays", twenty((at) => (at < 9 ? 500 : 1000)), { run: { id: "run-9" }, isOngoing: true }],
    ["a dip", twenty((at) => (at > 8 && at < 14 ? 50 : 900)), { run: { id: "run-9" }, isOngoing: false }],
    ["a growing table that halves", twenty((at) => (at < 19 ? 1000 + 50 * at : 900)), { rows: 900 }],
  ])("finds %s", (_, counts, change) => expect(changesIn(counts)).toMatchObject([{ asset: "orders", ...change }]));

  const noise = noises(1).logNormal(0.5);
  it.each([
    ["steady growth", twenty((at) => 100 * (at + 1))],
    ["growth by doubling", twenty((at) => 100 * 2 ** at)],
    ["noise", twenty(() => 1000 * noise())],
    ["quiet weekends", twenty((at) => (at % 7 > 4 ? 100 : 1000))],
    ["a handful of rows", twenty((at) => (at < 19 ? 1 : 4))],
    ["a short noisy series", [1000, 1150, 950, 1100, 1000, 550]],
    ["few runs", [1000, 1000, 10]],
  ])("finds nothing in %s", (_, counts) => expect(changesIn(counts)).toEqual([]));

  it("compares a partition with those like it", () => {
    const regions = twenty((at) => ({ ...counting(at < 19 ? 1000 : 50), partition: at < 19 ? "us" : "lu" }));
    const backfilled = twenty((at) => (at + 3) % 20).map((at) => ({
      ...counting(100 * 1.2 ** at),
      partition: day(at),
    }));
    expect([report(regions).rows, report(backfilled).rows]).toEqual([[], []]);
  });
});

it("ranks what still fails above what is over, however often that failed", () => {
  const { ranked } = report([...pattern("FFFFFFFF."), fails("the disk is full", { job: "weekly" })]);
  expect(ranked.map(({ headline }) => headline)).toEqual([
    "weekly still fails at load, once so far, on 2026-01-01 UTC: ValueError: the disk is full",
    "nightly failed at load 8 times, last on 2026-01-01 UTC: ValueError: the feed is empty",
  ]);
});
