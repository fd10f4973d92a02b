import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect, it, vi } from "vitest";
import { dbtFailuresIn, splitDbtMessage } from "../../src/run/dbt-errors.js";
import { criticalPath } from "../../src/trace/critical-path.js";
import { RunTrace } from "../../src/trace/run-trace.js";
import { madeRun, pythonError } from "../support/made-runs.js";
import { dagspan } from "../support/processes.js";
import { FIXTURES } from "../support/recordings.js";
import { eventsOf, ofType, runIn, sent, spansOf, stepOf, stored, streamOf } from "../support/runs.js";

const [NOTED, LOGGED] = ["bikes-companion", "bikes"];
const SCENARIOS = ["dbt-green", "dbt-model-error", "dbt-test-fails"];
const pathOf = (folder, name) => join(FIXTURES, "recordings", folder, "debug", `${name}.gz`);
const truthOf = (folder, name) =>
  JSON.parse(readFileSync(join(FIXTURES, "recordings", folder, "truth.json"), "utf8"))[name];
const seconds = ([whole, nanoseconds]) => whole + nanoseconds / 1e9;
const noteIn = (entry) =>
  entry.dagster_event?.event_specific_data?.metadata_entries?.find(({ label }) => label === "dagspan/dbt");
const noteOf = (file) => file.event_list.map(noteIn).find(Boolean).entry_data.data;

function runOf(folder, name, edit = (_file) => {}) {
  const file = JSON.parse(gunzipSync(readFileSync(pathOf(folder, name))).toString());
  edit(file);
  return runIn(streamOf(JSON.stringify(file)));
}

async function traceOf(folder, name, edit?) {
  const spans = await spansOf(await runOf(folder, name, edit));
  const nodes = ofType(spans, "asset");
  const nameOf = ({ context }) => spans.find((span) => span.spanContext().spanId === context.spanId).name;
  const node = (name) => nodes.find((span) => span.name === name);
  return { spans, nodes, node, parentsOf: (name) => node(name).links.map(nameOf).sort() };
}

function expectNodes({ nodes, node }, truth, fromLog = true) {
  const told = nodes.map(({ name, attributes }) => [name, attributes["dbt.resource_type"], attributes["dbt.status"]]);
  const isUntold = (one) => fromLog && one.status === "skipped" && one.resource_type !== "test";
  const typeOf = (one) => (isUntold(one) ? undefined : one.resource_type);
  expect(told.sort()).toEqual(truth.nodes.map((one) => [one.name, typeOf(one), one.status]).sort());
  for (const { name } of truth.nodes.filter(isUntold)) expect(node(name).attributes["dbt.unique_id"]).toBeUndefined();
  for (const { name, depends_on: parents } of truth.nodes) {
    for (const parent of truth.nodes.filter((one) => parents.includes(one.unique_id)))
      expect(seconds(node(name).startTime), name).toBeGreaterThanOrEqual(seconds(node(parent.name).endTime));
  }
  const failed = nodes.filter((span) => span.status.code === 2);
  expect(failed.map((span) => span.attributes["dbt.unique_id"])).toEqual(truth.failed_node ? [truth.failed_node] : []);
  for (const span of failed)
    expect(eventsOf(span, "exception")[0]["exception.message"].split("\n")[0]).toBe(truth.root_cause);
}

