import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, it, onTestFinished, vi } from "vitest";
import { CountedRuns, REMEMBERED_RUNS } from "../../exporters/metrics/counted-runs.js";
import { Counter, Histogram } from "../../exporters/metrics/families.js";
import { RunMetrics } from "../../exporters/metrics/run-metrics.js";
import { createChain } from "../../processors/default-chain.js";
import { Pipeline } from "../../src/pipeline/pipeline.js";
import { parseJson } from "../../src/platform/json.js";
import { failed, madeRun, passed } from "../support/made-runs.js";
import { FIXTURES, recording } from "../support/recordings.js";
import { newPost, post, serve } from "../support/relay.js";
import { collector, runIn, stored } from "../support/runs.js";

function open({ holdSeconds = 0, exporters = [collector()] } = {}) {
  const chain = createChain();
  const metrics = new RunMetrics(chain.masker, { holdSeconds });
  const pipeline = new Pipeline(chain, { exporters }, "files", metrics.observe);
  const scrape = () =>
    metrics.families.flatMap((family) => family.samples().map((sample) => ({ metricName: family.name, ...sample })));
  const series = (name, labels = {}) =>
    scrape()
      .filter(({ metricName }) => metricName === `dagster_${name}`)
      .filter((sample) => Object.entries(labels).every(([key, value]) => sample.labels[key] === value));
  const sum = (name, labels) => series(name, labels).reduce((total, { value }) => total + value, 0);
  return { metrics, pipeline, scrape, series, sum, offer: (run, how) => pipeline.submit(run, how).accepted };
}

const marked = (run, dagspan) => ({ ...run, dagspan });

it.each([
  "1.13/canceled-in-queue",
  "1.13/canceled-mid-step",
  "1.13/dynamic-nested",
  "1.13/refs-and-skip",
  "1.13/settings-and-secrets",
  "1.13/step-killed",
  "1.7/retry-then-success",
])("counts what Dagster's database says of %s, and no secret", async (id) => {
  const { debug, truth } = recording(id);
  const { offer, sum, scrape } = open();
  await offer(await runIn(debug));
  expect([sum("runs_total"), sum("runs_total", { job_name: truth.job_name, status: truth.status })]).toEqual([1, 1]);
  if (truth.start) expect(sum("run_duration_seconds_sum")).toBeCloseTo(truth.end - truth.start, 3);
  expect(sum("job_last_success_timestamp_seconds")).toBeCloseTo(truth.status === "SUCCESS" ? truth.end : 0, 3);
  const steps = (status) => truth.steps.filter((step) => step.status === status).length;
  for (const status of ["SUCCESS", "SKIPPED"]) expect(sum("steps_total", { status })).toBe(steps(status));
  const broken = truth.status === "CANCELED" ? "CANCELED" : "FAILURE";
  expect(sum("steps_total", { status: broken })).toBe(steps("FAILURE") + steps("IN_PROGRESS"));
  expect(JSON.stringify(scrape())).not.toMatch(new RegExp(`PLANTED|${truth.run_id}`));
});

it.each(["bikes", "bikes-companion"])("counts each materialization and check of %s once, dbt's too", async (name) => {
  const folder = join(FIXTURES, "recordings", name, "debug");
  const files = readdirSync(folder).filter((file) => file.startsWith("dbt-"));
  const { offer, sum } = open();
  for (const file of files) await offer(await runIn(join(folder, file)));
  const logs = files.map((file) => parseJson(gunzipSync(readFileSync(join(folder, file))).toString()));
  const logged = (type) => logs.flatMap((log) => stored(log, type)).map((e) => e.dagster_event.event_specific_data);
  const checks = logged("ASSET_CHECK_EVALUATION");
  expect(new Set(checks.map((check) => check.success))).toEqual(new Set([true, false]));
  expect(sum("asset_materializations_total")).toBe(logged("ASSET_MATERIALIZATION").length);
  for (const { asset_key: key, check_name, success: passed } of checks) {
    const alike = checks.filter((check) => check.check_name === check_name && check.success === passed);
    const labels = { asset_key: key.path.join("/"), check_name, passed: String(passed) };
    expect(sum("asset_checks_total", labels)).toBe(alike.length);
  }
});

