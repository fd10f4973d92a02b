// What must hold on every Dagster version. `npm test` runs it on 1.13, and CI on 1.7 as well.

import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { RunList } from "../../../receivers/webserver/run-list.js";
import { RunReader } from "../../../receivers/webserver/run-reader.js";
import { readRunRetries } from "../../../src/dagster/run-retries.js";
import { DagsterWebserver } from "../../../src/dagster/webserver.js";
import { parseJson } from "../../../src/platform/json.js";
import { isFinished } from "../../../src/run/record.js";
import { spanIdOf, traceIdOf } from "../../../src/spans/ids.js";
import { startConvalesce } from "../../support/convalesce-receiver.js";
import { dagsterBin, dagsterHome, importRuns, startDagster } from "../../support/dagster.js";
import { httpStub } from "../../support/http-stub.js";
import { dagspan, mustRun, ROOT, scratch, startDagspan } from "../../support/processes.js";
import { FIXTURES, RECORDINGS, recording } from "../../support/recordings.js";
import { reportedFile } from "../../support/reported.js";
import { runIn, sent, spansOf, streamOf } from "../../support/runs.js";
import { eventually, runIdsIn, runSpansIn, spansIn, startWatcher, watchOnce } from "../../webserver/watching.js";
import { expectHealth } from "./health.js";
import { expectSameSpans } from "./same-spans.js";