describe("with the companion", () => {
  it.each(SCENARIOS)("every node of %s has dbt's status, times and parents", async (scenario) => {
    const [trace, truth] = [await traceOf(NOTED, scenario), truthOf(NOTED, scenario)];
    expectNodes(trace, truth, false);
    for (const { name, unique_id: id, started, completed, depends_on: parents } of truth.nodes) {
      const span = trace.node(name);
      expect(span.attributes["dbt.unique_id"]).toBe(id);
      // A source `bikes.raw.trips` is built by the step `raw__trips`.
      expect(trace.parentsOf(name)).toEqual(parents.map((parent) => parent.split(".").slice(2).join("__")).sort());
      if (started === null) continue;
      expect([span.startTime, span.endTime].map(seconds)).toEqual(
        [started, completed].map((at) => expect.closeTo(at, 3)),
      );
      expect(span.attributes["dagster.times_estimated"]).toBeUndefined();
    }
  });

  it("the time before the first node is labelled, and the critical path goes down to the model", async () => {
    const { spans, nodes } = await traceOf(NOTED, "dbt-model-error");
    const [lead] = ofType(spans, "startup");
    expect(lead.startTime).toEqual(stepOf(spans, "bikes_dbt").startTime);
    expect(seconds(lead.endTime)).toBe(Math.min(...nodes.map((span) => seconds(span.startTime))));
    // The steps ran in one process, and the last model waited for one of two threads.
    expect([...criticalPath(RunTrace.of(spans))].map((span) => span.name).sort()).toEqual([
      "before the first node",
      "bikes_dbt",
      "int_station_capacity",
      "raw__stations",
      "raw__trips",
      "stg_trips",
      "unique_stg_stations_station_id",
      "unique_stg_trips_trip_id",
    ]);
  });

  const sqlOf = async () => {
    const plant = (file) => {
      noteOf(file).nodes.find(({ name }) => name === "stg_trips").sql =
        "select * from postgres_scan('postgresql://etl:PLANTEDdbt1@db/x') where rider = 'member'";
    };
    const { node } = await traceOf(NOTED, "dbt-green", plant);
    return eventsOf(node("stg_trips"), "db.query").map((query) => query["db.query.text"]);
  };

  it("a model's SQL keeps its values but no secret, and obeys the switches", async () => {
    expect(await sqlOf()).toEqual(["select * from postgres_scan('postgresql://etl:***@db/x') where rider = 'member'"]);
    vi.stubEnv("DAGSPAN_MASK_SQL_LITERALS", "true");
    expect(await sqlOf()).toEqual(["select * from postgres_scan(?) where rider = ?"]);
    vi.stubEnv("CONVALESCE_SQL_CAPTURE", "false");
    expect(await sqlOf()).toEqual([]);
  });

  it.each([NOTED, LOGGED])("no message of dbt's is left in %s when error text is off", async (folder) => {
    vi.stubEnv("DAGSPAN_SEND_ERROR_TEXT", "false");
    const { spans, node } = await traceOf(folder, "dbt-model-error");
    expect(JSON.stringify(spans)).not.toMatch(/Binder Error|"dbt.message":/);
    expect(node("int_trip_legs").attributes["error.type"]).toBe("DbtRuntimeError");
  });

  it.each(SCENARIOS)("Convalesce's payload of %s is the same without the note", async (scenario) => {
    const blank = (file) => Object.assign(noteOf(file), { nodes: undefined });
    const without = await runOf(NOTED, scenario, blank);
    expect(without.dagspan.dbt?.flatMap((step) => step.invocations) ?? []).toEqual([]);
    expect(await sent(await runOf(NOTED, scenario))).toEqual(await sent(without));
  });

  it("a note of a later format leaves the log to speak", async () => {
    const trace = await traceOf(NOTED, "dbt-model-error", (file) => Object.assign(noteOf(file), { format: 2 }));
    expectNodes(trace, truthOf(NOTED, "dbt-model-error"));
  });
});

