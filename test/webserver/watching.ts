import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { Health } from "../../receivers/webserver/health/health.js";
import { Ledger } from "../../receivers/webserver/ledger.js";
import { Watcher } from "../../receivers/webserver/watcher.js";
import { DagsterWebserver } from "../../src/dagster/webserver.js";
import { createMasker } from "../../src/masking/settings.js";
import { CONDITION_KINDS } from "../../src/pipeline/conditions.js";
import { logTo } from "../../src/platform/log.js";
import { DagsterStandIn } from "../support/dagster-stand-in.js";
import { rawExporter, rawPipelineTo } from "../support/raw-pipeline.js";

export const HOUR = 3600;
export const DAY = 24 * HOUR;
export const ago = (seconds) => Date.now() / 1000 - seconds;

export const eventually = (check) => vi.waitFor(check, { timeout: 90_000, interval: 20 });
export const idsOf = (runs) => runs.map((run) => run.runId ?? run.dagster_run.run_id);
export const sortedIds = (runs) => idsOf(runs).sort();

export async function standIn(prefix) {
  const dagster = await new DagsterStandIn(prefix).listen();
  onTestFinished(() => dagster.close());
  return dagster;
}

/** Starts a watcher in this process. `before(run, watch)` runs ahead of each record, and may refuse it by throwing. `clean` stands for the chain. */
export async function startWatcher({ url }, { before, clean, to = ["traces", "alerts"], ...options } = {}) {
  const webserver = new DagsterWebserver(url);
  const ledger = await Ledger.open(webserver.url);
  const stop = new AbortController();
  const watch = { runs: [], alerts: [], notices: [], logs: [], abort: () => stop.abort() };
  logTo((level, message) => level !== "debug" && watch.logs.push(`${level}: ${message}`));
  const take = async (run) => {
    await before?.(run, watch);
    watch.runs.push(run);
  };
  const alert = (run) => (run.dagspan?.silent_seconds === undefined ? watch.alerts : watch.notices).push(run);
  const takers = to.map((name) => (name === "alerts" ? alert : take));
  const exporters = takers.map((one, index) => rawExporter(one, to[index] === "alerts"));
  const watcher = new Watcher({
    webserver,
    ledger,
    pollSeconds: 0.02,
    silentSeconds: HOUR,
    signal: stop.signal,
    pipeline: rawPipelineTo("watch", exporters, clean),
    destinations: new Map(to.map((name, index) => [name, exporters[index]])),
    ...options,
  });
  watch.status = () => watcher.status();
  watch.ended = watcher.run().finally(() => Promise.all([ledger.close(), webserver.close()]));
  watch.stop = () => {
    stop.abort();
    return watch.ended;
  };
  onTestFinished(() => watch.stop().catch(() => {}));
  return watch;
}

/** Watches until caught up. */
export async function watchOnce(dagster, options) {
  const watch = await startWatcher(dagster, { once: true, ...options });
  await watch.ended;
  return watch;
}

/** Waits until a running watcher has surely polled again. A poll lists runs up to four times. */
export async function nextPolls(dagster) {
  const before = dagster.queries.Runs ?? 0;
  await vi.waitUntil(() => dagster.queries.Runs >= before + 12, { timeout: 90_000, interval: 20 });
}

/** The spans that `--to json` printed. */
export function spansIn(stdout) {
  const value = (wrapped) => Object.values(wrapped)[0];
  const lines = stdout.split("\n").slice(0, -1);
  return lines
    .flatMap((line) => JSON.parse(line).resourceSpans)
    .flatMap(({ scopeSpans }) => scopeSpans.flatMap(({ spans }) => spans))
    .map((span) => ({ ...span, attributes: Object.fromEntries(span.attributes.map((a) => [a.key, value(a.value)])) }));
}

export const runSpansIn = (stdout) => spansIn(stdout).filter((span) => span.attributes["dagster.span.type"] === "run");
export const runIdsIn = (stdout) => runSpansIn(stdout).map((span) => span.attributes["dagster.run.id"]);

/** A Health in this process, and the surveys that it reports of the kinds in `wants`. `gauges()` gives a line a series. */
export function healthOf({ url }, { wants = CONDITION_KINDS, metrics = true, ...options } = {}) {
  const webserver = new DagsterWebserver(url);
  const stop = new AbortController();
  const look = { surveys: {}, seeds: [], logs: [], webserver, signal: stop.signal };
  logTo((level, message) => level !== "debug" && look.logs.push(`${level}: ${message}`));
  const reportConditions = async (kind, survey) => {
    look.surveys[kind] = [...(look.surveys[kind] ?? []), survey];
  };
  const health = new Health({
    webserver,
    pipeline: { wantsConditions: (kind) => wants.includes(kind), reportConditions },
    masker: createMasker(),
    ledger: { path: join(process.env.DAGSPAN_STATE_DIR, "ledger.jsonl") },
    pollSeconds: 0.005,
    daemonSeconds: 300,
    queuedSeconds: 1800,
    slowSeconds: 600,
    seed: metrics ? (success) => look.seeds.push(success) : undefined,
    isDown: () => false,
    ...options,
  });
  let running;
  onTestFinished(async () => {
    stop.abort();
    await running;
    await webserver.close();
  });
  const linesOf = ({ name, read }) =>
    read().map(({ labels, value }) => [name, ...Object.values(labels), value].join(" "));
  return Object.assign(look, {
    gauges: () => health.gauges.flatMap(linesOf),
    start() {
      running = health.run(stop.signal);
      return look;
    },
    /** Looks twice, and gives the survey of each kind. */
    async once() {
      look.surveys = {};
      await health.once(stop.signal);
      return Object.fromEntries(Object.entries(look.surveys).map(([kind, surveys]) => [kind, surveys.at(-1)]));
    },
  });
}
