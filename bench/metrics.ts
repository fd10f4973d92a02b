import { randomUUID } from "node:crypto";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { MAX_SERIES } from "../exporters/metrics/families.js";
import { RunMetrics } from "../exporters/metrics/run-metrics.js";
import { createChain } from "../processors/default-chain.js";
import { plural } from "../src/platform/terminal.js";
import { checkRun, type RunRecord } from "../src/run/record.js";
import { startServer } from "../src/service/server.js";
import { RunTrace } from "../src/trace/run-trace.js";

const ASSETS = 10_000;
const RUNS = 100_000;
const JOBS = 100;
const PARTS = 10;
/** By then every series exists, and the memory of counted runs is full. */
const SETTLED_PARTS = 3;
const MAX_GROWTH = 1.05;

/** Series and memory as runs pass the default chain. Throws if a bound is passed, memory grows or a run is miscounted. */
export async function measure(): Promise<void> {
  console.log(`Metrics of ${plural(RUNS, "run")} over ${plural(ASSETS, "asset")}`);
  setFlagsFromString("--expose-gc");
  const collectGarbage: () => void = runInNewContext("gc");
  const chain = createChain();
  const metrics = new RunMetrics(chain.masker, { holdSeconds: 0 });
  const server = await startServer({ host: "127.0.0.1", port: 0, metrics });
  const heaps: number[] = [];
  try {
    for (let part = 0; part < PARTS; part++) {
      for (let index = 0; index < RUNS / PARTS; index++) {
        const run = RunTrace.of(chain.cleanRun(runOf((part * RUNS) / PARTS + index)));
        if (run) metrics.observe(run);
      }
      const { series, runs, megabytes, millis } = await scrape(server.url);
      collectGarbage();
      const { heapUsed, rss } = process.memoryUsage();
      heaps.push(heapUsed);
      const memory = `heap ${(heapUsed / 1e6).toFixed(1)} MB, resident ${(rss / 1e6).toFixed(0)} MB`;
      const scraped = `a scrape of ${megabytes.toFixed(1)} MB in ${millis.toFixed(0)} ms`;
      console.log(`  ${plural(runs, "run")}: ${series.toLocaleString("en")} series, ${scraped}, ${memory}`);
      if (runs !== ((part + 1) * RUNS) / PARTS) throw new Error("The runs were miscounted.");
    }
  } finally {
    await server.close();
  }
  const settled = heaps.slice(SETTLED_PARTS - 1);
  if (Math.max(...settled) > Math.min(...settled) * MAX_GROWTH) throw new Error("Memory is not flat.");
}

async function scrape(url: string) {
  const began = performance.now();
  const text = await (await fetch(`${url}/metrics`, { headers: { connection: "close" } })).text();
  const millis = performance.now() - began;
  const lines = text.split("\n").filter((line) => line.startsWith("dagster_"));
  const sizes = new Map<string, number>();
  let runs = 0;
  for (const line of lines.filter((one) => !one.includes("otel_metric_overflow"))) {
    const name = line.replace(/(_bucket|_sum|_count)?\{.*/, "");
    sizes.set(name, (sizes.get(name) ?? 0) + 1);
    if (name === "dagster_runs_total") runs += Number(line.split(" ").at(-1));
  }
  if (Math.max(...sizes.values()) > MAX_SERIES) throw new Error("A metric has passed its bound.");
  return { series: lines.length, runs, megabytes: text.length / 1e6, millis };
}

/** Each builds one asset in a step of its own name, and checks it twice. */
function runOf(index: number): RunRecord {
  const [key, now] = [`table_${index % ASSETS}`, Date.now() / 1000];
  const asset = { asset_key: { parts: ["warehouse", key] } };
  const logged = (type: string, data: Record<string, unknown>) => ({
    event_log_entry: {
      timestamp: now,
      step_key: key,
      dagster_event: { event_type_value: type, step_key: key, event_specific_data: data },
    },
  });
  return checkRun({
    dagster_run: {
      run_id: randomUUID(),
      job_name: `job_${index % JOBS}`,
      status: "SUCCESS",
      tags: { "dagster/code_location": "shop" },
    },
    run_stats: { enqueued_time: now - 70, start_time: now - 60, end_time: now },
    step_stats: [{ step_key: key, status: "SUCCESS", start_time: now - 50, end_time: now }],
    event_log: [
      logged("ASSET_MATERIALIZATION", { materialization: { ...asset, metadata: { row_count: { value: index } } } }),
      ...["fresh", "unique"].map((name) =>
        logged("ASSET_CHECK_EVALUATION", { ...asset, check_name: name, passed: true }),
      ),
    ],
  });
}