describe("from the log alone", () => {
  it.each(SCENARIOS)("every node of %s has dbt's status, and starts after its parents", async (scenario) => {
    const trace = await traceOf(LOGGED, scenario);
    expectNodes(trace, truthOf(LOGGED, scenario));
    expect(trace.nodes.every((span) => span.attributes["dagster.times_estimated"])).toBe(true);
    expect(trace.parentsOf("int_station_capacity")).toEqual(["stg_stations"]);
    expect(trace.parentsOf("stg_trips")).toEqual(["raw__trips"]);
  });

  it.each(SCENARIOS)("that holds for %s when all events come at the end, as after row counts", async (scenario) => {
    const delay = (file) => {
      const own = file.event_list.filter((entry) => entry.step_key === "bikes_dbt");
      const late = own.slice(own.findIndex((entry) => entry.dagster_event?.event_type_value === "STEP_OUTPUT"));
      const end = late.at(-1).timestamp;
      for (const [index, entry] of late.entries()) entry.timestamp = end + index / 1000;
    };
    expectNodes(await traceOf(LOGGED, scenario, delay), truthOf(LOGGED, scenario));
  });

  it("dbt Cloud's execution_duration gives a node its length", async () => {
    const { node } = await traceOf(LOGGED, "dbt-model-error", (file) => {
      for (const { dagster_event: event } of stored(file, "ASSET_MATERIALIZATION"))
        for (const entry of event.event_specific_data.materialization.metadata_entries)
          if (entry.label === "Execution Duration") entry.label = "execution_duration";
    });
    expect(seconds(node("int_station_capacity").duration)).toBeCloseTo(1.092643, 5);
  });

  it("each failed node is read from the step's error", () => {
    const log = [
      "Errors parsed from dbt logs:",
      "2 of 9 ERROR creating sql table model mart.orders ....... [\x1b[31mERROR\x1b[0m in 12.50s]",
      "Database Error in model orders (models/orders.sql)\n  column x does not exist\n  LINE 3: x",
      "Compilation Error in snapshot prices (snapshots/prices.sql)\n  'y' is undefined",
      "Failure in test unique_id (models/schema.yml)",
      "  Got 2 results, configured to fail if != 0",
    ];
    const told = dbtFailuresIn(log.join("\n\n")).map(({ message, ...rest }) => ({
      ...rest,
      ...splitDbtMessage(message),
    }));
    expect(told).toMatchObject([
      {
        name: "orders",
        status: "error",
        seconds: 12.5,
        kind: "Database Error",
        text: "column x does not exist\nLINE 3: x",
      },
      { name: "prices", type: "snapshot", status: "error", text: "'y' is undefined" },
      { name: "unique_id", status: "fail", text: "Got 2 results, configured to fail if != 0" },
    ]);
  });

  it("the console draws each node once, and marks estimates", async () => {
    const { stdout } = await dagspan(["send", pathOf(LOGGED, "dbt-model-error"), "--to", "console"]);
    expect(stdout).toMatch(/✗ int_trip_legs .* ~160ms/);
    expect(stdout).toMatch(/- rider_summary +skipped/);
    expect(stdout).not.toContain("not materialized");
  });
});

it.each([
  [
    "the step's next attempt",
    [
      [0, 10],
      [10, 20],
    ],
    [],
  ],
  ["`dbt retry`", [[0, 20]], [["orders", "success", 11]]],
])("after %s, the cause is the model that failed last", async (_, tries, between) => {
  const start = 1_700_000_000;
  const invocation = ([name, status, at]) => ({
    format: 1,
    nodes: [
      {
        unique_id: `model.shop.${name}`,
        name,
        status,
        message: "no",
        started_at: start + at,
        completed_at: start + at + 1,
      },
    ],
  });
  const invocations = [["orders", "error", 2], ...between, ["revenue", "error", 15]].map(invocation);
  const error = pythonError("DagsterDbtCliRuntimeError", "dbt failed");
  const run = madeRun({
    at: start + 20,
    steps: [{ error, seconds: 20 }],
    dagspan: { dbt: [{ step_key: "load", invocations, checks: [] }] },
  });
  const attempts_list = tries.map(([from, to]) => ({ start_time: start + from, end_time: start + to }));
  Object.assign(run.step_stats[0], { attempts: tries.length, attempts_list });
  expect(RunTrace.of(await spansOf(run)).cause.subject).toBe("revenue");
});
