import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { BasicTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { ConvalesceExporter } from "../../exporters/convalesce/convalesce-exporter.js";
import { DagspanProcessor } from "../../processors/dagspan-processor.js";
import { MetadataAllowlistProcessor } from "../../processors/metadata/metadata-allowlist-processor.js";
import { traceRun } from "../../processors/trace-run.js";
import { stringifyJson } from "../../src/platform/json.js";
import { logTo } from "../../src/platform/log.js";
import { copySpan } from "../../src/spans/span.js";
import { startConvalesce } from "../support/convalesce-receiver.js";
import { watchCount } from "../support/counters.js";
import { dagspan } from "../support/processes.js";
import { recording } from "../support/recordings.js";
import { collector, editedRun, runIn, sent, spansOf, stored, streamOf } from "../support/runs.js";

const ASSETS = "1.13/assets-success";
const PATHS = "CONVALESCE_DAGSTER_SEND_LOCAL_PATHS";
const LOCAL_PATH = /"fspath":"\//;

const notesOf = (file) =>
  stored(file, "ENGINE_EVENT")
    .flatMap((entry) => entry.dagster_event.event_specific_data?.metadata_entries ?? [])
    .filter((entry) => entry.label === "convalesce/step")
    .map((entry) => entry.entry_data.data);
const inSensor = (switches) => (file) => Object.assign(file, { dagspan: { format: 1, switches } });
const inStep = (switches) => (file) => Object.assign(notesOf(file)[0], { switches });
const inProcess = (switches) => (file) => {
  const metadata_entries = [{ label: "dagspan/switches", entry_data: { data: { format: 1, switches } } }];
  const [entry] = structuredClone(stored(file, "ENGINE_EVENT"));
  Object.assign(entry.dagster_event.event_specific_data, { metadata_entries });
  file.event_list.unshift({ ...entry, step_key: null, dagster_event: { ...entry.dagster_event, step_key: null } });
};

describe.each([
  ["the sensor", inSensor],
  ["a process in which no step ended", inProcess],
  ["one step", inStep],
])("a switch that is set for %s", (_, set) => {
  it.each([
    ["CONVALESCE_SEND_SOURCE", ASSETS, /fee6907ceca2/],
    ["CONVALESCE_SQL_CAPTURE", ASSETS, /"db.query.text":/],
    ["CONVALESCE_SEND_ARGUMENTS", ASSETS, /min_total|log_level/],
    ["CONVALESCE_SEND_OUTPUT", "1.13/op-failure", /parsing 2 prices/],
    ["DAGSPAN_SEND_ERROR_TEXT", "1.13/op-failure", /could not convert/],
    ["CONVALESCE_SEND_SETTINGS", "1.13/settings-and-secrets", /process.environment_variable/],
    ["CONVALESCE_DAGSTER_SEND_METADATA", ASSETS, /"dagster\.metadata\.(?!row_count|dagster.|size_in)\w+":\d/],
    [PATHS, ASSETS, /"dagster.metadata.path":"\//],
  ])("is off whatever the pipeline's variables and processors are: %s", async (variable, id, content) => {
    const leaving = async (on) =>
      stringifyJson(await spansOf(await editedRun(id, set({ [variable]: on })), { processors: [], ...others }));
    // Source names the config's fields.
    const others = variable === "CONVALESCE_SEND_ARGUMENTS" ? { sendSource: false } : {};
    vi.stubEnv(variable, "true");
    expect(await leaving(true)).toMatch(content);
    expect(await leaving(false)).not.toMatch(content);
    vi.stubEnv(variable, "false");
    expect(await leaving(true)).not.toMatch(content);
  });

  it("lets local paths through, unless the processor is told not to, and stays out of the payload", async () => {
    const run = await editedRun(ASSETS, set({ [PATHS]: true, CONVALESCE_LATER: true }));
    expect(stringifyJson(await sent(run))).toMatch(LOCAL_PATH);
    expect(stringifyJson(await sent(run))).not.toMatch(/switches|LOCAL_PATHS|LATER/);
    const processors = [new MetadataAllowlistProcessor({ sendLocalPaths: false })];
    expect(stringifyJson(await sent(run, { processors }))).not.toMatch(LOCAL_PATH);
  });
});

it.each([true, false])("takes the choice that sends less where a step (%s) and the sensor differ", async (on) => {
  const run = await editedRun(ASSETS, (file) => {
    inStep({ [PATHS]: on, CONVALESCE_DRY_RUN: on })(file);
    inSensor({ [PATHS]: !on, CONVALESCE_DRY_RUN: !on })(file);
  });
  expect(run.dagspan.switches).toEqual({ [PATHS]: false, CONVALESCE_DRY_RUN: true });
});

it("passes the local paths that Convalesce's client sent, which it does only with the switch on", async () => {
  const body = JSON.parse(readFileSync(recording(ASSETS).bodies[0], "utf8"));
  const events = body.observations[0].payload.event_log.map((item) => item.event_log_entry.dagster_event);
  expect((await runIn(streamOf(JSON.stringify(body)))).dagspan).toBeUndefined();
  events.find((event) => event.event_type_value === "HANDLED_OUTPUT").event_specific_data.metadata = {
    path: { fspath: "/data/orders" },
  };
  const run = await runIn(streamOf(JSON.stringify(body)));
  expect(stringifyJson(await sent(run))).toMatch(LOCAL_PATH);
  vi.stubEnv(PATHS, "false");
  expect(stringifyJson(await sent(run))).not.toMatch(LOCAL_PATH);
});

describe("Convalesce", () => {
  let receiver = null;
  beforeEach(async () => {
    receiver = await startConvalesce();
    for (const [name, value] of Object.entries(receiver.env)) vi.stubEnv(name, value);
  });
  afterEach(() => receiver.close());

  async function record(run, processors) {
    const other = collector();
    const processor = new DagspanProcessor({ exporters: [new ConvalesceExporter(), other], processors });
    await processor.record(run);
    await processor.shutdown();
    return other.spans;
  }

  it("alone lacks a run that had it turned off, even if a processor keeps few attributes", async () => {
    const logged = [];
    logTo((_level, message) => logged.push(message));
    const skipped = watchCount({ outcome: "skipped", component: "convalesce", reason: "disabled" });
    const few = ({ attributes }) => Object.entries(attributes).filter(([key]) => key.startsWith("dagster."));
    const processors = [{ process: (span) => copySpan(span, { attributes: Object.fromEntries(few(span)) }) }];
    const run = await editedRun(ASSETS, inStep({ CONVALESCE_ENABLED: false }));
    expect(await record(run, processors)).not.toEqual([]);
    expect([receiver.requests, skipped()]).toEqual([[], 1]);
    expect(logged.join()).toMatch(new RegExp(`${run.dagster_run.run_id}.*CONVALESCE_ENABLED`));
    await record(await editedRun(ASSETS, inStep({ CONVALESCE_ENABLED: true })), processors);
    expect(receiver.requests).toHaveLength(1);
  });

  it("lacks it behind a stock processor too", async () => {
    const provider = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(new ConvalesceExporter())] });
    traceRun(await editedRun(ASSETS, inSensor({ CONVALESCE_ENABLED: false })), { tracer: provider.getTracer("t") });
    await provider.forceFlush();
    await provider.shutdown();
    expect(receiver.requests).toEqual([]);
  });

  it("lacks a dry run, whose request body is printed", async () => {
    const file = JSON.parse(gunzipSync(readFileSync(recording("1.13/op-failure").debug)).toString());
    const input = JSON.stringify(inSensor({ CONVALESCE_DRY_RUN: true })(file));
    const { stdout, stderr } = await dagspan(["send", "-", "--to", "convalesce"], { env: receiver.env, input });
    expect(receiver.requests).toEqual([]);
    expect(JSON.parse(stdout).observations[0].payload.dagster_run.run_id).toBe(file.pipeline_run.run_id);
    expect(stderr).toContain("CONVALESCE_DRY_RUN");
  });

  it.each([
    [{ CONVALESCE_ENABLED: " " }, 0],
    [{ CUSTOMER_CONVALESCE_ENABLED: "" }, 0],
    [{ CONVALESCE_ENABLED: "", CUSTOMER_CONVALESCE_ENABLED: "true" }, 0],
    [{ CONVALESCE_ENABLED: "true", CUSTOMER_CONVALESCE_ENABLED: "" }, 1],
  ])("reads %j as its own client does", async (env, requests) => {
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
    await record(await runIn(recording("1.13/op-failure").debug));
    expect(receiver.requests).toHaveLength(requests);
  });
});
