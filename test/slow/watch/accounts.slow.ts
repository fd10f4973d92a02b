import { describe, expect, it, onTestFinished, vi } from "vitest";
import { watchCount } from "../../support/counters.js";
import { httpStub } from "../../support/http-stub.js";
import { dagspan } from "../../support/processes.js";
import {
  ago,
  DAY,
  eventually,
  HOUR,
  idsOf,
  nextPolls,
  runIdsIn,
  sortedIds,
  standIn,
  startWatcher,
  watchOnce,
} from "../../webserver/watching.js";

/** The same instance under another address. */
async function mirrorOf(dagster) {
  return Object.assign(await standIn(), { runs: dagster.runs });
}

describe("each destination", () => {
  it("gets the week that the console has had, and none gets a run twice until --again", async () => {
    const dagster = await standIn();
    const week = dagster.addMany(3, { ago: DAY });
    const [first, second] = [await httpStub(() => ({ json: {} })), await httpStub(() => ({ json: {} }))];
    const watch = async (otlp, ...args) => {
      const env = otlp && {
        OTEL_EXPORTER_OTLP_ENDPOINT: otlp.url,
        OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
        OTEL_EXPORTER_OTLP_COMPRESSION: "none",
      };
      const { code, stdout } = await dagspan(["watch", dagster.url, "--since", "7d", "--once", ...args], { env });
      expect(code).toBe(0);
      return runIdsIn(stdout);
    };
    const idsAt = ({ requests }) => requests.flatMap(({ body }) => runIdsIn(`${body}\n`)).sort();

    expect(await watch(undefined, "--to", "json")).toEqual(idsOf(week));
    const added = dagster.add();
    expect(await watch(first, "--to", "json,otlp")).toEqual([added.runId]);
    expect(idsAt(first)).toEqual(sortedIds([...week, added]));
    expect((await watch(second, "--to", "json,otlp", "--again")).sort()).toEqual(sortedIds([...week, added]));
    expect(idsAt(second)).toEqual(sortedIds([...week, added]));
  });

  it("begins where the watcher last stood, and is owed what passed while it was left out", async () => {
    const dagster = await standIn();
    dagster.add({ ago: HOUR });
    const running = dagster.add({ status: "STARTED" });
    await watchOnce(dagster, { to: ["old"] });
    dagster.finish(running);
    const between = sortedIds([running, ...dagster.addMany(60)]);
    expect(sortedIds((await watchOnce(dagster, { to: ["new"] })).runs)).toEqual(between);
    expect(sortedIds((await watchOnce(dagster, { to: ["old", "new"] })).runs)).toEqual(between);
  });

  it("keeps what it took while another was full, across a restart", async () => {
    const dagster = await standIn();
    const failed = dagster.add({ status: "FAILURE", ago: HOUR });
    const full = await startWatcher(dagster, { since: 0, before: () => Promise.reject(new Error("It is full.")) });
    await eventually(() => expect(full.status().trouble).toBe("It is full."));
    await full.stop();
    const next = await watchOnce(dagster);
    expect([full.alerts, next.alerts, next.runs].map(idsOf)).toEqual([[failed.runId], [], [failed.runId]]);
  });

  it("gets with --again alone all that it has had, as history, and only that once", async () => {
    const dagster = await standIn();
    dagster.add({ ago: 9 * DAY });
    const had = [dagster.add({ ago: HOUR }), dagster.add({ status: "STARTED" })];
    await watchOnce(dagster, { since: ago(DAY) });
    dagster.finish(had[1]);
    await watchOnce(dagster);
    const { runs } = await watchOnce(dagster, { again: true });
    expect(sortedIds(runs.filter((run) => run.dagspan.historical))).toEqual(sortedIds(had));
    expect((await watchOnce(dagster, { since: ago(DAY) })).runs).toEqual([]);
  });
});

describe("an instance", () => {
  it("is known under another address", async () => {
    const dagster = await standIn();
    dagster.addMany(3, { ago: HOUR });
    await watchOnce(dagster, { since: 0 });
    const mirror = await mirrorOf(dagster);
    for (const address of [mirror, dagster, mirror]) {
      const between = dagster.add();
      expect(idsOf((await watchOnce(address, { since: 0 })).runs)).toEqual([between.runId]);
    }
  });

  it("is known as localhost even if it had no runs", async () => {
    const dagster = await standIn();
    await watchOnce(dagster);
    const between = dagster.add();
    const { runs } = await watchOnce({ url: dagster.url.replace("127.0.0.1", "localhost") });
    expect(idsOf(runs)).toEqual([between.runId]);
  });

  it("stays apart from another, also one that has imported its runs", async () => {
    const [one, other] = [await standIn(), await standIn()];
    for (const { runId } of one.addMany(3, { ago: HOUR })) other.add({ runId });
    await watchOnce(one, { since: 0 });
    expect(sortedIds((await watchOnce(other, { since: 0 })).runs)).toEqual(sortedIds(other.runs));
    expect((await watchOnce(one, { since: 0 })).runs).toEqual([]);
  });

  it.each([
    ["an empty one", 0],
    ["another", 3],
  ])("loses and repeats nothing when %s stands in for it in mid-backlog", async (_, amount) => {
    const [dagster, other] = [await standIn(), await standIn()];
    const deleted = watchCount({ component: "watch", reason: "deleted" });
    dagster.addMany(80, { ago: HOUR });
    const queued = dagster.addMany(5, { status: "QUEUED" });
    const [own, foreign] = [dagster.runs, other.addMany(amount)];
    const before = (_, { runs }) => runs.length === 10 && Object.assign(dagster, { runs: foreign });
    const watch = await startWatcher(dagster, { since: 0, goneSeconds: 0, before });
    await eventually(() => expect(watch.logs.join()).toContain("has none of the runs that it had"));
    await eventually(() => expect(watch.status().backlog).toBe(0));
    await nextPolls(dagster);
    await watch.stop();
    const during = await watchOnce(dagster, { since: 0 });

    dagster.runs = own;
    for (const run of queued) dagster.finish(run);
    const after = await watchOnce(dagster, { since: 0 });
    expect(sortedIds([...watch.runs, ...during.runs, ...after.runs])).toEqual(sortedIds([...own, ...foreign]));
    expect(deleted()).toBe(0);
  });

  it("may lack a run for a while, which is given up only after an hour", async () => {
    const dagster = await standIn();
    const deleted = watchCount({ component: "watch", reason: "deleted" });
    dagster.add({ ago: HOUR });
    const [back, gone] = dagster.addMany(2, { status: "QUEUED" });
    await watchOnce(dagster);
    dagster.delete([back, gone]);
    await watchOnce(dagster);
    expect(deleted()).toBe(0);
    dagster.runs.push(back);
    dagster.finish(back);
    setClock(1.1);
    expect(idsOf((await watchOnce(dagster)).runs)).toEqual([back.runId]);
    expect(deleted()).toBe(1);
  });
});

