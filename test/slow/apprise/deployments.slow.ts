import { expect, it } from "vitest";
import { APPRISE, alerting, messagesFor, titlesFor } from "../../support/alerting.js";
import { offlineApprise, startChannel } from "../../support/apprise.js";
import { watchingAlerts } from "../../support/conditions.js";
import { failed, madeRun, passed } from "../../support/made-runs.js";
import { freePort } from "../../support/processes.js";
import { newObservation, postObservations, serve } from "../../support/relay.js";

const [PROD, STAGING] = ["http://127.0.0.1:3000", "http://127.0.0.1:3001"];

it("takes only a success at the same address for a recovery, or to compare with", async () => {
  const version = (url, source, error) => madeRun({ url, steps: [{ source, error }] });
  const runs = [version(PROD, "one"), version(STAGING, "two"), version(PROD, "two", "x"), version(STAGING, "two")];
  const channel = await startChannel();
  expect(await messagesFor(runs, { channel })).toMatchObject([{ message: expect.stringContaining("source of load") }]);
  expect(await titlesFor([passed({ url: "http://localhost:3000/" })], { channel })).toEqual([
    "Failed: nightly",
    "Recovered: nightly",
  ]);
});

it("keeps title prefixes apart, whichever process sends the digest", async () => {
  const channel = await startChannel();
  const open = (titlePrefix) => alerting({ channel, titlePrefix, minIntervalSeconds: 600 });
  const [prod, staging] = [await open("[prod]"), await open("[staging]")];
  await prod.record(failed(), failed(), failed());
  await staging.record(passed(), failed({ job: "trial" }));
  await staging.finish();
  await prod.finish();
  expect(channel.titles().sort()).toEqual([
    "[prod] Failed: 2 runs of nightly",
    "[prod] Failed: nightly",
    "[staging] Failed: trial",
  ]);
});

it("tells once of a recovery that a relay and a watcher know by different addresses", async () => {
  const success = passed({ at: Date.now() / 1000 + 60 });
  const runs = [failed({ url: PROD }), failed({ url: STAGING }), { ...success, dagster_url: PROD }];
  const channel = await startChannel();
  await messagesFor(runs, { channel });
  const titles = await titlesFor([{ ...success, dagster_url: STAGING }], { channel });
  expect(titles).toEqual(["Failed: nightly", "Failed: nightly", "Recovered: nightly"]);
});

it("knows a relay by its port when its address and prefix change, and another relay for another", async () => {
  const [channel, port] = [await startChannel(), await freePort()];
  const relayed = async (port, prefix, url, run) => {
    const alerts = { NOTIFICATION_URLS: channel.url, NOTIFICATION_APPRISE_PATH: APPRISE };
    const relay = await serve({
      port,
      env: { ...alerts, NOTIFICATION_TITLE_PREFIX: prefix, CONVALESCE_DAGSTER_URL: url },
    });
    expect((await postObservations(relay, [{ ...newObservation(), payload: run }])).status).toBeLessThan(300);
    await relay.stop("SIGTERM");
  };
  await relayed(port, "[old]", PROD, failed());
  await relayed(await freePort(), "[staging]", STAGING, passed());
  await relayed(port, "[new]", "http://127.0.0.1:3002", passed());
  expect(channel.titles()).toEqual(["[old] Failed: nightly", "[new] Recovered: nightly"]);
});

it("resolves an incident that was opened under another title prefix", async () => {
  const { path, requests } = await offlineApprise("2.4.0");
  for (const [titlePrefix, run] of Object.entries({ "[old]": failed(), "[new]": passed() })) {
    const { pipeline } = watchingAlerts({ urls: "pagerduty://key@api", apprisePath: path, titlePrefix });
    await pipeline.record(run);
    await pipeline.shutdown();
  }
  const [opened, resolved] = requests().map(({ body }) => JSON.parse(body));
  expect(resolved).toMatchObject({ event_action: "resolve", dedup_key: String(opened.dedup_key) });
});
