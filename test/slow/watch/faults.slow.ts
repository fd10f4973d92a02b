import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { describe, expect, it, vi } from "vitest";
import { InputError } from "../../../src/input/limits.js";
import { originOf } from "../../../src/run/origin.js";
import { watchCount } from "../../support/counters.js";
import { httpStub } from "../../support/http-stub.js";
import {
  eventually,
  HOUR,
  idsOf,
  nextPolls,
  sortedIds,
  standIn,
  startWatcher,
  watchOnce,
} from "../../webserver/watching.js";

const PAGE = { "content-type": "text/html" };
const isDownload = (request) => request.url.includes("/download_debug/");
const BROKEN = { download: { status: 500 }, page: { status: 500 } };
const stepsOf = (runs) => runs.map((run) => run.step_stats.length);
const warningsOf = (watch) => watch.logs.filter((line) => !line.startsWith("info"));

describe("one bad run", () => {
  it("stays owed while its neighbours go, and its failure is told once, without waiting for it", async () => {
    const dagster = await standIn();
    await watchOnce(dagster);
    const [first, bad, last] = [dagster.add(), dagster.add({ status: "FAILURE", ...BROKEN }), dagster.add()];
    const watch = await startWatcher(dagster);
    await eventually(() => expect(warningsOf(watch)).toEqual([expect.stringContaining("stays owed")]));
    await eventually(() => expect(sortedIds(watch.runs)).toEqual(sortedIds([first, last])));
    expect(watch.status()).toMatchObject({ unreadable: 1, trouble: "1 run cannot be read." });
    expect(sortedIds(watch.alerts)).toEqual(sortedIds([first, bad, last]));
    await watch.stop();

    Object.assign(bad, { download: undefined, page: undefined });
    const { runs, alerts } = await watchOnce(dagster);
    expect([idsOf(runs), alerts]).toEqual([[bad.runId], []]);
    expect(runs[0].step_stats).not.toEqual([]);
  });

  it("that hangs, as do 19 more, holds up no new failure", async () => {
    const dagster = await standIn();
    const hanging = idsOf(dagster.addMany(20, { ago: HOUR }));
    const hung = [];
    dagster.intercept = ({ url }) =>
      hanging.some((id) => url.endsWith(id)) ? new Promise(() => hung.push(url)) : undefined;
    const watch = await startWatcher(dagster, { since: 0 });
    await eventually(() => expect(hung).toHaveLength(1));
    const failed = dagster.add({ status: "FAILURE" });
    await eventually(() => expect(watch.runs).not.toEqual([]));
    expect([idsOf(watch.runs), hung.length]).toEqual([[failed.runId], 1]);
  });

  it("is sent whole if a later try works", async () => {
    const dagster = await standIn();
    dagster.add({ ago: HOUR });
    let failures = 2;
    dagster.intercept = (request) => (isDownload(request) && failures-- > 0 ? { status: 502 } : undefined);
    const { runs } = await watchOnce(dagster, { since: 0 });
    expect(runs.map((run) => run.step_stats.length)).toEqual([1]);
  });

  it.each([
    ["is sent once its events are all there", 2, 1],
    ["is in the end sent as it is", Infinity, 0],
  ])("whose log stops short, as in mid-import, %s", async (_, shortDownloads, steps) => {
    const dagster = await standIn();
    const { runId } = dagster.add({ ago: HOUR });
    const file = {
      pipeline_run: { __class__: "PipelineRun", run_id: runId, pipeline_name: "load", status: "SUCCESS" },
      event_list: [],
    };
    const body = gzipSync(JSON.stringify(file));
    let downloads = 0;
    dagster.intercept = (request) =>
      isDownload(request) && downloads++ < shortDownloads ? { status: 200, body } : undefined;
    expect(stepsOf((await watchOnce(dagster, { since: 0 })).runs)).toEqual([steps]);
  });

  it("whose download brings the webserver down is read by pages after three tries, across restarts", async () => {
    const dagster = await standIn();
    const [bad, good] = dagster.addMany(2, { ago: HOUR });
    dagster.intercept = (request) => (request.url.endsWith(bad.runId) ? dagster.close() : undefined);
    for (let crash = 0; crash < 3; crash++) {
      await expect(watchOnce(dagster, { since: 0 })).rejects.toThrow(/connection/);
      await dagster.listen();
    }
    const { runs } = await watchOnce(dagster);
    expect([idsOf(runs), stepsOf(runs)]).toEqual([idsOf([bad, good]), [1, 1]]);
  });

  it("that cannot be turned into spans stays owed, and its failure is told meanwhile", async () => {
    const dagster = await standIn();
    const unread = watchCount({ outcome: "refused", component: "watch", reason: "read_failed" });
    await watchOnce(dagster);
    const [first, bad, last] = ["SUCCESS", "FAILURE", "SUCCESS"].map((status) => dagster.add({ status }));
    const clean = (run) => {
      if (run.dagster_run.run_id === bad.runId && !run.dagspan?.partial) throw new InputError("no");
    };
    const { runs, alerts } = await watchOnce(dagster, { clean });
    expect([sortedIds(runs), sortedIds(alerts)]).toEqual([sortedIds([first, last]), sortedIds([first, bad, last])]);
    expect(unread()).toBe(1);
    const upgraded = await watchOnce(dagster);
    expect([idsOf(upgraded.runs), upgraded.alerts]).toEqual([[bad.runId], []]);
  });
});

