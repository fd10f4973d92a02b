// Real processes against a receiver that fails. Each scenario ends with the same four assertions.
import { readdirSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { it as base, describe, expect, vi } from "vitest";
import { startConvalesce } from "../../support/convalesce-receiver.js";
import { madeUpRun } from "../../support/made-up-run.mjs";
import { startOtlpReceiver } from "../../support/otlp-receiver.js";
import { CLI, ROOT, scratch, start } from "../../support/processes.js";
import { recording } from "../../support/recordings.js";

const PRODUCER = join(ROOT, "test/support/producer.mjs");
const until = (condition) => vi.waitFor(condition, { timeout: 90_000, interval: 25 });

async function startWorld() {
  const receiver = await startConvalesce();
  const state = scratch();
  const children = [];
  const launch = (command, env) => {
    const child = start(command[0], command.slice(1), { env: { ...receiver.env, DAGSPAN_STATE_DIR: state, ...env } });
    children.push(child);
    return child;
  };
  const ids = (word, among = children) =>
    among.flatMap(({ output }) =>
      [...output.stdout.matchAll(new RegExp(`^${word} (\\S{36})`, "gm"))].map(([, id]) => id),
    );
  const world = {
    receiver,
    ids,
    produce: (plan, { env, under = [] } = {}) =>
      launch([...under, process.execPath, PRODUCER, JSON.stringify(plan)], env),
    dagspan: (args, env) => launch([process.execPath, CLI, ...args], env).ended,
    files: (ending) =>
      readdirSync(state, { recursive: true })
        .filter((file) => file.endsWith(ending))
        .map((file) => join(state, file)),
    arrived: () => until(() => expect(receiver.runIds()).toEqual(expect.arrayContaining(ids("accepted")))),

    async expectNothingLost({ except = 0 } = {}) {
      const fresh = world.produce({ count: 2 });
      expect((await fresh.ended).code).toBe(0);
      const arrived = new Set(receiver.runIds());
      const offered = new Set(ids("offered"));
      expect(
        ids("accepted").filter((id) => !arrived.has(id)),
        "accepted, and never arrived",
      ).toHaveLength(except);
      expect(
        [...arrived].filter((id) => !offered.has(id)),
        "invented",
      ).toEqual([]);
      for (const { payload } of receiver.observations) {
        expect(payload, "intact").toEqual(madeUpRun(payload.dagster_run.run_id, payload.notes.length * 200));
      }
      expect(
        ids("accepted", [fresh]).filter((id) => arrived.has(id)),
        "new data",
      ).toHaveLength(2);
      expect([...world.files(".waiting"), ...world.files(".sending")]).toEqual([]);
    },
    close: () => Promise.all([...children.map((child) => child.stop()), receiver.close()]),
  };
  return world;
}

const it = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
  world: async ({}, use) => {
    const world = await startWorld();
    await use(world);
    await world.close();
  },
});

