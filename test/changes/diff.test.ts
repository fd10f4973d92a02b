import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { differenceOf } from "../../src/trace/changes/difference.js";
import { RunTrace } from "../../src/trace/run-trace.js";
import { madeRun } from "../support/made-runs.js";
import { dagspan, scratch } from "../support/processes.js";
import { RECORDINGS, recording } from "../support/recordings.js";
import { runIn, spansOf } from "../support/runs.js";

const DAY = 86_400;
const MAY_1 = Date.parse("2026-05-01T03:00:00Z") / 1000;

const viewOf = async (run) => RunTrace.of(await spansOf(run));
const changesOf = async (a, b) => differenceOf(await viewOf(madeRun(a)), await viewOf(madeRun(b))).changes;
const stepChanges = (a, b) => changesOf({ steps: [a] }, { steps: [b] });

describe("source", () => {
  it("gives a text diff, once for all the steps that share the function", async () => {
    const steps = (source) => ["north", "south"].map((key) => ({ key, source }));
    const changes = await changesOf(
      { steps: steps("def f():\n    return 1\n") },
      { steps: steps("def f():\n    return 2\n") },
    );
    expect(changes).toEqual([
      {
        kind: "source",
        subjects: ["north", "south"],
        change: "changed",
        diff: ["@@ -1,2 +1,2 @@", " def f():", "-    return 1", "+    return 2"],
      },
    ]);
  });

  it("finds the text on the first step that has its hash", async () => {
    const [a, b] = ["one", "two"].map((source) => madeRun({ steps: [{ key: `only_${source}`, source }, { source }] }));
    for (const run of [a, b]) run.steps[1].source.text = undefined;
    const { changes } = differenceOf(await viewOf(a), await viewOf(b));
    expect(changes[0]).toMatchObject({ subjects: ["load"], diff: ["@@ -1,1 +1,1 @@", "-one", "+two"] });
  });

  it("goes by the code that ran, and shows no text from definitions that were reloaded since", async () => {
    const [a, b] = [1, 2].map(() => madeRun({ steps: [{ source: "reloaded" }] }));
    a.steps[0].ran = { sha256: "0".repeat(64) };
    expect(differenceOf(await viewOf(a), await viewOf(b)).changes).toEqual([
      { kind: "source", subjects: ["load"], change: "changed" },
    ]);
  });

  it("tells of a changed file only when no changed function explains it", async () => {
    const run = (file, source) => ({
      steps: [
        { key: "a", source: "same", file },
        { key: "b", source, file },
      ],
    });
    expect(await changesOf(run("v1", "b"), run("v2", "b"))).toMatchObject([{ kind: "file", subjects: ["a", "b"] }]);
    expect(await changesOf(run("v1", "b"), run("v2", "edited"))).toMatchObject([{ kind: "source", subjects: ["b"] }]);
  });
});

describe("SQL", () => {
  it("shows the statement that changed, and passes over one that moved with the run", async () => {
    const [change] = await changesOf(
      { at: MAY_1, steps: [{ sql: ["DELETE FROM t WHERE day = '2026-05-01'", "SELECT a FROM t"] }] },
      { at: MAY_1 + DAY, steps: [{ sql: ["DELETE FROM t WHERE day = '2026-05-02'", "SELECT b FROM t"] }] },
    );
    expect(change.diff.filter((line) => /^[+-]/.test(line))).toEqual(["-SELECT a FROM t", "+SELECT b FROM t"]);
  });

  it("does not take the statements that a failed step never reached for a change", async () => {
    const [good, bad] = [{ sql: ["SELECT 1", "SELECT 2", "COMMIT"] }, { sql: ["SELECT 1", "ROLLBACK"], error: "x" }];
    expect(await stepChanges(good, bad)).toMatchObject([{ kind: "step", before: "success", after: "failure" }]);
    expect(await stepChanges(bad, good)).toMatchObject([{ kind: "step" }]);
  });
});