describe("a server that does not offer the download", () => {
  it.each([
    ["404", { status: 404 }],
    ["403", { status: 403 }],
    ["the UI's page", { status: 200, headers: PAGE, body: "<html></html>" }],
    ["a redirect", { status: 302, headers: { location: "/login" } }],
  ])("and answers with %s gives every run whole, by pages", async (_, answer) => {
    const dagster = await standIn();
    const all = dagster.addMany(4, { ago: HOUR });
    dagster.intercept = (request) => (isDownload(request) ? answer : undefined);
    const watch = await watchOnce(dagster, { since: 0 });
    expect([idsOf(watch.runs), stepsOf(watch.runs)]).toEqual([idsOf(all), [1, 1, 1, 1]]);
    expect(warningsOf(watch)).toEqual([]);
  });
});

describe("a running watcher", () => {
  it("names a dead server once, keeps trying, and loses no run", async () => {
    const dagster = await standIn();
    const all = dagster.addMany(10, { ago: HOUR });
    const before = (_, { runs }) => runs.length === 2 && dagster.close();
    const watch = await startWatcher(dagster, { since: 0, before });
    await eventually(() => expect(watch.status().trouble).toContain("refused the connection"));
    await eventually(() => expect(watch.status().lagSeconds).toBeGreaterThan(0.5));
    await dagster.listen();

    await eventually(() => expect(idsOf(watch.runs)).toEqual(idsOf(all)));
    expect(watch.logs.filter((line) => line.includes("refused the connection"))).toHaveLength(1);
    expect(watch.status().trouble).toBeUndefined();
  });

  it("is well again once a run has gone, though its backlog leaves it no idle moment", async () => {
    const dagster = await standIn();
    const all = dagster.addMany(10, { ago: HOUR });
    const troubles = [];
    dagster.intercept = async (request) => {
      if (isDownload(request)) await sleep(100);
    };
    const before = (_, { runs, status }) => {
      troubles.push(status().trouble);
      return runs.length === 2 && dagster.close();
    };
    const watch = await startWatcher(dagster, { since: 0, pollSeconds: 2, before });
    await eventually(() => expect(watch.status().trouble).toBeDefined());
    await dagster.listen();
    await eventually(() => expect(watch.runs).toHaveLength(all.length));
    expect(troubles.slice(4).filter(Boolean)).toEqual([]);
  });

  it("loses no run when its login expires in mid-backlog", async () => {
    const dagster = await standIn();
    const all = dagster.addMany(5, { ago: HOUR });
    const before = (_, { runs }) => {
      if (runs.length === 1) dagster.intercept = () => ({ status: 401 });
    };
    const watch = await startWatcher(dagster, { since: 0, before });
    await eventually(() => expect(watch.status().trouble).toContain("refused access (401)"));
    dagster.intercept = undefined;
    await eventually(() => expect(idsOf(watch.runs)).toEqual(idsOf(all)));
  });

  it("offers a run again to a destination that was full, and says so once", async () => {
    const dagster = await standIn();
    const all = dagster.addMany(3, { ago: HOUR });
    let refusals = 0;
    const before = (_, { runs }) => runs.length === 1 && ++refusals < 10 && Promise.reject(new Error("It is full."));
    const watch = await startWatcher(dagster, { since: 0, before });
    await eventually(() => expect(idsOf(watch.runs).sort()).toEqual(idsOf(all).sort()));
    await eventually(() => expect(watch.status()).toMatchObject({ backlog: 0, trouble: undefined }));
    expect(warningsOf(watch)).toEqual([expect.stringContaining("It is full.")]);
  });

  it("still owes the run that a full destination had not taken when it was stopped", async () => {
    const dagster = await standIn();
    const all = dagster.addMany(2, { ago: HOUR });
    const watch = await startWatcher(dagster, { since: 0, before: () => Promise.reject(new Error("It is full.")) });
    await eventually(() => expect(watch.status().trouble).toBe("It is full."));
    await watch.stop();
    expect(idsOf((await watchOnce(dagster)).runs)).toEqual(idsOf(all));
  });

  it("downloads one run at a time", async () => {
    const dagster = await standIn();
    dagster.addMany(5, { ago: HOUR });
    let [open, most] = [0, 0];
    dagster.intercept = async (request) => {
      if (!isDownload(request)) return;
      most = Math.max(most, ++open);
      await sleep(20);
      open--;
    };
    await watchOnce(dagster, { since: 0 });
    expect(most).toBe(1);
  });

  it("reads a failure only once Dagster can have said whether it will retry, and keeps it ahead of the retry", async () => {
    const dagster = await standIn();
    const watch = await startWatcher(dagster);
    await nextPolls(dagster);
    const [failed, retry] = [dagster.add({ status: "FAILURE", ago: 0.1 }), dagster.add()];
    setTimeout(() => dagster.tag(failed, "dagster/will_retry", "true"), 2000);
    await eventually(() => expect(idsOf(watch.runs)).toEqual(idsOf([failed, retry])));
    expect(watch.runs[0].dagster_run.tags).toEqual({ "dagster/will_retry": "true" });
  });
});