it("gives the steps of one dynamic op one series", async () => {
  const { offer, series } = open();
  await offer(madeRun({ steps: [{ key: "g.load[a]" }, { key: "g.load[b]", seconds: 20 }] }));
  const op = { code_location: "shop", job_name: "nightly", op_name: "g.load" };
  expect(series("steps_total")).toMatchObject([{ labels: { ...op, status: "SUCCESS" }, value: 2 }]);
  const buckets = series("step_duration_seconds_bucket").map(({ labels, value }) => [labels.le, value]);
  expect(Object.fromEntries(buckets)).toMatchObject({ 1: 1, 15: 1, 60: 2, "+Inf": 2 });
});

it("counts a run once: live, silent, in outline, for one destination, and after another has failed", async () => {
  const [healthy, sick] = [collector(), collector()];
  vi.spyOn(sick, "export").mockImplementationOnce((_, done) => done({ code: 1, error: new Error("down") }));
  const { offer, sum } = open({ exporters: [healthy, sick] });
  const steps = [{ key: "a", assets: ["orders"] }, { error: "empty" }];
  const run = madeRun({ steps });
  const going = madeRun({ id: run.dagster_run.run_id, status: "STARTED", steps });
  const totals = () => ["runs_total", "steps_total", "asset_materializations_total"].map((name) => sum(name));

  await offer(marked(going, { final_steps: ["a"] }), { to: [healthy] });
  await offer(marked(going, { silent_seconds: 3600 }));
  expect(totals()).toEqual([0, 0, 0]);
  await offer(
    { dagster_run: run.dagster_run, run_stats: run.run_stats, dagspan: { partial: true } },
    { to: [healthy] },
  );
  expect(totals()).toEqual([1, 0, 0]);
  await expect(offer(run, { to: [sick] })).rejects.toThrow("down");
  await offer(run, { to: [sick] });
  await offer(madeRun({ id: run.dagster_run.run_id, steps, status: "CANCELED" }));
  expect([...totals(), sum("run_duration_seconds_count")]).toEqual([1, 2, 1, 1]);
});

it("leaves the pace to the destinations, and delivers a run that it fails on", async () => {
  const slow = collector();
  const answers = [];
  slow.export = (_, done) => answers.push(done);
  const { pipeline } = open({ exporters: [slow] });
  vi.spyOn(Counter.prototype, "increment").mockImplementationOnce(() => JSON.parse("{"));
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const ready = vi.fn();
  const submission = pipeline.submit(passed());
  submission.ready().then(ready);
  await vi.advanceTimersByTimeAsync(60_000);
  expect(ready).not.toHaveBeenCalled();
  answers[0]({ code: 0 });
  await expect(submission.accepted).resolves.toBeUndefined();
});

it("sets only the gauges from history, and never backwards", async () => {
  const { offer, sum, scrape, metrics } = open();
  const at = (end, rows) =>
    madeRun({ at: end, steps: [{ assets: ["shop/orders"], metadata: { "dagster/row_count": { value: rows } } }] });
  const gauges = () =>
    ["job_last_success_timestamp_seconds", "asset_last_materialized_timestamp_seconds", "asset_rows"].map((name) =>
      sum(name),
    );
  for (const run of [at(2000, 20), at(1000, 99)]) await offer(marked(run, { historical: true }));
  metrics.seedLastSuccess({ job: "nightly", location: "shop", endedAt: 1500 });
  expect(gauges()).toEqual([2000, 2000, 20]);
  expect(scrape().filter(({ value }) => value !== 0)).toHaveLength(3);
  await offer(at(3000, 5));
  expect(gauges()).toEqual([3000, 3000, 5]);
});