export function realWebserverTests(version) {
  const imported = RECORDINGS.filter(({ id }) => id.startsWith(`${version}/`) && !id.endsWith("wide-run"));
  const importedIds = imported.map(({ truth }) => truth.run_id).sort();
  const { truth: failure } = recording(`${version}/op-failure`);
  const replay = (to) => ["watch", dagster.url, "--since", "2020-01-01", "--to", to];
  let dagster;

  beforeAll(async () => {
    const home = dagsterHome(version, {
      run_retries: { enabled: false, max_retries: 2, retry_on_asset_or_op_failure: false },
    });
    await importRuns(
      home,
      imported.map(({ debug }) => debug),
      version,
    );
    const others = { pricing: join(home, "broken.py") };
    writeFileSync(others.pricing, "import tariff_tables\n");
    dagster = await startDagster({ version, home, definitions: join(FIXTURES, "watch/definitions.py"), others });
  });
  afterAll(() => dagster?.stop());

  /** Stands in front of the webserver, under a path prefix. `answer` may answer in its place. */
  const proxy = (answer) =>
    httpStub(async ({ method, url, body }) => {
      const own = await answer(url, body);
      if (own) return own;
      const request = { method, body: body || undefined, headers: { "content-type": "application/json" } };
      const response = await fetch(dagster.url + url.replace("/prefix", ""), request);
      return { status: response.status, body: Buffer.from(await response.arrayBuffer()) };
    });

  it("sends imported history once, with its events' times, and nothing on a second pass", async () => {
    const first = await dagspan([...replay("json"), "--once"]);
    expect(first.code, first.stderr).toBe(0);
    expect(runIdsIn(first.stdout).sort()).toEqual(importedIds);
    expect(first.stdout).not.toContain("PLANTED");
    const spans = spansIn(first.stdout).filter((span) => span.attributes["dagster.run.id"] === failure.run_id);
    expect(spans.map((span) => span.name)).toEqual(["fetch_prices", "parse_prices", "update_prices"]);
    expect(spans.at(-1).endTimeUnixNano / 1e9).toBeCloseTo(failure.end, 3);
    expect(spans.at(-1).attributes).toMatchObject({
      "dagspan.historical": true,
      "cicd.pipeline.run.url.full": `${dagster.url}/runs/${failure.run_id}`,
    });
    expect(await dagspan([...replay("json"), "--once"])).toMatchObject({ code: 0, stdout: "" });
  });

  it("reads the instance's retry settings, when a run was updated, and when a code location was loaded", async () => {
    const answers = [];
    const front = await proxy(async (_, body) => {
      if (String(body).includes("DagspanLoads")) answers.push(await dagster.graphql(JSON.parse(body).query));
    });
    const webserver = new DagsterWebserver(`${front.url}/prefix`);
    onTestFinished(() => webserver.close());
    const retries = { enabled: false, max_retries: "2", retry_on_asset_or_op_failure: "false" };
    expect(await readRunRetries(webserver)).toEqual(retries);
    expect(await new RunList(webserver).among([failure.run_id])).toMatchObject([{ updateTime: expect.any(Number) }]);
    await new RunReader(webserver).read(failure.run_id);
    expect(answers[0].loads.entries).toContainEqual({ name: "shop", updateTimestamp: expect.any(Number) });
  });

  it("loses nothing when it is killed in mid-backlog and started again", async () => {
    const convalesce = await startConvalesce();
    onTestFinished(convalesce.close);
    let downloads = 0;
    const front = await proxy(async (path) => {
      if (path.includes("download_debug") && ++downloads === 6) await killed.stop("SIGKILL");
    });
    const args = ["watch", `${front.url}/prefix`, "--since", "2020-01-01", "--once"];
    const killed = startDagspan(args, { env: convalesce.env });
    expect((await killed.ended).signal).toBe("SIGKILL");

    const restarted = await dagspan(args, { env: convalesce.env });
    expect(restarted.code, restarted.stderr).toBe(0);
    expect(convalesce.runIds().sort()).toEqual(importedIds);
    expect(downloads).toBe(imported.length + 1);
  });

  it("reads whole runs where a proxy refuses the download, and asks for that once", async () => {
    const front = await proxy((path) => path.includes("download_debug") && { status: 403, body: "" });
    const { runs } = await watchOnce(front, { since: 0 });
    for (const { truth, debug } of imported) {
      const run = runs.find(({ dagster_run }) => dagster_run.run_id === truth.run_id);
      const outcomes = ({ step_stats }) => step_stats.map((step) => [step.step_key, step.status]);
      expect(outcomes(run)).toEqual(outcomes(await runIn([debug])));
      expect(run.dagster_run.status).toBe(truth.status);
      expect(run.dagspan.partial).toBeUndefined();
    }
    expect(front.requests.filter(({ url }) => url.includes("download_debug"))).toHaveLength(1);
    const checked = await dagspan(["check", front.url, "--to", "json"]);
    expect(checked.stdout + checked.stderr).toContain("can be read, by pages");
  });

  it("sends a run that is given by its address in the UI, with a short id", async () => {
    const given = await dagspan([
      "send",
      `${dagster.url}/runs/${failure.run_id.slice(0, 8)}/?logs=step:x#top`,
      "--to",
      "json",
    ]);
    expect(given.code, given.stderr).toBe(0);
    expect(runSpansIn(given.stdout)).toMatchObject([{ name: "update_prices", status: { code: 2 } }]);
  });

  it("sends a run that is launched while it watches within two polls, with its assets' definitions", async () => {
    let polls = 0;
    const front = await proxy((_, body) => {
      if (body.includes('"filter":{},')) polls++;
    });
    let arrivedAtPoll;
    const before = () => {
      arrivedAtPoll = polls;
    };
    const watch = await startWatcher(front, { pollSeconds: 1, before });
    await eventually(() => expect(polls).toBeGreaterThan(1));
    const id = await dagster.launch("build_invoices");
    expect(await dagster.finished(id)).toBe("SUCCESS");
    const endedAtPoll = polls;
    await eventually(() => expect(watch.runs).toHaveLength(1));
    expect(arrivedAtPoll - endedAtPoll).toBeLessThanOrEqual(2);

    const [run] = watch.runs;
    expect(run.dagster_run.run_id).toBe(id);
    expect(run.dagspan.historical).toBeUndefined();
    expect(run.asset_group_names).toEqual({ "billing.invoices": "finance", reminders: "finance" });
    expect(run.asset_metadata["billing.invoices"]).toMatchObject({
      "dagster/table_name": { text: "billing.invoices" },
      "dagster/uri": { url: "s3://lake/invoices" },
      path: { fspath: "s3://lake/invoices/" },
      query: { md_str: "SELECT 1" },
      owners: { data: { team: "finance" } },
      sequence: { value: 2n ** 53n + 1n },
      ratio: { value: 0.5 },
      final: { value: false },
      as_of: { value: 1767225600.25 },
      "dagster/column_schema": {
        schema: {
          columns: [{ name: "total", type: "DOUBLE", description: "Gross.", constraints: { nullable: true } }],
        },
      },
      "dagster/column_lineage": {
        lineage: { deps_by_column: { total: [{ asset_key: { parts: ["raw", "orders"] }, column_name: "amount" }] } },
      },
      "dagster/code_references": { code_references: [{ file_path: "billing.py", line_number: 7 }] },
    });
  });

  it("filters by SUSPENDED only where the schema has it", async () => {
    const list = new RunList(new DagsterWebserver(dagster.url));
    onTestFinished(() => list.webserver.close());
    const statuses = await list.unfinishedStatuses();
    expect(statuses.includes("SUSPENDED")).toBe(!version.endsWith("1.7"));
    expect(await list.count({ statuses, runIds: importedIds })).toBe(0);
    if (version.endsWith("1.7")) await expect(list.count({ statuses: ["SUSPENDED"] })).rejects.toThrow("SUSPENDED");
  });

  it("gives one notice of a run that has fallen silent, and sends the run once it is cancelled", async () => {
    const id = await dagster.launch("wait_for_ever");
    await dagster.stepStarted(id, "hang");
    const watch = await startWatcher(dagster, { pollSeconds: 0.5, silentSeconds: 2 });
    await eventually(() => expect(watch.notices).toHaveLength(1));
    expect(watch.notices[0]).toMatchObject({
      dagster_run: { run_id: id, job_name: "wait_for_ever", status: "STARTED" },
    });
    expect(watch.runs).toEqual([]);
    await dagster.cancel(id);
    await eventually(() => expect(watch.runs).toMatchObject([{ dagster_run: { run_id: id, status: "CANCELED" } }]));
    expect(watch.notices).toHaveLength(1);
  });

  it("goes on with a backlog when the run at which it stands is deleted", async () => {
    const listed = await dagster.graphql("{ runsOrError { ... on Runs { results { runId } } } }");
    const ids = listed.runsOrError.results.map(({ runId }) => runId);
    const remove = (id) => dagster.graphql("mutation($id: String!) { deleteRun(runId: $id) { __typename } }", { id });
    const before = (_, watch) => watch.runs.length === 0 && remove(ids.at(-1));
    const { runs } = await watchOnce(dagster, { since: 0, before });
    const given = runs.map((run) => run.dagster_run.run_id);
    expect(given.filter((id) => id !== ids.at(-1)).sort()).toEqual(ids.slice(0, -1).sort());
  });

  it("links a step to the step of another run that made what it read, by download, pages and post", async () => {
    const { stdout } = await mustRun(join(await dagsterBin(version), "python"), [join(FIXTURES, "watch/inputs.py")], {
      env: { DAGSTER_HOME: dagster.home, PYTHONPATH: join(ROOT, "python/src"), PYTHONDONTWRITEBYTECODE: "1" },
    });
    const readers = JSON.parse(stdout);
    expect(readers).toHaveLength(3);
    const inputsOf = async (run) =>
      (await spansOf(run))
        .flatMap((span) => span.links)
        .filter((link) => link.attributes["dagster.link.type"] === "input")
        .map(({ context, attributes }) => [attributes["dagster.asset.key"], context.traceId, context.spanId]);
    const front = await proxy(() => undefined);
    const refusing = await proxy((_, body) => body.includes("DagspanInputs") && { status: 500, body: "" });
    const [reader, refused] = [front, refusing].map(({ url }) => new RunReader(new DagsterWebserver(url)));
    onTestFinished(() => Promise.all([reader, refused].map(({ webserver }) => webserver.close())));

    for (const { id, post, asset, run, step } of readers) {
      const expected = [[asset, traceIdOf(run), spanIdOf(run, step)]];
      expect(await inputsOf(await reader.read(id))).toEqual(expected);
      expect(await inputsOf(await reader.read(id, { download: false }))).toEqual(expected);
      expect(await inputsOf(await runIn(streamOf(post)))).toEqual(expected);
      expect(JSON.stringify((await sent(await runIn(streamOf(post)))).payload)).not.toContain(run);
      expect(await inputsOf(await refused.read(id))).toEqual([]);
    }
    const lookUps = ({ requests }) => requests.filter(({ body }) => body.includes("DagspanInputs")).length;
    expect([lookUps(front), lookUps(refusing)]).toEqual([3, 1]);
  });

  // Before the unfinished recordings are imported, which take every place that the queue has.
  it("answers every question about health", () => expectHealth(dagster));

  it("gives the same spans by pages as by the download, for every recording", async () => {
    const reader = new RunReader(new DagsterWebserver(dagster.url));
    onTestFinished(() => reader.webserver.close());
    const folders = version === "1.7" ? ["dagster-1.7"] : ["dagster-1.13", "bikes", "dagster-1.7"];
    const files = folders.flatMap((folder) => {
      const from = join(FIXTURES, "recordings", folder, "debug");
      return readdirSync(from).map((name) => join(from, name));
    });
    const recorded = [...files, ...(version === "1.7" ? [] : ODD_RUNS.map(reportedFile))].map((file) =>
      copyOf(file, version),
    );
    const present = await new RunList(reader.webserver).among(recorded.map(({ id }) => id));
    const absent = recorded.filter(({ id }) => !present.some((run) => run.id === id)).map(({ file }) => file);
    await importRuns(dagster.home, absent, version);

    for (const { id, file, isImported } of recorded) {
      const paged = await reader.read(id, { download: false });
      const usual = await reader.read(id);
      // Only a debug file has the job's snapshot.
      const isDownloaded = isFinished(usual.dagster_run.status) && !isImported;
      expect(usual.job_snapshot !== undefined, file).toBe(isDownloaded);
      const { asset_group_names, asset_metadata, dagster_url, tool_version } = usual;
      const fromFile = { ...(await runIn([file])), asset_group_names, asset_metadata, dagster_url, tool_version };
      fromFile.dagspan.inputs = usual.dagspan.inputs;
      await expectSameSpans(paged, isDownloaded ? usual : fromFile, { isImported }, file);
      expect((await sent(paged)).payload.dagster_run.run_id).toBe(id);
    }
  });
}

/** Their causes, errors and waits are read off events that the other recordings lack. */
const ODD_RUNS = ["run-timeout", "hook-errored", "teardown-error", "pool-wait", "syntax-error", "graph-asset"];

/** A copy of a recording, as a webserver of `version` would export it, with an id of its own. */
function copyOf(source, version) {
  const text = gunzipSync(readFileSync(source)).toString();
  const original = parseJson(text).pipeline_run.run_id;
  // One run was exported three times.
  const id = /^live-\d/.test(basename(source)) ? randomUUID() : original;
  const isImported = source.includes("recordings/dagster-1.7/") && version !== "1.7";
  const file = join(scratch(), basename(source));
  const own = text.replaceAll(original, id);
  writeFileSync(file, gzipSync(isImported ? own.replace('"version": "1.7.16"', '"version": "1.13.27"') : own));
  return { id, file, isImported };
}