it("sends a run again that ends a second time, and not one that is only tagged", async () => {
  const dagster = await standIn();
  const [twice, tagged] = dagster.addMany(2, { ago: HOUR, status: "FAILURE" });
  const watch = await startWatcher(dagster, { since: 0 });
  await eventually(() => expect(watch.runs).toHaveLength(2));
  dagster.tag(tagged, "seen", "yes");
  dagster.finish(twice);
  await eventually(() => expect(watch.runs).toHaveLength(3));
  await watch.stop();
  expect(watch.runs[2].dagster_run).toMatchObject({ run_id: twice.runId, status: "SUCCESS" });
  expect((await watchOnce(dagster)).runs).toEqual([]);
  dagster.finish(twice, "CANCELED");
  expect(idsOf((await watchOnce(dagster)).runs)).toEqual([twice.runId]);
});

it("notices a second ending after more runs than it remembers, whatever the database's zone", async () => {
  const dagster = Object.assign(await standIn(), { skewSeconds: -5 * HOUR });
  const watch = async () => idsOf((await watchOnce(dagster, { to: ["traces"] })).runs);
  const before = dagster.add({ ago: HOUR });
  await watch();
  const [twice, tagged] = dagster.addMany(2, { location: null });
  await watch();
  dagster.addMany(1010, { location: null });
  expect(await watch()).toHaveLength(1010);
  for (const run of [before, tagged, dagster.runs.at(-30)]) dagster.tag(run, "seen", "yes");
  dagster.finish(twice, "CANCELED");
  dagster.addMany(60, { location: null });
  const sent = await watch();
  expect([sent.length, sent.includes(twice.runId), await watch()]).toEqual([61, true, []]);
});

/** Moves this process's clock. The stand-in's Date header comes from Node itself, which this does not touch. */
function setClock(hours) {
  const clock = vi
    .spyOn(Date, "now")
    .mockImplementation(() => performance.timeOrigin + performance.now() + hours * HOUR * 1000);
  onTestFinished(() => clock.mockRestore());
}

describe.each(["watcher", "webserver", "database", "run"])("when the clock of the %s", (whose) => {
  it.each([-5, 5])("is %s hours off, a failure alerts, and of two runs only the silent one", async (hours) => {
    const dagster = await standIn();
    const off = (name) => (name === whose ? hours * HOUR : 0);
    const time = (name) => (performance.timeOrigin + performance.now()) / 1000 + off(name);
    const times = () => ({ creationTime: time("database"), startTime: time("run"), lastEventTime: time("run") });
    if (whose === "watcher") setClock(hours);
    const [busy, silent] = [0, 1].map(() => dagster.add({ status: "STARTED", ...times() }));
    const front = await httpStub(async ({ url, method, body }) => {
      busy.lastEventTime = time("run");
      const answer = await fetch(dagster.url + url, { method, body: method === "POST" ? body : undefined });
      const headers = { date: new Date(time("webserver") * 1000).toUTCString() };
      return { status: answer.status, headers, body: Buffer.from(await answer.arrayBuffer()) };
    });
    const watch = await startWatcher(front, { silentSeconds: 2, pollSeconds: 0.1 });
    await eventually(() => expect(watch.status().unfinished).toBe(2));
    const failed = dagster.add({ status: "FAILURE", ...times(), endTime: time("run") });
    setTimeout(() => dagster.tag(failed, "dagster/will_retry", "true"), 1000);
    await eventually(() => expect([watch.alerts, watch.notices].map(idsOf)).toEqual([[failed.runId], [silent.runId]]));
    expect(watch.alerts[0].dagspan.historical).toBeUndefined();
    expect(watch.alerts[0].dagster_run.tags).toEqual({ "dagster/will_retry": "true" });
    expect(watch.notices[0].dagspan.silent_seconds).toBeLessThan(60);
  });
});