describe("config", () => {
  it("is compared by path, and a step's resolved value is not told a second time", async () => {
    const run = (config, defaults) => ({
      config: { ops: { load: { config } } },
      steps: [{ config: { ...config, ...defaults } }],
    });
    const changes = await changesOf(run({ limit: 5, old: [1] }, { mode: "a" }), run({ limit: 9 }, { mode: "b" }));
    expect(changes.map(({ name, change, before, after }) => [name, change, before, after])).toEqual([
      ["ops.load.config.limit", "changed", 5, 9],
      ["ops.load.config.old", "removed", [1], undefined],
      ["ops.load.config.mode", "changed", "a", "b"],
    ]);
  });

  it("tells a changed constant date from a date that moves with the run", async () => {
    const a = { at: MAY_1, config: { day: "2026-05-01", fixed: "2026-04-30", since: "2020-01-01" } };
    const b = { at: MAY_1 + 30 * DAY, config: { day: "2026-05-31", fixed: "2026-04-30", since: "2021-01-01" } };
    expect((await changesOf(a, b)).map(({ name }) => name)).toEqual(["since"]);
  });
});

describe("settings", () => {
  const withKey = (key, settings) => {
    vi.stubEnv("CONVALESCE_FINGERPRINT_KEY", key);
    return viewOf(madeRun({ steps: [{ settings }] }));
  };

  it("shows a plain value, and of a secret only that it changed", async () => {
    const a = await withKey("key-one-8f3a", { REGION: "eu", DB_PASSWORD: "PLANTEDold1x", API_TOKEN: "PLANTEDsame2y" });
    const b = await withKey("key-one-8f3a", { REGION: "us", DB_PASSWORD: "PLANTEDnew3z", API_TOKEN: "PLANTEDsame2y" });
    expect(differenceOf(a, b).changes).toEqual([
      { kind: "setting", subjects: [], name: "REGION", change: "changed", before: "eu", after: "us" },
      { kind: "setting", subjects: [], name: "DB_PASSWORD", change: "changed" },
    ]);
  });

  it.each(["key-two-77c1", ""])("claims nothing of fingerprints under another key (%j)", async (key) => {
    const settings = { DB_PASSWORD: "PLANTEDsame2y" };
    const { changes } = differenceOf(await withKey("key-one-8f3a", settings), await withKey(key, settings));
    expect(changes).toEqual([{ kind: "setting", subjects: [], name: "DB_PASSWORD", change: "unknown" }]);
  });

  it("does not call a setting removed when it was only withheld", async () => {
    const a = await withKey("", { DATABASE: "postgres://db/shop" });
    const b = await withKey("", { DATABASE: "postgres://u:PLANTEDpg1@db/shop" });
    expect(differenceOf(a, b).changes).toMatchObject([{ name: "DATABASE", change: "changed", after: "***" }]);
  });
});

it("compares the commit, columns, row counts and durations", async () => {
  const run = (sha, columns, rows, seconds) => {
    const schema = { columns: Object.entries(columns).map(([name, type]) => ({ name, type })) };
    const metadata = { "dagster/column_schema": { schema }, "dagster/row_count": { value: rows } };
    return { cloud: { DAGSTER_CLOUD_GIT_SHA: sha }, steps: [{ assets: ["raw/orders"], metadata, seconds }] };
  };
  const changes = await changesOf(run("abc", { id: "INT", note: "TEXT" }, 900, 4), run("def", { id: "TEXT" }, 0, 60));
  expect(changes.map(({ kind, name, before, after }) => [kind, name, before, after])).toEqual([
    ["commit", undefined, "abc", "def"],
    ["column", "id", "INT", "TEXT"],
    ["column", "note", "TEXT", undefined],
    ["rows", undefined, 900, 0],
    ["duration", undefined, 4, 60],
  ]);
});

it("leaves out what differs in every run", async () => {
  const daily = (day) => {
    const [id, at, partition] = [crypto.randomUUID(), MAY_1 + day * DAY, `2025-01-0${day}`];
    const sql = [
      `CREATE TABLE tmp_${id.replaceAll("-", "_")} AS SELECT * FROM t WHERE d = '${partition}' AND ts < ${at}`,
    ];
    const settings = { HOSTNAME: `run-${day}`, DAGSTER_RUN_JOB_NAME: `j${day}`, LOG_NAME: `run ${id}` };
    const config = { out: `s3://lake/${partition}/${id}`, until: new Date(at * 1000).toISOString(), epoch: at };
    return { id, at, partition, config, tags: { tick: `${day}` }, steps: [{ sql, settings, seconds: 20 + day }] };
  };
  expect(await changesOf(daily(1), daily(2))).toEqual([]);
});

