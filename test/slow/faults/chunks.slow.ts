import { cpSync, readdirSync, readFileSync, statSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { createChain } from "../../../processors/default-chain.js";
import { readRuns } from "../../../receivers/files/read-runs.js";
import { logTo } from "../../../src/platform/log.js";
import { relayHere } from "../../relay/in-process.js";
import { watchCount } from "../../support/counters.js";
import { dagspan, scratch } from "../../support/processes.js";
import { FIXTURES, RECORDINGS, recording } from "../../support/recordings.js";
import {
  chunksOf,
  gunzippedIn,
  metric,
  newObservation,
  observationsOf,
  postObservations,
  runIdOf,
  serve,
} from "../../support/relay.js";
import { sent } from "../../support/runs.js";

const WIDE = observationsOf("1.13/wide-run");
const SECRET = "tq83-Vn2k-Lw90";
const TOKEN = "a-relay-token";
const dropped = (reason) => watchCount({ outcome: "dropped", component: "relay", reason });

async function send(relay, chunks, headers) {
  for (const chunk of chunks) expect(await postObservations(relay, [chunk], headers)).toMatchObject({ status: 200 });
}

async function restarted(relay, options) {
  await relay.close(0);
  return relayHere({ chunkDir: relay.chunkDir, ...options });
}

function age(folder) {
  const fourDaysAgo = new Date(Date.now() - 4 * 86_400_000);
  for (const name of readdirSync(folder)) utimesSync(join(folder, name), fourDaysAgo, fourDaysAgo);
}

async function fromFiles(id) {
  for await (const run of readRuns(recording(id).bodies)) return run;
}

/** A chunk for each key of the payload, and a last one that holds nothing, so that all the rest are stored. */
const byKey = (observation) =>
  chunksOf(observation, [...Object.entries(observation.payload).map(([key, part]) => ({ [key]: part })), {}]);

/** A secret that one chunk names as such, and that another holds with nothing to mark it. */
function splitSecret() {
  const observation = newObservation();
  const { dagster_run, dagster_event, ...rest } = observation.payload;
  const [named, bare, last] = chunksOf(observation, [
    { dagster_run: { ...dagster_run, run_config: { password: SECRET } } },
    { dagster_event: { ...dagster_event, message: `The server did not like ${SECRET}` } },
    rest,
  ]);
  return { named, bare, last };
}

/** What would leave. */
const cleaned = (run) => JSON.parse(JSON.stringify(createChain().cleanRun(run)));

const messageOf = (run) => cleaned(run).at(-1).attributes["dagster.run.message"];

describe("the chunks of a run", () => {
  it("give the run once, in any order and however often they come", async () => {
    const relay = await relayHere();
    await send(relay, [WIDE[2], WIDE[0], WIDE[2], WIDE[3]]);
    expect(relay.runs).toEqual([]);
    await send(relay, [WIDE[1], WIDE[1], ...WIDE]);
    expect(relay.runs).toEqual([await fromFiles("1.13/wide-run")]);
    expect(gunzippedIn(relay.chunkDir)).toBe("");
  });

  it("give it once when all come twice at the same moment", async () => {
    const relay = await relayHere();
    const answers = await Promise.all([...WIDE, ...WIDE].map((chunk) => postObservations(relay, [chunk])));
    expect(answers.map(({ status }) => status)).toEqual(Array(8).fill(200));
    expect(relay.runs).toHaveLength(1);
  });

  it("give the same spans after a restart as they do from files, references and fingerprints included", async () => {
    vi.stubEnv("CONVALESCE_FINGERPRINT_KEY", "fingerprint-key-1");
    const chunks = RECORDINGS.map(({ id }) => observationsOf(id)).map((parts) =>
      parts.length > 1 ? parts : byKey(parts[0]),
    );
    const first = await relayHere({ sealWith: [TOKEN] });
    for (const run of chunks) await postObservations(first, run.slice(0, -1));
    expect(gunzippedIn(first.chunkDir)).toContain('"$ref"');
    expect(gunzippedIn(first.chunkDir)).not.toContain("PLANTED");

    const relay = await restarted(first, { sealWith: [TOKEN] });
    for (const [index, { id }] of RECORDINGS.entries()) {
      await send(relay, chunks[index].slice(-1));
      expect(cleaned(relay.runs[index]), id).toEqual(cleaned(await fromFiles(id)));
    }
  });

  it("give the whole run after a restart when nobody has a key, if they show no secret", async () => {
    const first = await relayHere();
    await send(first, WIDE.slice(0, -1), {});
    const relay = await restarted(first);
    await send(relay, WIDE.slice(-1), {});
    expect(relay.runs.map(cleaned)).toEqual([cleaned(await fromFiles("1.13/wide-run"))]);
  });

  it("stay when the whole run could not be recorded, until the last comes again", async () => {
    const first = await relayHere();
    first.before = () => Promise.reject(new Error("The disk failed."));
    expect((await postObservations(first, WIDE)).status).toBe(503);
    const relay = await restarted(first);
    await send(relay, [WIDE[3]]);
    expect(relay.runs[0].step_stats).toHaveLength(WIDE[0].payload.step_stats.length);
  });

  it("are known for repeats after a restart", async () => {
    const first = await relayHere();
    await send(first, WIDE);
    const relay = await restarted(first);
    await send(relay, [WIDE[3]]);
    expect(await metric(relay.url, "dagspan_relay_incomplete_runs")).toBe(0);
  });

  it("must agree about their number", async () => {
    const relay = await relayHere();
    await send(relay, [WIDE[0]]);
    expect((await postObservations(relay, [{ ...WIDE[1], chunk_count: 2 }])).status).toBe(422);
    await send(relay, WIDE);
    expect(relay.runs).toHaveLength(1);
  });

  it("are set aside, counted and named, if the rest do not come, and still make their run if they do", async () => {
    const [setAside, logged] = [watchCount({ outcome: "refused", component: "relay", reason: "incomplete" }), []];
    logTo((_level, message) => logged.push(message), "warn");
    const relay = await relayHere({ limits: { chunkExpiryMs: 100 } });
    await send(relay, [WIDE[0]]);
    // The gauge can show the mark on disk before its write has been synced and counted.
    const counts = async () => [await metric(relay.url, "dagspan_relay_set_aside_runs"), setAside()];
    await vi.waitFor(async () => expect(await counts()).toEqual([1, 1]), 10_000);
    expect(logged).toEqual([expect.stringMatching(`${runIdOf(WIDE[0])}.*1 of its 4 chunks.*${relay.chunkDir}`)]);
    await send(relay, WIDE.slice(1));
    expect(relay.runs).toEqual([await fromFiles("1.13/wide-run")]);
    expect(await metric(relay.url, "dagspan_relay_set_aside_runs")).toBe(0);
  });

  it("go on ageing while the relay is down, and `dagspan spool` then lists them", async () => {
    const first = await relayHere({ chunkDir: join(process.env.DAGSPAN_STATE_DIR, "chunks") });
    await send(first, [WIDE[0]]);
    age(first.chunkDir);
    await restarted(first);
    expect(gunzippedIn(first.chunkDir)).toContain(runIdOf(WIDE[0]));
    expect((await dagspan(["spool"])).stdout).toMatch(new RegExp(`${runIdOf(WIDE[0])}.*1 of its 4 chunks`));
  });
});

describe("two relays on one folder", () => {
  async function pair() {
    const one = await relayHere();
    return [one, await relayHere({ chunkDir: one.chunkDir })];
  }

  it("send a run of which each was given some chunks, and both know it afterwards", async () => {
    const [one, two] = await pair();
    await send(one, [WIDE[0], WIDE[2]]);
    await send(two, [WIDE[1], WIDE[3]]);
    await send(one, [WIDE[1]]);
    expect([...one.runs, ...two.runs].map(cleaned)).toEqual([cleaned(await fromFiles("1.13/wide-run"))]);
    expect(gunzippedIn(one.chunkDir)).toBe("");
  });

  it("send it when its last two chunks race", async () => {
    const relays = await pair();
    const runs = Array.from({ length: 10 }, () => newObservation());
    for (const whole of runs) {
      await Promise.all(chunksOf(whole, [{}, whole.payload]).map((chunk, index) => send(relays[index], [chunk])));
    }
    expect(new Set(relays.flatMap((relay) => relay.runIds()))).toEqual(new Set(runs.map(runIdOf)));
    expect(gunzippedIn(relays[0].chunkDir)).toBe("");
  });

  it("send a run that one left whole on disk as it died", async () => {
    const [one, two] = [await relayHere({ sealWith: [TOKEN] }), await relayHere({ sealWith: [TOKEN] })];
    await send(one, WIDE.slice(0, 3));
    await send(two, WIDE.slice(3));
    cpSync(two.chunkDir, one.chunkDir, { recursive: true });
    expect((await restarted(one, { sealWith: [TOKEN] })).runs.map(cleaned)).toEqual([
      cleaned(await fromFiles("1.13/wide-run")),
    ]);
  });

  it("leave alone a file that the other is writing, and clear one that a crash left", async () => {
    const chunkDir = scratch();
    writeFileSync(join(chunkDir, "old.tmp"), "");
    age(chunkDir);
    writeFileSync(join(chunkDir, "new.tmp"), "");
    await relayHere({ chunkDir });
    expect(readdirSync(chunkDir)).toEqual(["new.tmp"]);
  });
});

describe("the chunk store", () => {
  it("when full, asks for a chunk again later, yet takes one that ends a run", async () => {
    const relay = await relayHere({ limits: { chunkStoreBytes: 6000 } });
    const [one, two] = [newObservation(), newObservation()].map((whole) => chunksOf(whole, [{}, whole.payload]));
    await send(relay, [one[0]]);
    expect((await postObservations(relay, [two[0]])).status).toBe(503);
    await send(relay, [one[1], ...two]);
    expect(relay.runs).toHaveLength(2);
  });

  it("takes new runs beside those that were set aside, which late chunks still complete", async () => {
    const options = { limits: { chunkStoreBytes: 9000 } };
    const [old, other, fresh] = [1, 2, 3].map(() => newObservation()).map((run) => chunksOf(run, [{}, run.payload]));
    const first = await relayHere(options);
    await send(first, [old[0], other[0]]);
    age(first.chunkDir);
    const relay = await restarted(first, options);
    await send(relay, [...fresh, old[1], other[1]]);
    expect(relay.runIds()).toEqual([fresh, old, other].map(([, last]) => runIdOf(last)));
  });

  it("does not acknowledge a chunk that it could not write", async () => {
    const folder = scratch();
    const relay = await relayHere({ chunkDir: join(folder, "chunks") });
    writeFileSync(join(folder, "chunks"), "in the way");
    expect((await postObservations(relay, [WIDE[0]])).status).toBe(503);
    expect((await postObservations(relay, [WIDE[0]])).status).toBe(503);
  });

  it("counts a damaged chunk, invents no run, and takes that chunk again", async () => {
    const damaged = dropped("damaged_chunk");
    const first = await relayHere();
    await send(first, WIDE.slice(0, 3));
    truncateSync(join(first.chunkDir, readdirSync(first.chunkDir).sort()[1]), 500);
    const relay = await restarted(first);
    await send(relay, [WIDE[3]]);
    expect([damaged(), relay.runs.length]).toEqual([1, 0]);
    await send(relay, [WIDE[1]]);
    expect(relay.runs).toHaveLength(1);
  });

  it("is private, and takes no path from a sender's id", async () => {
    const folder = scratch();
    const relay = await relayHere({ chunkDir: join(folder, "chunks") });
    await send(relay, [{ ...WIDE[0], observation_id: "../escaped" }]);
    const modes = readdirSync(folder, { recursive: true }).map((name) => statSync(join(folder, name)).mode & 0o777);
    expect(modes).toEqual([0o700, 0o600]);
  });
});

describe("secrets in chunks", () => {
  it("cannot be read on disk, nor can personal data, before any chunk shows them for what they are", async () => {
    const { bare } = splitSecret();
    const metadata = { owner: { text: "Jane Roe" }, card_number: { value: 4111111111111111 } };
    const steps = [
      { step_key: "load", sql: { statements: [{ statement: "insert into t values ('ada@example.com')" }] } },
    ];
    const relay = await relayHere();
    await send(relay, [{ ...bare, payload: { ...bare.payload, steps, asset_metadata: { orders: metadata } } }]);
    expect(gunzippedIn(relay.chunkDir)).toContain('"load"');
    expect(gunzippedIn(relay.chunkDir)).not.toMatch(new RegExp(`${SECRET}|Jane Roe|4111111111111111|ada@`));
  });

  it.each([
    ["named", "bare", "last"],
    ["bare", "named", "last"],
    ["bare", "last", "named"],
    ["named", "last", "bare"],
  ])("are masked in all after a restart, with only the client's key, in the order %s, %s, %s", async (...order) => {
    const chunks = splitSecret();
    const first = await relayHere();
    await send(first, [chunks[order[0]], chunks[order[1]]]);
    expect(gunzippedIn(first.chunkDir)).not.toContain(SECRET);
    const relay = await restarted(first);
    await send(relay, [chunks[order[2]]]);
    expect(messageOf(relay.runs[0])).toBe("The server did not like ***");
  });

  it.each([
    ["bare", "last"],
    ["last", "bare"],
  ])("are recalled by another relay, which is given the %s one and then the %s", async (...order) => {
    const chunks = splitSecret();
    const one = await relayHere({ sealWith: [TOKEN] });
    const two = await relayHere({ chunkDir: one.chunkDir, sealWith: ["a-new-key", TOKEN] });
    await send(one, [chunks.named]);
    await send(two, [chunks[order[0]]]);
    expect(gunzippedIn(one.chunkDir)).not.toContain(SECRET);
    await send(two, [chunks[order[1]]]);
    expect(messageOf(two.runs[0])).toBe("The server did not like ***");
  });

  it("wait for their sender when a run is left whole on disk, and only the sender has the key", async () => {
    const { named, bare, last } = splitSecret();
    const [one, two] = [await relayHere(), await relayHere()];
    await send(one, [named]);
    await send(two, [bare, last]);
    cpSync(one.chunkDir, two.chunkDir, { recursive: true });
    const relay = await restarted(two);
    await send(relay, [last]);
    expect(relay.runs.map(messageOf)).toEqual(["The server did not like ***"]);
  });

  it.each([
    ["nobody has a key", [], [], {}],
    ["the key has changed", [TOKEN], ["another-token"], undefined],
  ])("cost the run its text, and no more, when %s", async (_, before, after, headers) => {
    const { named, bare, last } = splitSecret();
    last.payload.steps = [{ step_key: "load", config: { name: SECRET }, sql: { statements: [{ statement: SECRET }] } }];
    const first = await relayHere({ sealWith: before });
    await send(first, [named], headers);
    const relay = await restarted(first, { sealWith: after });
    await send(relay, [bare]);
    expect(gunzippedIn(relay.chunkDir)).not.toContain(SECRET);
    await send(relay, [last]);
    expect(JSON.stringify(relay.runs)).not.toContain(SECRET);
    expect(relay.runs[0].excluded).toContainEqual({
      path: "dagster_event",
      reason: expect.stringMatching(/^text not/),
    });
  });

  it("leave every recorded run its outline when they cannot be recalled", async () => {
    const outline = (run) =>
      cleaned(run).map(({ name, startTime, endTime, status }) => [name, startTime, endTime, status.code]);
    const chunks = RECORDINGS.map(({ id }) => observationsOf(id)).flatMap(([whole, isSplit], index) =>
      isSplit ? [] : [[RECORDINGS[index].id, ...chunksOf(whole, [{ other: { password: SECRET } }, whole.payload])]],
    );
    const first = await relayHere({ sealWith: [TOKEN] });
    for (const [, named] of chunks) await send(first, [named]);
    const relay = await restarted(first);
    for (const [id, , rest] of chunks) {
      await send(relay, [rest]);
      expect(outline(relay.runs.at(-1)), id).toEqual(outline(await fromFiles(id)));
    }
  });

  it("are sealed by `dagspan serve` with its token", async () => {
    const { named, bare, last } = splitSecret();
    const [options, headers] = [
      { args: ["--to", "json"], env: { DAGSPAN_TOKEN: TOKEN } },
      { authorization: `Bearer ${TOKEN}` },
    ];
    const first = await serve(options);
    await postObservations(first, [named], headers);
    await first.stop("SIGKILL");
    const relay = await serve(options);
    await postObservations(relay, [bare, last], headers);
    await relay.stop("SIGTERM");
    expect(relay.output.stdout).toContain("did not like ***");
  });

  it("leave a setting the fingerprint of its real value", async () => {
    const [known] = JSON.parse(readFileSync(join(FIXTURES, "cases/settings.json"), "utf8")).collection;
    vi.stubEnv("CONVALESCE_INGEST_KEY", known.ingest_key);
    const items = Object.entries(known.env).map(([name, value]) => ({ kind: "environment", name, value }));
    const observation = newObservation();
    const [notes, run] = chunksOf(observation, [
      { steps: [{ step_key: "load", settings: { items } }] },
      { dagster_run: observation.payload.dagster_run },
    ]);
    const first = await relayHere();
    await send(first, [notes]);
    expect(gunzippedIn(first.chunkDir)).not.toContain(known.env.API_KEY);
    const relay = await restarted(first);
    await send(relay, [run]);
    expect((await sent(relay.runs[0])).payload.steps[0].settings).toEqual(known.expected);
  });
});