describe.concurrent("nothing accepted is lost", () => {
  it("when the process is killed at random moments", async ({ world }) => {
    const plan = { count: 100_000, size: [2000, 2000, 60_000], options: { maxBodyBytes: 25_000 } };
    for (const delayMs of fc.sample(fc.noBias(fc.nat(150)), { numRuns: 6, seed: 5 })) {
      const producer = world.produce(plan);
      await until(() => expect(producer.output.stdout).toContain("accepted"));
      await sleep(delayMs);
      expect((await producer.stop("SIGKILL")).signal).toBe("SIGKILL");
    }
    await world.expectNothingLost();
  });

  it("when a process dies in the middle of a request: one that is already running takes over its claim", async ({
    world,
  }) => {
    world.receiver.hang();
    const doomed = world.produce({ count: 3, end: "stay", options: { timeoutSeconds: 600 } });
    await until(() => expect([world.ids("accepted").length, world.files(".waiting")]).toEqual([3, []]));
    await until(() => expect(world.receiver.requests).toHaveLength(world.files(".sending").length));
    await world.receiver.recover();
    world.produce({ count: 0, end: "stay" });
    await doomed.stop("SIGKILL");
    await world.arrived();
    await world.expectNothingLost();
  });

  it("in an outage, after which the spool drains with no new traffic", async ({ world }) => {
    await world.receiver.down();
    world.produce({ count: 60, end: "stay" });
    await until(() => expect([world.ids("accepted").length, world.files("fault.json").length]).toEqual([60, 1]));
    await world.receiver.recover();
    await world.arrived();
    await world.expectNothingLost();
  });

  it("on 429, whose Retry-After is kept", async ({ world }) => {
    world.receiver.fail(429, { times: 1, headers: { "retry-after": "2" } });
    await world.produce({ count: 1 }).ended;
    const [limited, next] = world.receiver.requests;
    expect([limited.status, next.status]).toEqual([429, 200]);
    expect(next.at - limited.at).toBeGreaterThanOrEqual(1990);
    await world.expectNothingLost();
  });

  it("when the destination hangs: the wait is bounded and it is tried again", async ({ world }) => {
    world.receiver.hang();
    const options = { timeoutSeconds: 600, shutdownTimeoutMs: 300 };
    expect((await world.produce({ count: 5, end: "shutdown", options }).ended).code).toBe(0);
    expect([world.ids("accepted").length, world.receiver.runIds()]).toEqual([5, []]);
    world.receiver.hang({ times: 1 });
    world.produce({ count: 0, end: "stay", options: { timeoutSeconds: 1 } });
    await world.arrived();
    await world.expectNothingLost();
  });

  it("when the key is wrong and then corrected", async ({ world }) => {
    const env = { CONVALESCE_INGEST_KEY: "cvl_mistyped_0a1B2c3D4e5F" };
    await world.produce({ count: 3 }, { env }).ended;
    const { code, stderr } = await world.dagspan(["spool", "flush"], env);
    const [, folder] =
      /refused the key \(401\)\. 3 runs wait in the spool; fix CONVALESCE_INGEST_KEY, then run `dagspan spool flush --from (\S+)`/.exec(
        stderr,
      );
    expect(code).toBe(1);
    expect(await world.dagspan(["spool", "flush", "--from", folder])).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("Sent 3 runs"),
    });
    await world.expectNothingLost();
  });

  it("when a file is truncated, but for the run that was cut, which is reported", async ({ world }) => {
    await world.receiver.down();
    await world.produce({ count: 12, options: { maxRetries: 0 } }).ended;
    const [file] = world.files(".waiting");
    truncateSync(file, statSync(file).size - 100);
    await world.receiver.recover();
    const { code, stderr } = await world.dagspan(["spool", "flush"]);
    expect([code, world.files(".damaged").length]).toEqual([1, 1]);
    expect(stderr).toMatch(/A damaged spool file cost 1 run\.[\s\S]*Sent 11 runs/);
    await world.expectNothingLost({ except: 1 });
  });

  it("when the disk is full: what does not fit fails loudly, and leaves no part behind", async ({ world }) => {
    // The kernel lets this process write no file over 64 KiB.
    const under = ["bash", "-c", 'ulimit -f 64 && exec "$@"', "bash"];
    const plan = { count: 12, size: [30_000, 30_000, 100_000], options: { fullTimeoutMs: 200 } };
    const { stdout } = await world.produce(plan, { under }).ended;
    expect(stdout.match(/^failed \S+ full The disk is full/gm)).toHaveLength(4);
    expect([world.ids("accepted").length, world.files(".tmp")]).toEqual([8, []]);
    await world.expectNothingLost();
  });

  it("with two drainers, which send nothing twice", async ({ world }) => {
    await world.receiver.down();
    await world.produce({ count: 200, atOnce: 1, options: { maxRetries: 0 } }).ended;
    const drainers = [1, 2].map(() => world.produce({ count: 1, end: "stay", options: { batchSize: 1 } }));
    await until(() => expect(world.ids("accepted", drainers)).toHaveLength(2));
    await world.receiver.recover();
    await world.arrived();
    await world.expectNothingLost();
    expect(world.receiver.repeats).toBe(0);
  });

  it("when the host just ends: retries do not keep it alive", async ({ world }) => {
    await world.receiver.down();
    expect((await world.produce({ count: 3, end: "nothing" }).ended).code).toBe(0);
    expect(world.ids("accepted")).toHaveLength(3);
    await world.receiver.recover();
    await world.expectNothingLost();
  });

  it("when one destination hangs and another does not, which goes on", async ({ world }) => {
    const otlp = await startOtlpReceiver();
    const { debug, truth } = recording("1.13/op-failure");
    world.receiver.hang();
    const sending = world.dagspan(["send", debug], { ...otlp.env, CONVALESCE_TIMEOUT: "600" });
    await until(() => expect(otlp.text()).toContain(truth.run_id));
    await until(() => expect(world.receiver.requests).toHaveLength(1));
    await otlp.close();
    expect(world.receiver.runIds()).toEqual([]);

    await world.receiver.down();
    await world.receiver.recover();
    await sending;
    await world.dagspan(["spool", "flush"]);
    expect(world.receiver.runIds()).toEqual([truth.run_id]);
  });
});