it("shows a new series at zero to every scraper, whoever came first and however late", async () => {
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => vi.useRealTimers());
  const { offer, series } = open({ holdSeconds: 75 });
  const after = (seconds) => {
    vi.advanceTimersByTime(seconds * 1000);
    const all = [series("runs_total", { status: "FAILURE" }), series("run_duration_seconds_count")];
    return all.flat().map(({ value }) => value);
  };
  await offer(failed());
  // A person, and then two scrapers that each come once a minute.
  for (const seconds of [600, 1, 58]) expect(after(seconds)).toEqual([0, 0]);
  expect(after(17)).toEqual([1, 1]);
  await offer(failed());
  expect(after(0)).toEqual([2, 2]);
});

it("shows at once the first failure of a job that it knows", async () => {
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => vi.useRealTimers());
  const { metrics, offer, series, sum } = open({ holdSeconds: 75 });
  metrics.seedLastSuccess({ job: "nightly", location: "shop", endedAt: 1000 });
  expect(series("runs_total", { status: "FAILURE" })).toMatchObject([{ value: 0 }]);
  vi.advanceTimersByTime(75_000);
  await offer(failed());
  expect(sum("runs_total", { status: "FAILURE" })).toBe(1);
});

it("has only the labels that the processors leave, and masks a seed as it does a run", async () => {
  const location = "postgres://ada:PLANTED-password@db/shop";
  const { metrics, offer, series, scrape } = open();
  metrics.seedLastSuccess({ job: "nightly", location, endedAt: 1000 });
  await offer(madeRun({ location, steps: [{ assets: ["password=PLANTED-too"] }] }));
  expect(series("job_last_success_timestamp_seconds")).toHaveLength(1);
  expect(series("asset_materializations_total")).toHaveLength(1);
  expect(JSON.stringify(scrape())).not.toContain("PLANTED");
});

it.each([
  ["counter", Counter, (family, labels) => family.increment(labels), 10_000, 1],
  ["histogram", Histogram, (family, labels) => family.observe(labels, 1), 909, 11],
])("bounds a %s, with one overflow series of which it tells once", (_, Kind, add, fitting, width) => {
  const onOverflow = vi.fn();
  const family = new Kind("things", "", { holdMs: 0, onOverflow });
  for (let index = 0; index < fitting + 5; index++) add(family, { name: `thing_${index}` });
  add(family, { name: "thing_0" });
  const samples = family.samples();
  expect(samples).toHaveLength((fitting + 1) * width);
  expect([samples[0].value, samples.at(-1).value]).toEqual([2, 5]);
  expect(samples.at(-1).labels).toEqual({ otel_metric_overflow: "true" });
  expect(onOverflow.mock.calls).toEqual([["things", 10_000]]);
});

it("does not take a forgotten run for a new one, nor trust a clock that is ahead", () => {
  const runs = new CountedRuns();
  const now = Date.now() / 1000;
  runs.of("first", now - 60).run = true;
  runs.of("ahead", now + 1e6);
  for (let index = 0; index < REMEMBERED_RUNS; index++) runs.of(`run ${index}`, now + 3600);
  expect(runs.of("first", now - 60)).toBeUndefined();
  expect(runs.of("new", now + 3600)).toMatchObject({ run: false });
});

it("is served by the relay, beside its own series", async () => {
  const relay = await serve({ args: ["--to", "json"], env: { DAGSPAN_METRICS_HOLD_SECONDS: "0" } });
  const { body } = newPost();
  for (let offers = 0; offers < 2; offers++) expect((await post(`${relay.url}/v1/runs`, body)).status).toBe(200);
  const job = recording("1.13/op-failure").truth.job_name;
  expect(await relay.metric(`dagster_runs_total{code_location="shop",job_name="${job}",status="FAILURE"}`)).toBe(1);
  expect(await relay.metric('dagspan_skipped_total{component="relay",reason="repeat"}')).toBe(1);
});
