import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { APPRISE, requestsFor, storedText } from "../../support/alerting.js";
import { offlineApprise, startChannel } from "../../support/apprise.js";
import { tick, watchingAlerts } from "../../support/conditions.js";
import { madeRun } from "../../support/made-runs.js";
import { STORED_V1 } from "../../support/stored.js";

it("tells of 100 sensors in one digest, each with its cause and link, and of their end in one more", async () => {
  const channel = await startChannel();
  const { pipeline, survey } = watchingAlerts({ urls: channel.url, apprisePath: APPRISE, minIntervalSeconds: 600 });
  const ticks = Array.from({ length: 100 }, (_, index) => tick(`s${index}`, "OSError: password=PLANTEDpass9Zq"));
  await survey("tick", ticks);
  await survey("tick");
  await pipeline.shutdown();
  expect(channel.messages.map(({ type, title }) => [type, title])).toEqual([
    ["failure", "Ticks fail: sensor s0, sensor s1, sensor s2 and 97 more"],
    ["success", "Ticks no longer fail: sensor s0, sensor s1, sensor s2 and 97 more"],
  ]);
  const entries = channel.messages[0].message.split("\n\n");
  expect(entries).toEqual(ticks.map(({ name, url }) => `sensor ${name} in shop\nError: OSError: password=***\n${url}`));
  expect(storedText()).not.toContain("PLANTED");
});

it("opens one incident for a code location's ticks, and resolves it when the last is mended", async () => {
  const { path, requests } = await offlineApprise("2.4.0");
  const { pipeline, survey } = watchingAlerts({ urls: "pagerduty://key@api", apprisePath: path });
  for (const holding of [[tick("a"), tick("b")], [tick("b")], [tick("c")], []]) await survey("tick", holding);
  await pipeline.shutdown();
  const events = requests().map(({ body }) => JSON.parse(body));
  expect(events.map((event) => event.event_action)).toEqual(["trigger", "trigger", "resolve"]);
  expect(events.map((event) => event.dedup_key)).toEqual(Array(3).fill(String(events[0].dedup_key)));
});

it("opens one incident for a job's silent runs, and resolves it when the last has ended", async () => {
  const silent = (id) => madeRun({ id, status: "STARTED", dagspan: { silent_seconds: 7300 } });
  const events = async (...runs) =>
    (await requestsFor("2.4.0", "pagerduty://key@api", runs)).map(({ body }) => JSON.parse(body));
  const opened = [...(await events(silent("a"))), ...(await events(silent("b")))];
  expect(await events(madeRun({ id: "a", status: "CANCELED" }), madeRun({ id: "c" }))).toEqual([]);
  const all = [...opened, ...(await events(madeRun({ id: "b" })))];
  expect(all.map((event) => event.event_action)).toEqual(["trigger", "trigger", "resolve"]);
  expect(all.map((event) => event.dedup_key)).toEqual(Array(3).fill(String(all[0].dedup_key)));
});

it("remembers a condition in a state file that was written before there were any", async () => {
  cpSync(join(STORED_V1, "alerts"), join(process.env.DAGSPAN_STATE_DIR, "alerts"), { recursive: true });
  const channel = await startChannel();
  const broken = { key: "shop", name: "shop", url: "http://127.0.0.1:3000/locations", error: "ImportError: no pandas" };
  for (const holding of [[broken], [broken], []]) {
    const { pipeline, survey } = watchingAlerts({ urls: channel.url, apprisePath: APPRISE });
    await survey("location", holding);
    await pipeline.shutdown();
  }
  expect(channel.titles()).toEqual(["Code location does not load: shop", "Code location no longer fails: shop"]);
});