describe("a killed task that stays STARTED", () => {
  it("gets one notice, also across a restart; later runs flow; no final status is invented", async () => {
    const dagster = await standIn();
    const stuck = dagster.add({ status: "STARTED", ago: 3 * HOUR });
    dagster.add({ status: "STARTED", ago: 60, startTime: stuck.startTime, creationTime: stuck.creationTime });
    dagster.add({ status: "QUEUED", ago: 3 * HOUR });
    const watch = await startWatcher(dagster);
    await eventually(() => expect(watch.notices).toHaveLength(1));
    const later = dagster.add();
    await nextPolls(dagster);
    await eventually(() => expect(watch.status()).toMatchObject({ silent: 1, unfinished: 3, backlog: 0 }));
    await watch.stop();

    expect(idsOf(watch.runs)).toEqual([later.runId]);
    expect(watch.notices).toMatchObject([{ dagster_run: { run_id: stuck.runId, status: "STARTED" } }]);
    expect(watch.notices[0].dagster_event).toBeUndefined();
    expect(watch.notices[0].dagspan.partial).toBe(true);
    expect(watch.notices[0].dagspan.silent_seconds / HOUR).toBeCloseTo(3, 1);
    expect((await watchOnce(dagster)).notices).toEqual([]);
    expect(dagster.queries.Events).toBe(2);

    dagster.finish(stuck, "CANCELED");
    expect(idsOf((await watchOnce(dagster)).runs)).toEqual([stuck.runId]);
  });

  it("gets one notice though a poll passes while its log is being read", async () => {
    const dagster = await standIn();
    dagster.add({ status: "STARTED", ago: 3 * HOUR });
    // The first request after its log is for its outline, and is answered only once another poll is through.
    let isHeld = false;
    dagster.intercept = async () => {
      if (isHeld || !dagster.queries.Events) return;
      isHeld = true;
      await sleep(1300);
    };
    const watch = await startWatcher(dagster, { pollSeconds: 1 });
    await eventually(() => expect(watch.notices).toHaveLength(1));
    const polled = dagster.queries.Runs;
    await eventually(() => expect(dagster.queries.Runs).toBeGreaterThan(polled));
    expect([dagster.queries.Events, warningsOf(watch)]).toEqual([1, [expect.stringContaining("has written nothing")]]);
  });
});

describe("addresses", () => {
  it("tells apart two code locations that share a job name, and sends a run with no origin", async () => {
    const dagster = await standIn();
    for (const location of ["east", "west", null, "east"]) dagster.add({ location, ago: 60 });
    const { runs } = await watchOnce(dagster, { since: 0 });
    expect(new Set(runs.map((run) => run.dagster_run.job_name)).size).toBe(1);
    expect(runs.map((run) => String(originOf(run).location)).sort()).toEqual(["east", "east", "undefined", "west"]);
    expect(dagster.queries.Assets).toBe(2);
  });

  it("keeps a path prefix, and links to the watched address unless CONVALESCE_DAGSTER_URL is set", async () => {
    const dagster = await standIn("/data/dagster");
    const all = dagster.addMany(2, { ago: 60 });
    const first = await watchOnce({ url: `${dagster.url}/` }, { since: 0, before: (_, watch) => watch.abort() });
    vi.stubEnv("CONVALESCE_DAGSTER_URL", "https://dagster.example.com");
    const runs = [...first.runs, ...(await watchOnce(dagster)).runs];
    expect(sortedIds(runs)).toEqual(sortedIds(all));
    expect(runs.map((run) => run.dagster_url)).toEqual([dagster.url, "https://dagster.example.com"]);
  });

  it("gives its headers to no redirect, of a query or of a download", async () => {
    vi.stubEnv("DAGSPAN_DAGSTER_HEADERS", "Dagster-Cloud-Api-Token: user:9f8e7d6c5b4a");
    const [dagster, elsewhere] = [await standIn(), await httpStub(() => ({ json: {} }))];
    dagster.add({ ago: 60 });
    const redirect = { status: 307, headers: { location: `${elsewhere.url}/oauth2/start` } };
    dagster.intercept = () => redirect;
    await expect(watchOnce(dagster)).rejects.toThrow(/redirects to .* login page/);

    const tokens = new Set();
    dagster.intercept = (request) => {
      tokens.add(request.headers["dagster-cloud-api-token"]);
      return isDownload(request) ? redirect : undefined;
    };
    expect((await watchOnce(dagster, { since: 0 })).runs).toHaveLength(1);
    expect([...tokens]).toEqual(["user:9f8e7d6c5b4a"]);
    expect(elsewhere.requests).toEqual([]);
  });
});