it("finds no change between a run's debug file and what the reference client sent of it", async () => {
  for (const { id, debug, bodies } of RECORDINGS) {
    const { changes } = differenceOf(await viewOf(await runIn(debug)), await viewOf(await runIn(bodies)));
    // That client deletes these three config keys.
    const others = changes.filter(({ name }) => !/\.(filters|log|stream)$/.test(name));
    expect(others, id).toEqual([]);
  }
});

describe("dagspan diff", () => {
  const fileOf = (...runs) => {
    const path = join(scratch(), "run.json");
    const observations = runs.map((payload) => ({
      tool: "dagster",
      event: "run_status",
      observation_id: crypto.randomUUID(),
      payload,
    }));
    writeFileSync(path, JSON.stringify({ observations }));
    return path;
  };
  const versionOf = (id, number, error) =>
    madeRun({
      id,
      at: MAY_1,
      config: { password: `PLANTEDcfg${number}Yp5`, limit: number },
      steps: [
        {
          error,
          source: `def load():\n    password = "PLANTEDsrc${number}Lm8"\n    return ${number}  # \x1b[2J\n`,
          settings: { WAREHOUSE_PASSWORD: `PLANTEDenv${number}Mh4` },
        },
      ],
    });
  const env = { CONVALESCE_FINGERPRINT_KEY: "key-one-8f3a" };

  it("prints what changed, without secrets or control characters", async () => {
    const files = [fileOf(versionOf("one", 1)), fileOf(versionOf("two", 2, "no"))];
    const [text, json] = await Promise.all(
      [[], ["--json"]].map((flags) => dagspan(["diff", ...files, ...flags], { env })),
    );
    expect(text).toMatchObject({ code: 0, stderr: "" });
    expect(text.stdout).toBe(`A  nightly  SUCCESS  2026-05-01 03:00:00 UTC  run one
B  nightly  FAILURE  2026-05-01 03:00:00 UTC  run two

source of load: changed; a masked value changed too
  @@ -1,3 +1,3 @@
   def load():
       password = "***"
  -    return 1  # \\u001b[2J
  +    return 2  # \\u001b[2J
config limit: 1 → 2
config password: a masked value changed
setting WAREHOUSE_PASSWORD: changed
step load: success → failure

Not compared, since one run or both noted none: SQL.
`);
    expect(JSON.parse(json.stdout)).toMatchObject({
      after: { runId: "two", status: "FAILURE" },
      changes: [
        { kind: "source" },
        { kind: "config", before: 1, after: 2 },
        { name: "password", masked: true },
        { kind: "setting" },
        { kind: "step" },
      ],
      notCompared: ["sql"],
    });
    expect(json.stdout).not.toContain("PLANTED");
  });

  it("names a run outside any job after its assets", async () => {
    const file = fileOf(madeRun({ job: "__ASSET_JOB", steps: [{ assets: ["orders", "stock"] }] }));
    expect((await dagspan(["diff", file, file])).stdout).toMatch(/^A {2}orders, stock {2}SUCCESS/);
  });

  it("reads a real run from standard input, and says when nothing differs", async () => {
    const { debug } = recording("1.13/settings-and-secrets");
    const { code, stdout } = await dagspan(["diff", debug, "-"], { input: readFileSync(debug) });
    expect([code, stdout]).toEqual([0, expect.stringContaining("No differences.")]);
  });

  it("names a file that it cannot read, and refuses one with several runs", async () => {
    const one = fileOf(madeRun());
    const [missing, several] = await Promise.all([
      dagspan(["diff", one, "absent.gz"]),
      dagspan(["diff", fileOf(madeRun(), madeRun()), one]),
    ]);
    expect(missing).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("absent.gz") });
    expect(several).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("first argument holds more than one run"),
    });
  });
});
