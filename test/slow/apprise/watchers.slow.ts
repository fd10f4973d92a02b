import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { gunzipSync, gzipSync } from "node:zlib";
import { expect, it, onTestFinished, vi } from "vitest";
import { APPRISE } from "../../support/alerting.js";
import { startChannel } from "../../support/apprise.js";
import { dagspan, startDagspan } from "../../support/processes.js";
import { recording } from "../../support/recordings.js";
import { standIn } from "../../webserver/watching.js";

const [FAILURE, RETRY] = ["first", "second"].map((name) =>
  gunzipSync(readFileSync(recording(`1.13/run-retry-${name}`).debug)).toString(),
);

/** Adds a recorded run that has just ended. Only with its own id is the retry that of the failure. */
function add(dagster, stored, runId = JSON.parse(stored).pipeline_run.run_id) {
  const file = JSON.parse(stored.replaceAll(JSON.parse(stored).pipeline_run.run_id, runId));
  const shift = Date.now() / 1000 - file.event_list.at(-1).timestamp;
  for (const event of file.event_list) event.timestamp += shift;
  const download = { status: 200, body: gzipSync(JSON.stringify(file)) };
  dagster.add({ runId, status: stored === FAILURE ? "FAILURE" : "SUCCESS", download });
}

/** Sets a command's clock ahead. */
const later = (seconds) => ({
  NODE_OPTIONS: `--import=data:text/javascript,Date.now=(now=>()=>now()+${seconds * 1000})(Date.now)`,
});

/** A webserver that is already being followed, a channel, and a way to catch up once. */
async function watched(channel) {
  vi.stubEnv("NOTIFICATION_URLS", channel.url);
  vi.stubEnv("NOTIFICATION_APPRISE_PATH", APPRISE);
  const dagster = await standIn();
  dagster.add({ status: "CANCELED", ago: 60 });
  dagster.once = async (env, url = dagster.url) => (await dagspan(["watch", url, "--once"], { env })).code;
  expect(await dagster.once()).toBe(0);
  return dagster;
}

it("tells two instances with the same settings apart, and knows one at a new address", async () => {
  vi.stubEnv("CONVALESCE_DAGSTER_URL", "http://127.0.0.1:3000");
  vi.stubEnv("NOTIFICATION_RETRY_WAIT_SECONDS", "0");
  const channel = await startChannel();
  const [prod, staging] = [await watched(channel), await watched(channel)];
  const types = () => channel.messages.map(({ type }) => type);
  add(prod, FAILURE);
  await prod.once();
  add(staging, RETRY, crypto.randomUUID());
  await staging.once();
  expect(types()).toEqual(["failure"]);
  add(prod, RETRY);
  await prod.once({ CONVALESCE_DAGSTER_URL: "http://127.0.0.1:3001" }, prod.url.replace("127.0.0.1", "localhost"));
  expect(types()).toEqual(["failure", "success"]);
});

it("says nothing of a failure whose retry passed while the watcher was down, however late it hears of that", async () => {
  const channel = await startChannel();
  const [dagster, other] = [await watched(channel), await watched(channel)];
  add(dagster, FAILURE);
  await dagster.once();
  add(dagster, RETRY);

  vi.stubEnv("NOTIFICATION_RETRY_WAIT_SECONDS", "0.1");
  await dagster.close();
  expect([await other.once(), await dagster.once()]).toEqual([0, 1]);
  await dagster.listen();
  dagster.intercept = ({ url }) => (url.includes("download") ? sleep(1500) : undefined);
  expect([await dagster.once(), channel.messages]).toEqual([0, []]);
});

it("tells of a failure whose retry has no result once the watcher has caught up", async () => {
  const channel = await startChannel();
  const dagster = await watched(channel);
  add(dagster, FAILURE);
  const env = { NOTIFICATION_RETRY_WAIT_SECONDS: "1" };
  const child = startDagspan(["watch", dagster.url, "--interval", "0.1"], { env });
  onTestFinished(() => child.stop());
  expect((await channel.received(1))[0].message).toContain("no result came within 1 second");
});

it("tells once of a webserver that stays out of reach, and once of its return, but not of a restart", async () => {
  const channel = await startChannel();
  const dagster = await watched(channel);
  await dagster.close();
  expect(await dagster.once()).toBe(1);
  await dagster.listen();
  expect([await dagster.once(later(600)), channel.messages]).toEqual([0, []]);

  await dagster.close();
  for (const seconds of [600, 800]) await dagster.once(later(seconds));
  expect(channel.messages).toEqual([]);
  for (const seconds of [1000, 2000]) await dagster.once(later(seconds));
  await dagster.listen();
  for (const seconds of [2100, 2200]) await dagster.once(later(seconds));
  expect(channel.titles()).toEqual([`Dagster cannot be reached: ${dagster.url}`, `Dagster is back: ${dagster.url}`]);
  expect(channel.messages[0].message).toMatch(
    /^No word of runs or their failures for \d+ minutes.*\nLast error: .*connection/,
  );
});

it("says that a silent run is no longer stuck once it is deleted", async () => {
  const channel = await startChannel();
  const dagster = await watched(channel);
  const stuck = dagster.add({ status: "STARTED", ago: 7200 });
  await dagster.once();
  dagster.delete([stuck]);
  expect([await dagster.once(), await dagster.once()]).toEqual([0, 0]);
  expect(channel.titles()).toEqual(["May be stuck: take_payments", "No longer stuck: take_payments"]);
});

it.each([
  ["enabled: true\n  max_retries: 2", {}, 0],
  ["enabled: true\n  max_retries: 2", { "dagster/retry_number": "2" }, 1],
  ["enabled: true\n  max_retries: 2", { "dagster/max_retries": "0" }, 1],
  [
    "max_retries: 2\n  enabled: true\n  retry_on_asset_or_op_failure: false",
    { "dagster/failure_reason": "STEP_FAILURE" },
    1,
  ],
  ["enabled: false", { "dagster/max_retries": "2" }, 1],
])("with no will_retry tag, goes by dagster.yaml's %j and the tags %j", async (settings, tags, alerts) => {
  const channel = await startChannel();
  const dagster = await watched(channel);
  const info = `run_retries:\n  ${settings}\nrun_monitoring:\n  enabled: true\n  max_retries: 9\n`;
  dagster.replies.Instance = { instance: { info } };
  dagster.add({ status: "FAILURE", tags });
  await dagster.once();
  expect(channel.messages).toHaveLength(alerts);
});
