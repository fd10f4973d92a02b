import { expect, it, vi } from "vitest";
import { MetadataAllowlistProcessor } from "../../processors/metadata/metadata-allowlist-processor.js";
import { stringifyJson } from "../../src/platform/json.js";
import { recording } from "../support/recordings.js";
import { runIn, sent } from "../support/runs.js";

const RUN = { dagster_run: { run_id: "r", job_name: "j", status: "SUCCESS" } };

async function filtered(metadata, ...options) {
  const dagster_event = { event_type_value: "HANDLED_OUTPUT", event_specific_data: { metadata } };
  const processors = (options.length > 0 ? options : [{}]).map((each) => new MetadataAllowlistProcessor(each));
  const { payload } = await sent(
    { ...RUN, event_log: [{ event_log_entry: { timestamp: 1, dagster_event } }] },
    { processors },
  );
  return payload.event_log[0].event_log_entry.dagster_event.event_specific_data.metadata;
}

it("passes named entries and measures, and counts the rest", async () => {
  const kept = {
    table_name: { text: "t" },
    Query: { md_str: "SELECT 1" },
    rows: { value: 2 },
    ok: true,
    big: { value: 2n ** 60n },
  };
  const withheld = {
    card: { text: "4111111111111111" },
    top: { data: 5 },
    ratio: { value: "NaN" },
    ["n".repeat(129)]: 1,
    count: { value: 7 },
  };
  expect(await filtered({ ...kept, ...withheld })).toEqual({ ...kept, redacted: true, count: 5 });
});

it("passes the first 50 measures of an event", async () => {
  const metadata = await filtered(Object.fromEntries(Array.from({ length: 53 }, (_, index) => [`n${index}`, index])));
  expect([metadata.n49, metadata.n50, metadata.count]).toEqual([49, undefined, 3]);
});

it("adds up counts over passes", async () => {
  const metadata = { a: { text: "x" }, b: 1, redacted: true, count: 4 };
  expect(await filtered(metadata, {}, {}, { sendNumbers: false })).toEqual({ redacted: true, count: 6 });
});

it.each([
  ["s3://lake/a", true],
  ["/var/lib/a", false],
  ["FILE:///var/lib/a", false],
  ["C://data/a", false],
])("passes the path %s: %s, or any when local paths are on", async (fspath, passes) => {
  expect("path" in (await filtered({ path: { fspath } }))).toBe(passes);
  vi.stubEnv("CONVALESCE_DAGSTER_SEND_LOCAL_PATHS", " Yes ");
  expect(await filtered({ path: { fspath } })).toEqual({ path: { fspath } });
});

it("keeps only a column's name, type, description and constraints", async () => {
  const column = { name: "id", type: "INT", description: null, constraints: { nullable: true } };
  const schema = { columns: [{ ...column, tags: { example: "a@example.com" } }], constraints: { other: ["x"] } };
  expect(await filtered({ "dagster/column_schema": { schema } })).toEqual({
    "dagster/column_schema": { schema: { columns: [column] } },
  });
  expect(await filtered({ "dagster/column_schema": { md_str: "|a@example.com|" } })).toEqual({
    redacted: true,
    count: 1,
  });
});

it("takes names to allow and to deny, and the metadata switch", async () => {
  vi.stubEnv("CONVALESCE_DAGSTER_SEND_METADATA", "off");
  const metadata = { "team/owner": { text: "x" }, row_count: 1, uri: "s3://a", rows: 2 };
  expect(await filtered(metadata, { allow: ["team/*"], deny: ["uri"] })).toEqual({
    "team/owner": { text: "x" },
    row_count: 1,
    redacted: true,
    count: 2,
  });
});

it("passes only the named entries of definitions, whether or not the run builds the asset", async () => {
  const definition = { "dagster/table_name": "t", owner: "canary", retention_days: 7 };
  const run = await runIn(recording("1.13/assets-success").debug);
  const { payload, excluded } = await sent({
    ...run,
    asset_metadata: { revenue: definition, elsewhere: definition, bare: { owner: "canary" } },
  });
  expect(payload.asset_metadata).toEqual({
    revenue: { "dagster/table_name": "t" },
    elsewhere: { "dagster/table_name": "t" },
  });
  expect(excluded.map((item) => item.path)).toEqual(
    expect.arrayContaining(["asset_metadata.revenue", "asset_metadata.elsewhere"]),
  );
});

it("reaches expectation results", async () => {
  const expectation_results = [{ success: true, label: "rows", metadata: { sample: { md_str: "canary" } } }];
  const result = await sent({ ...RUN, step_stats: [{ step_key: "s", expectation_results }] });
  expect(stringifyJson(result)).not.toContain("canary");
  expect(result.excluded).toEqual([
    { path: "step_stats[0].expectation_results[0].metadata", reason: "sample redacted" },
  ]);
});

it("withholds a number whose name says that it is a person's, unless it is allowed", async () => {
  const kept = { card_count: 3, num_phone_numbers: 12345678, rows_missing_ssn: 2, ssn_valid: true, mobile: 120394 };
  const withheld = { card_number: 4111111111111111, SSN: 219099999, customerPhone: 2025550182, "Date of birth": 1985 };
  expect(await filtered({ ...kept, ...withheld })).toEqual({ ...kept, redacted: true, count: 4 });
  expect(await filtered({ ssn: 1 }, { allow: ["ssn"] })).toEqual({ ssn: 1 });
});

it.each(["metadata", "extra_metadata", "reconstruction_metadata", "metadata_by_output_name"])(
  "finds a snapshot's only entry under %s",
  async (key) => {
    const entry = { sample: { md_str: "canary" } };
    const data = { [key]: key.endsWith("name") ? { orders: entry } : entry };
    const { payload } = await sent({ ...RUN, execution_plan_snapshot: { repository_load_data: data } });
    expect(payload.execution_plan_snapshot.repository_load_data).toHaveProperty(key);
    expect(stringifyJson(payload)).not.toContain("canary");
  },
);

it("passes only the named entries and the lineage of what a job's or a plan's snapshot defines", async () => {
  const kept = {
    "dagster/table_name": { text: "t" },
    "convalesce.inputs": { data: ["a"] },
    "convalesce.outputs": { text: "b" },
  };
  const snapshots = (metadata) => ({
    job_snapshot: { metadata, node_defs_snapshot: { op_def_snaps: [{ output_def_snaps: [{ metadata }] }] } },
    execution_plan_snapshot: {
      repository_load_data: { dbt: [{ extra_metadata: metadata, metadata_by_output_name: { orders: metadata } }] },
    },
  });
  const { payload, excluded } = await sent({
    ...RUN,
    ...snapshots({ ...kept, sample: { md_str: "canary" }, days: 7 }),
  });
  expect(payload).toMatchObject(snapshots(kept));
  expect(stringifyJson(payload)).not.toMatch(/canary|days/);
  expect(excluded).toContainEqual({ path: "job_snapshot.metadata", reason: "sample redacted" });
});
