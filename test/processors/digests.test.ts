import { createHash } from "node:crypto";
import { expect, it, vi } from "vitest";
import { compare } from "../../src/trace/changes/compare.js";
import { summarise } from "../../src/trace/changes/summary.js";
import { RunTrace } from "../../src/trace/run-trace.js";
import { madeRun } from "../support/made-runs.js";
import { eventsOf, spansOf, stepOf } from "../support/runs.js";

const sha256 = (text) => createHash("sha256").update(text).digest("hex");
const load = (password, table = "orders") => `def load():\n    connect(password="${password}").read("${table}")\n`;
const REPORT = "def report():\n    pass\n";

/** `load` twice, the second time by its hash alone, and another function of the same file. */
function runOf(source, file = source + REPORT) {
  const run = madeRun({
    steps: ["a", "b"].map((key) => ({ key, source, file })).concat({ key: "c", source: REPORT, file }),
  });
  for (const step of run.steps) step.ran = { sha256: step.source.sha256, file_sha256: step.source.file_sha256 };
  delete run.steps[1].source.text;
  return run;
}

const sourcesOf = async (run) => {
  const spans = await spansOf(run);
  return ["a", "b", "c"].map((key) => eventsOf(stepOf(spans, key), "code.source")[0]);
};
const summaryOf = async (run) => summarise(RunTrace.of(await spansOf(run))).filter(({ kind }) => kind === "source");

it("sends nothing of a function, or of its file, that depends on its password", async () => {
  expect(await sourcesOf(runOf(load("otter")))).toEqual(await sourcesOf(runOf(load("barge"))));
});

it("does the same for an old note, whose text was masked and whose hashes were not", async () => {
  const run = runOf(load("otter"));
  run.steps[0].source.text = load("***");
  const hashes = (sources) => sources.map((source) => Object.entries(source).filter(([key]) => key.endsWith("sha256")));
  expect(hashes(await sourcesOf(run))).toEqual(hashes(await sourcesOf(runOf(load("barge")))));
});

it("says that other code ran, and not which", async () => {
  const [a, b] = [runOf(load("otter")), runOf(load("otter"))];
  a.steps[0].ran = { sha256: sha256(load("older")), file_sha256: sha256(load("older") + REPORT) };
  b.steps[0].ran = { sha256: sha256(load("oldest")), file_sha256: sha256(load("oldest") + REPORT) };
  const [source] = await sourcesOf(a);
  expect(source).toEqual((await sourcesOf(b))[0]);
  expect(source["dagster.source.ran_sha256"]).not.toBe(source["dagster.source.sha256"]);
});

it.each([REPORT, load("***")])("keeps the hashes of %j, which are of what is sent", async (text) => {
  expect((await sourcesOf(runOf(text)))[1]).toMatchObject({
    "dagster.source.sha256": sha256(text),
    "dagster.source.ran_file_sha256": sha256(text + REPORT),
  });
});

it("tells a changed function from an unchanged one, whichever kind of note each run has", async () => {
  const before = await summaryOf(runOf(load("otter")));
  expect(compare(before, await summaryOf(runOf(load("***"))))).toEqual([]);
  expect(compare(before, await summaryOf(runOf(load("otter", "refunds"))))).toMatchObject([
    { kind: "source", subjects: ["a", "b"] },
  ]);
});

it("sees no change against a summary that was stored with the hashes of unmasked text", async () => {
  const stored = (subject, text) => ({
    kind: "source",
    subject,
    entries: [
      ["function", sha256(text)],
      ["file", sha256("file")],
    ],
  });
  const now = await summaryOf(runOf(load("***")));
  expect(compare([stored("a", load("otter")), stored("c", REPORT)], now)).toEqual([]);
  expect(compare([stored("c", "def report(): ...")], now)).toMatchObject([{ kind: "source", subjects: ["c"] }]);
});

/** As Convalesce's client notes a step in Dagster's log: hashes, and no text. */
function hashesOnly(source, statement = "CREATE USER etl PASSWORD 'otter'") {
  const run = runOf(source);
  for (const step of run.steps) delete step.source;
  run.steps[0].sql = { statements: [{ statement }] };
  return run;
}

it.each(["", "a-fingerprint-key"])(
  "keeps back the hashes of a step whose SQL has a secret, with the key %j",
  async (key) => {
    vi.stubEnv("CONVALESCE_FINGERPRINT_KEY", key);
    const sent = JSON.stringify(await sourcesOf(hashesOnly(load("otter"))));
    expect([load("otter"), load("otter") + REPORT, REPORT].map((text) => sent.includes(sha256(text)))).toEqual([
      false,
      false,
      true,
    ]);
  },
);

it.each([
  ["its SQL", (run) => (run.steps[0].sql = { statements: [{ statement: "CREATE USER etl PASSWORD 'otter'" }] })],
  ["a config default", (run) => (run.job_snapshot = { field: { default_value_as_json_str: '{"password": "otter"}' } })],
])("keeps back the file's hash when a secret from outside the function shows in %s", async (_, plant) => {
  const [source, file] = ["def load():\n    connect(PASSWORD)\n", 'PASSWORD = "otter"\n'];
  const run = runOf(source, file);
  plant(run);
  const sent = JSON.stringify(await sourcesOf(run));
  expect([source, file].map((text) => sent.includes(sha256(text)))).toEqual([true, false]);
});

it("compares fingerprinted hashes only under one key", async () => {
  const [plain, masked] = [await summaryOf(hashesOnly(load("otter"), "SELECT 1")), await summaryOf(runOf(load("***")))];
  vi.stubEnv("CONVALESCE_FINGERPRINT_KEY", "a-fingerprint-key");
  const before = await summaryOf(hashesOnly(load("otter")));
  expect(compare(before, await summaryOf(hashesOnly(load("otter", "refunds"))))).toMatchObject([
    { kind: "source", subjects: ["a", "b"] },
  ]);
  vi.stubEnv("CONVALESCE_FINGERPRINT_KEY", "another-key");
  for (const other of [plain, masked, await summaryOf(hashesOnly(load("otter")))])
    expect(compare(before, other)).toEqual([]);
  expect(compare(plain, masked)).toEqual([]);
});

it("sends no digest of a snapshot that depends on a default password, yet one that shows another change", async () => {
  const snapshotsOf = async (defaults) => {
    const text = JSON.stringify(defaults);
    const digest = createHash("sha1").update(text).digest("hex");
    const run = madeRun();
    Object.assign(run.dagster_run, { job_snapshot_id: digest, execution_plan_snapshot_id: digest });
    run.execution_plan_snapshot.job_snapshot_id = digest;
    run.job_snapshot = { field: { type_key: `Shape.${digest}`, default_value_as_json_str: text } };
    const sent = JSON.stringify((await spansOf(run)).map(({ attributes }) => attributes));
    return sent.match(/(?<![\da-f])[\da-f]{40}(?![\da-f])/g);
  };
  const ids = await snapshotsOf({ password: "otter", port: 1 });
  expect(await snapshotsOf({ password: "barge", port: 1 })).toEqual(ids);
  expect(await snapshotsOf({ password: "otter", port: 2 })).not.toEqual(ids);
});
