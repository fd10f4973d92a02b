import { readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { Delivery } from "../../src/delivery/delivery.js";
import { pointOutOtherFolders } from "../../src/delivery/other-folders.js";
import { DELIVERY_SETTINGS } from "../../src/delivery/settings.js";
import { log, logTo } from "../../src/platform/log.js";
import { readSettings, SettingError } from "../../src/platform/settings.js";
import { watchCount } from "../support/counters.js";
import { scratch } from "../support/processes.js";

const OK = { status: "success" };
const DOWN = { status: "retryable", cause: "It is down." };
const WRONG_KEY = { status: "retryable", cause: "Wrong key.", fix: "fix KEY", keyRefused: true };
const REFUSED = { status: "refused", cause: "It is bad." };
const never = () => new Promise(() => {});

const item = (...parts) => ({ count: 1, parts: parts.map((part) => Buffer.from(part)) });
const names = (amount) => Array.from({ length: amount }, (_, index) => `item-${index}`);
const items = (texts) => texts.map((text) => item(text));
const until = (condition) => vi.waitFor(condition, { timeout: 60_000, interval: 20 });

/** A delivery to a destination in memory, which answers as `answer` says. */
function open({ answer = () => OK, settings = {}, ...overrides } = {}) {
  const seen = { answer, requests: [], received: [], times: [] };
  const destination = {
    name: "test",
    label: "the test",
    unit: "run",
    format: "text",
    address: "https://one.example",
    credential: "secret-key-1",
    maxItems: 50,
    maxBytes: 1000,
    async send(parts) {
      const texts = parts.map(String);
      seen.requests.push(texts);
      seen.times.push(performance.now());
      const result = await seen.answer(texts);
      if (result.status === "success") seen.received.push(...texts);
      return result;
    },
    ...overrides,
  };
  const delivery = new Delivery(
    destination,
    readSettings(DELIVERY_SETTINGS, { shutdownTimeoutMs: 0, ...settings }),
    log,
  );
  onTestFinished(() => delivery.shutdown());
  const files = (state) => readdirSync(delivery.folder.path).filter((file) => file.endsWith(state));
  return Object.assign(seen, { delivery, files, path: (state) => join(delivery.folder.path, files(state)[0]) });
}

/** Leaves items in the spool, as a process that could not deliver them would. */
async function leave(texts, options = {}) {
  const earlier = open({ answer: () => DOWN, ...options, settings: { maxRetries: 0 } });
  await earlier.delivery.accept(items(texts));
  await earlier.delivery.flush();
  await earlier.delivery.shutdown();
  return earlier;
}

let logged = [];
beforeEach(() => {
  logged = [];
  logTo((_level, message) => logged.push(message));
});

describe("accepting", () => {
  it("has many items in one private file by the time it resolves, and removes it after a success", async () => {
    const answer = {};
    const gate = new Promise((resolve) => Object.assign(answer, { resolve }));
    const { delivery, files, received } = open({ answer: () => gate });
    await Promise.all(names(20).map((name) => delivery.accept([item(name)])));
    expect(files("ing")).toHaveLength(1);
    await until(() => expect(files(".sending")).toHaveLength(1));
    const path = join(delivery.folder.path, files(".sending")[0]);
    expect(readFileSync(path, "utf8")).toContain(names(20).join(""));
    expect([statSync(path).mode & 0o777, statSync(delivery.folder.path).mode & 0o777]).toEqual([0o600, 0o700]);

    answer.resolve(OK);
    await delivery.flush();
    expect(received).toEqual(names(20));
    expect(files("")).toEqual(["destination.json"]);
  });

  it("keeps each request within the count and the bytes", async () => {
    const { delivery, requests, received } = open({ maxItems: 7, maxBytes: 200 });
    const texts = names(100).map((name, index) => name.padEnd((index * 37) % 90, "."));
    await delivery.accept(items(texts));
    await delivery.flush();
    expect(received.toSorted()).toEqual(texts.toSorted());
    expect(Math.max(...requests.map((request) => request.length))).toBeLessThanOrEqual(7);
    expect(Math.max(...requests.map((request) => request.join("").length))).toBeLessThanOrEqual(200);
  });

  it("waits for room while draining makes some", async () => {
    const { delivery, received } = open({ settings: { spoolMaxBytes: 400, fullTimeoutMs: 60_000 } });
    await Promise.all(names(30).map((name) => delivery.accept([item(name)])));
    await delivery.flush();
    expect(received.toSorted()).toEqual(names(30).toSorted());
  });

  it("fails as full when no room comes, and counts it", async () => {
    const refused = watchCount({ outcome: "refused", component: "test", reason: "full" });
    const { delivery } = open({ answer: () => DOWN, settings: { spoolMaxBytes: 400, fullTimeoutMs: 50 } });
    await delivery.accept([item("a".repeat(200))]);
    await expect(delivery.accept([item("b".repeat(200))])).rejects.toMatchObject({
      reason: "full",
      message: expect.stringContaining("limit of 400 bytes"),
    });
    expect([refused(), delivery.status().waiting]).toEqual([1, 1]);
  });

  it("delivers an item that is larger than the spool, and leaves it the caller's in an outage", async () => {
    const seen = open({ settings: { spoolMaxBytes: 400, fullTimeoutMs: 0, maxRetries: 0 } });
    await seen.delivery.accept([item("a".repeat(500))]);
    expect(seen.received).toEqual(["a".repeat(500)]);
    seen.answer = () => DOWN;
    await expect(seen.delivery.accept([item("b".repeat(500))])).rejects.toMatchObject({
      reason: "unavailable",
      message: expect.stringMatching(/^It is down\. .*DAGSPAN_SPOOL_MAX_BYTES/),
    });
  });

  it("delivers past refused items that fill the spool, and deletes none of them", async () => {
    const answer = ([text]) => (text.startsWith("bad") ? REFUSED : OK);
    const { delivery, received, files } = open({ answer, settings: { spoolMaxBytes: 400, fullTimeoutMs: 0 } });
    await delivery.accept([item("bad".repeat(90))]);
    await delivery.flush();
    await delivery.accept([item("good")]);
    await expect(delivery.accept([item("bad")])).rejects.toMatchObject({ reason: "refused" });
    expect([received, files(".refused").length]).toEqual([["good"], 1]);
    expect(logged.filter((line) => line.includes("dagspan spool flush --refused"))).toHaveLength(1);
  });

  it("stops at start-up when the spool cannot be kept", () => {
    const file = join(scratch(), "file");
    writeFileSync(file, "");
    expect(() => open({ settings: { spoolDir: join(file, "spool") } })).toThrow(SettingError);
  });

  it("goes on after its folder is deleted", async () => {
    const { delivery, received } = open();
    await delivery.accept([item("before")]);
    await delivery.flush();
    rmSync(delivery.folder.path, { recursive: true });
    await delivery.accept([item("after")]);
    await delivery.flush();
    expect(received).toEqual(["before", "after"]);
  });

  it("turns items away after shutdown", async () => {
    const { delivery } = open();
    await delivery.shutdown();
    await expect(delivery.accept([item("late")])).rejects.toThrow("shut down");
  });
});

describe("draining", () => {
  it("sends what an earlier process left, unasked, in few requests", async () => {
    const earlier = open({ answer: never });
    for (const name of names(12)) await earlier.delivery.accept([item(name)]);
    await earlier.delivery.shutdown();
    const { received, requests } = open({ maxBytes: 10_000 });
    await until(() => expect(received).toEqual(names(12)));
    expect(requests).toHaveLength(1);
  });

  it("retries without new traffic, warns once, and says when it works again", async () => {
    const seen = open({ answer: () => DOWN, settings: { maxRetries: 0 } });
    await seen.delivery.accept([item("a")]);
    await until(() => expect(seen.requests.length).toBeGreaterThan(2));
    expect(seen.delivery.status()).toMatchObject({ waiting: 1, fault: DOWN });
    expect(seen.delivery.status().oldestAgeSeconds).toBeGreaterThan(0.3);
    seen.answer = () => OK;
    await until(() => expect(logged).toHaveLength(2));
    expect(logged).toEqual([
      "It is down. Everything is kept in the spool and retried.",
      "Delivery to the test works again.",
    ]);
    expect(seen.received).toEqual(["a"]);
  });

  it("sends nothing before Retry-After has passed, even for a flush", async () => {
    const seen = open({ answer: () => (seen.requests.length === 1 ? { ...DOWN, retryAfterMs: 700 } : OK) });
    await seen.delivery.accept([item("a")]);
    await until(() => expect(seen.delivery.status().fault).toBeDefined());
    await seen.delivery.accept([item("b")]);
    await seen.delivery.flush();
    expect(seen.received).toEqual(["a", "b"]);
    expect(seen.times[1] - seen.times[0]).toBeGreaterThanOrEqual(700);
  });

  it("does not keep a flush waiting for a Retry-After of minutes", async () => {
    const { delivery, requests } = open({ answer: () => ({ ...DOWN, retryAfterMs: 600_000 }) });
    await delivery.accept([item("a")]);
    await delivery.flush();
    expect([requests.length, delivery.status().waiting]).toEqual([1, 1]);
  });

  it("takes a throw as a reason to retry", async () => {
    const seen = open({ answer: () => (seen.requests.length === 1 ? Promise.reject(new Error("No route.")) : OK) });
    await seen.delivery.accept([item("a")]);
    await seen.delivery.flush();
    expect(seen.received).toEqual(["a"]);
  });

  it("gets the neighbours past an item that always fails", async () => {
    const { delivery, received } = open({ maxItems: 8, answer: (texts) => (texts.includes("item-2") ? DOWN : OK) });
    await delivery.accept(items(names(5)));
    await until(() => expect(received.toSorted()).toEqual(["item-0", "item-1", "item-3", "item-4"]));
    await until(() => expect(delivery.status().waiting).toBe(1));
  });

  it("sends new items during the pause that an item which always fails has earned", async () => {
    const seen = open({ answer: (texts) => (texts.includes("bad") ? DOWN : OK), settings: { maxRetries: 0 } });
    await seen.delivery.accept([item("bad")]);
    while (seen.requests.length < 9) await seen.delivery.flush();
    const earlier = seen.requests.length;
    await seen.delivery.accept([item("good")]);
    await vi.waitFor(() => expect(seen.received).toEqual(["good"]), 10_000);
    expect(seen.requests[earlier]).toEqual(["good"]);
  });

  it("keeps the order through an outage when asked to", async () => {
    const seen = open({ inOrder: true, maxItems: 1, answer: () => (seen.requests.length < 3 ? DOWN : OK) });
    for (const name of names(5)) await seen.delivery.accept([item(name)]);
    await seen.delivery.flush();
    expect(seen.received).toEqual(names(5));
  });

  it("goes on with an item's next part after a pause", async () => {
    const throttled = { ...DOWN, retryAfterMs: 0 };
    const seen = open({ maxItems: 1, answer: () => (seen.requests.length % 2 === 0 ? throttled : OK) });
    await seen.delivery.accept([item("a", "b", "c")]);
    await seen.delivery.flush();
    expect(seen.received).toEqual(["a", "b", "c"]);
    expect(seen.delivery.status()).toMatchObject({ delivered: 1, waiting: 0 });
  });

  it("abandons a destination that hangs, frees the batch and says where it is", async () => {
    const { delivery, files } = open({ answer: never, settings: { shutdownTimeoutMs: 100 } });
    await delivery.accept(items(["a", "b"]));
    await delivery.shutdown();
    expect(files(".waiting")).toHaveLength(1);
    expect(logged).toEqual([expect.stringContaining("2 runs wait in the spool")]);
  });

  it("does not answer at shutdown for what a busy neighbour adds meanwhile", async () => {
    const neighbour = open({ answer: never });
    const answer = async () => neighbour.delivery.accept([item("theirs")]).then(() => OK);
    const own = open({ answer, settings: { shutdownTimeoutMs: 60_000 } });
    await own.delivery.accept([item("ours")]);
    await own.delivery.shutdown();
    expect([own.received, own.delivery.status().waiting, logged]).toEqual([["ours"], 0, []]);
  });

  it("counts what a destination says it threw away", async () => {
    const { delivery } = open({ answer: () => ({ ...OK, rejected: { count: 2, cause: "Two were too old." } }) });
    await delivery.accept(items(names(5)));
    await delivery.flush();
    expect(delivery.status()).toMatchObject({ delivered: 3, failed: 2, waiting: 0 });
    expect(logged).toEqual(["Two were too old."]);
  });
});

describe("setting aside", () => {
  it("splits a refused request down to the bad item, and keeps that with its cause", async () => {
    const refused = watchCount({ outcome: "refused", component: "test" });
    const { delivery, received, path } = open({ answer: (texts) => (texts.includes("item-5") ? REFUSED : OK) });
    await delivery.accept(items(names(9)));
    await delivery.flush();
    expect(received).toEqual(names(9).toSpliced(5, 1));
    expect(readFileSync(path(".refused"), "utf8")).toMatch(/"cause":"It is bad\.".*\nitem-5$/);
    expect(delivery.status()).toMatchObject({ delivered: 8, refused: 1, failed: 1, waiting: 0 });
    expect(refused()).toBe(1);
  });

  it("sends no further part of a refused item, and keeps all its parts for another try", async () => {
    const seen = open({ maxItems: 1, answer: ([text]) => (text === "b" ? REFUSED : OK) });
    await seen.delivery.accept([item("a", "b", "c")]);
    await seen.delivery.flush();
    expect(seen.received).toEqual(["a"]);

    seen.answer = () => OK;
    await seen.delivery.requeueRefused();
    await seen.delivery.flush();
    expect(seen.received).toEqual(["a", "a", "b", "c"]);
  });

  it("sets aside an item that gets an answer which is not to be retried, once others pass", async () => {
    const answer = (texts) => (texts.includes("bad") ? { ...DOWN, mayBeData: true } : OK);
    const { delivery, received } = open({ answer, settings: { maxRetries: 1 } });
    await delivery.accept([item("bad")]);
    await delivery.flush();
    expect(delivery.status()).toMatchObject({ waiting: 1, refused: 0 });
    await delivery.accept([item("good")]);
    await until(() => expect(received).toEqual(["good"]));
    await delivery.flush();
    expect(delivery.status()).toMatchObject({ waiting: 0, refused: 1, fault: undefined });
  });

  it("sets nothing aside while every item gets that answer", async () => {
    const seen = open({ settings: { maxRetries: 0 } });
    await seen.delivery.accept([item("first")]);
    await seen.delivery.flush();
    seen.answer = () => ({ ...DOWN, mayBeData: true });
    await seen.delivery.accept(items(names(3)));
    while (seen.requests.length < 12) await seen.delivery.flush();
    seen.answer = () => OK;
    await seen.delivery.flush();
    expect(seen.delivery.status()).toMatchObject({ delivered: 4, refused: 0 });
  });

  it("saves the intact items of a truncated file", async () => {
    const dropped = watchCount({ outcome: "dropped", component: "test", reason: "damaged_file" });
    const path = (await leave(names(4))).path(".waiting");
    truncateSync(path, statSync(path).size - 8);
    const { delivery, received, files } = open();
    await delivery.flush();
    expect(received).toEqual(["item-0", "item-1"]);
    expect([dropped(), files(".damaged").length]).toEqual([2, 1]);
    expect(delivery.status()).toMatchObject({ damaged: 2, failed: 2, waiting: 0 });
  });

  it("leaves alone files that are not its own, such as a later version's", async () => {
    const { delivery: earlier } = await leave(["a"]);
    const strangers = ["notes.txt", "v2-1700000000000-00aa-1-9.waiting"];
    for (const file of strangers) writeFileSync(join(earlier.folder.path, file), "something");
    const { delivery, received, files } = open();
    await delivery.flush();
    expect(received).toEqual(["a"]);
    expect(files("").toSorted()).toEqual(["destination.json", ...strangers]);
  });
});

describe("whose data it is", () => {
  it.each([
    ["another key", WRONG_KEY, { credential: "secret-key-2" }],
    ["another address", WRONG_KEY, { address: "https://two.example" }],
    ["another format", WRONG_KEY, { format: "binary" }],
  ])("does not pass what waits to %s, and says how to", async (_case, answer, change) => {
    const earlier = await leave(["a"], { answer: () => answer });
    const { delivery, requests } = open(change);
    await delivery.flush();
    await pointOutOtherFolders([delivery], log);
    expect(requests).toEqual([]);
    expect(logged.at(-1)).toContain(`dagspan spool flush --from ${earlier.delivery.folder.id}`);
  });

  it("stores neither the address nor the key", async () => {
    const { delivery, files } = await leave(["a"], { answer: () => WRONG_KEY });
    const stored = files("").map((file) => file + readFileSync(join(delivery.folder.path, file), "utf8"));
    expect(stored).toHaveLength(3);
    expect(delivery.folder.path + stored.join()).not.toMatch(/secret-key|one\.example/);
  });
});

describe("without a spool", () => {
  const settings = { spool: false };

  it("accepts on delivery, after retries, and writes nothing", async () => {
    const seen = open({ settings, answer: () => (seen.requests.length < 3 ? DOWN : OK) });
    await seen.delivery.accept(items(["a", "b"]));
    expect(seen.received).toEqual(["a", "b"]);
    expect(readdirSync(process.env.DAGSPAN_STATE_DIR)).toEqual([]);
  });

  it("fails loudly once the retries are spent", async () => {
    const { delivery, requests } = open({ settings: { ...settings, maxRetries: 1 }, answer: () => DOWN });
    await expect(delivery.accept([item("a")])).rejects.toThrow("It is down. The spool is off, so nothing was kept.");
    expect(requests).toHaveLength(2);
  });

  it("fails only the caller whose item was refused", async () => {
    const { delivery } = open({ settings, answer: (texts) => (texts.includes("bad") ? REFUSED : OK) });
    const outcomes = await Promise.allSettled([delivery.accept([item("good")]), delivery.accept([item("bad")])]);
    expect(outcomes).toMatchObject([{ status: "fulfilled" }, { reason: { reason: "refused" } }]);
  });

  it("fails what still hangs at shutdown", async () => {
    const { delivery } = open({ settings, answer: never });
    const outcome = expect(delivery.accept([item("a")])).rejects.toThrow("had not answered");
    await delivery.shutdown();
    await outcome;
  });
});
