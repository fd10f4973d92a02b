import { join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { readRuns } from "../../receivers/files/read-runs.js";
import { ReportCollector } from "../../report/collector.js";
import { Details } from "../../report/details.js";
import { findingsJson } from "../../report/json.js";
import { FIXTURES } from "../support/recordings.js";
import { all } from "../support/runs.js";
import { hourly, reportOf, START } from "./histories.js";

describe("the bakery's recorded history", () => {
  let records;
  let data;
  beforeAll(async () => {
    records = await all(readRuns("examples/history/runs"));
    data = reportOf(records);
  });

  it("gives what its README says happens, and nothing else", () => {
    expect(data).toMatchObject({
      runs: 70,
      failures: [
        { job: "invoices", count: 5, isOngoing: true },
        { job: "receipts", count: 2, openPartitions: 2 },
        { job: "flour_prices", step: "store_prices", count: 3, isOngoing: false },
      ],
      flaky: [{ step: "fetch_prices", runs: 20, passedOnRetry: 5 }],
      slower: [{ step: "delivery_routes", changes: [expect.stringContaining("config.precision")] }],
      rows: [{ asset: "orders", isOngoing: false }],
      checks: [{ asset: "orders", count: 2, evaluations: 20, isOngoing: false }],
    });
    expect(data.ranked.slice(0, 3).map(({ kind }) => kind)).toEqual(["failures", "slower", "flaky"]);
    const [backfill] = data.jobs.find(({ job }) => job === "receipts").backfills;
    expect(backfill.partitions.filter(({ status }) => status === "SUCCESS")).toHaveLength(8);
    expect(data.withheld).toContainEqual({ what: "tags", why: expect.stringContaining("internal tag"), count: 70 });
  });

  it("is the same in another order, and with runs given twice", () => {
    expect(reportOf([...records.toReversed(), ...records.slice(0, 9)])).toEqual(data);
  });
});

it("times dbt's models, and gives a failed one's error and SQL", async () => {
  const { time, details, failures } = reportOf(await all(readRuns(join(FIXTURES, "recordings/bikes-companion/debug"))));
  expect(time.models.map(({ name }) => name)).toContain("int_trip_legs");
  expect(time.models.filter(({ name }) => name.startsWith("not_null"))).toEqual([]);
  const { last } = failures.find(({ cause }) => cause.includes("Binder Error"));
  expect(details.find(({ id }) => id === last.id).rows.find(({ name }) => name === "int_trip_legs")).toMatchObject({
    depth: 2,
    status: "FAILURE",
    error: expect.stringContaining("duration_seconds"),
    statements: [{ text: expect.stringContaining("duration_seconds") }],
  });
});

it("adds up time by job and asset, and shares a step's among its assets", () => {
  const run = (seconds) => ({ steps: [{ seconds, assets: ["orders", "stock"] }] });
  const { time } = reportOf(hourly([run(30), run(50), run(10)]));
  expect(time).toMatchObject({ workSeconds: 90, jobs: [{ name: "nightly", count: 3, seconds: 300 }] });
  expect(time.assets[0]).toMatchObject({ seconds: 45, longestSeconds: 25, run: { id: "run-1" } });
  expect(time.criticalPath).toMatchObject([{ name: "load", seconds: 90 }]);
});

it("adds up a statement's time however many others come between", () => {
  const runs = hourly([{}, {}, {}]);
  const statements = (...timed) => ({
    statements: timed.map(([statement, duration_seconds]) => ({ statement, duration_seconds })),
  });
  runs[0].steps[0].sql = statements(["select often", 2]);
  runs[1].steps[0].sql = statements(...Array.from({ length: 20_001 }, (_, at) => [`select c${at}`, 3]));
  runs[2].steps[0].sql = statements(["select often", 1.5]);
  const { time } = reportOf(runs);
  expect(time.statements[0]).toMatchObject({ name: "select often", count: 2, seconds: 3.5, run: { id: "run-0" } });
  expect(time.statements.filter(({ name }) => name.startsWith("select "))).toHaveLength(50);
});

it("counts a run that ended twice by its last ending", () => {
  const endings = hourly(
    [{ status: "STARTED" }, { steps: [{ error: "lost" }] }, {}].map((run) => ({ ...run, id: "a" })),
  );
  for (const order of [endings, endings.toReversed()]) {
    expect(reportOf(order)).toMatchObject({
      runs: 1,
      ranked: [],
      time: { workSeconds: 1 },
      details: [{ rows: [{ status: "SUCCESS" }, {}] }],
    });
  }
});

it("masks a secret before it cuts the text", () => {
  const steps = [280, 3980].map((at) => ({ error: `${"x ".repeat(at / 2 - 15)}postgres://app:PLANTED-9fKq27xWb4@db` }));
  const text = JSON.stringify(reportOf(hourly(steps.map((step) => ({ steps: [step] })))));
  expect(text).toContain("postgres://app:***");
  expect(text).not.toContain("PLA");
});

it("keeps detail for 200 runs: the evidence, and the newest of each job", () => {
  const runs = Array.from({ length: 260 }, (_, at) => ({ steps: [{ seconds: at < 20 ? 10 : 20 }] }));
  const ids = reportOf(hourly([{ job: "rare" }, ...runs])).details.map(({ id }) => id);
  expect(ids).toHaveLength(200);
  expect(ids.slice(0, 3)).toEqual(["run-21", "run-260", "run-0"]);
});

it("keeps the failed step of a run that is too wide to show", () => {
  const steps = Array.from({ length: 230 }, (_, at) => ({ key: `s${at}`, seconds: 9, source: `${at} `.repeat(300) }));
  const [detail] = reportOf(hourly([{ steps: [...steps, { error: "bad", source: "raise" }] }])).details;
  expect([detail.rows.length, detail.omitted]).toEqual([200, 32]);
  expect(detail.rows.at(-1)).toMatchObject({ name: "load", error: "ValueError: bad", source: "raise" });
  expect(JSON.stringify(detail).length).toBeLessThan(100_000);
});

it("lets go of the oldest details when it holds too many bytes", () => {
  const details = new Details(1000);
  const [rare, busy] = [{ job: "rare" }, { job: "busy" }];
  for (let at = 0; at < 100; at++) {
    details.add({ id: `${at}`, name: at ? busy : rare, endedAt: START + at }, { id: `${at}`, rows: [], omitted: 0 });
  }
  const ids = details.finish([]).map(({ id }) => id);
  expect(ids.slice(0, 3)).toEqual(["99", "0", "98"]);
  expect(ids.length).toBeLessThan(50);
});

it("gives JSON without the lists of runs, also for no runs", () => {
  const json = JSON.parse(findingsJson(new ReportCollector().finish(["interrupted"])));
  expect(json).toMatchObject({ runs: 0, gaps: ["interrupted"], failures: [], flaky: [], slower: [] });
  expect(json).not.toHaveProperty("details");
});
