import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { startConvalesce } from "../support/convalesce-receiver.js";
import { dagspan } from "../support/processes.js";
import { recording } from "../support/recordings.js";
import { STORED_V1 } from "../support/stored.js";

// Written for http://127.0.0.1:4 and INGEST_KEY: one run that waits in two chunks, and one that was refused.
const FIXTURE = join(STORED_V1, "spool");
const FOLDER = readdirSync(FIXTURE).find((name) => name.startsWith("convalesce-"));
const WAITING = recording("1.13/canceled-in-queue").truth.run_id;
const REFUSED = recording("1.7/canceled-in-queue").truth.run_id;

let receiver = null;
beforeEach(async () => {
  receiver = await startConvalesce();
});
afterEach(() => receiver.close());

it("says when nothing waits", async () => {
  expect(await dagspan(["spool"])).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Nothing waits in /) });
  expect(await dagspan(["spool", "flush"])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("Nothing waits."),
  });
});

describe("with a spool of format version 1", () => {
  beforeEach(() =>
    cpSync(join(FIXTURE, FOLDER), join(process.env.DAGSPAN_STATE_DIR, "spool", FOLDER), { recursive: true }),
  );

  it("shows what waits and what was refused, and why, with no settings", async () => {
    const { stdout } = await dagspan(["spool"]);
    expect(stdout.split("\n")).toEqual([
      expect.stringMatching(new RegExp(`^Convalesce at 127.0.0.1:4 .*${FOLDER}`)),
      expect.stringMatching(/^ {2}1 run waits, the oldest for /),
      "    last try: Convalesce at 127.0.0.1:4 is not available (503).",
      "  1 run refused: Convalesce refused the data (422): unknown field.",
      "",
    ]);
    const reports = JSON.parse((await dagspan(["spool", "--json"])).stdout);
    expect(reports).toMatchObject([{ id: FOLDER, name: "convalesce", waiting: 1, refused: 1, damaged: 0 }]);
  });

  it("sends to another address only when told to, and the refused only on request", async () => {
    const flush = (...args) => dagspan(["spool", "flush", ...args], { env: receiver.env });
    expect(await flush()).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`dagspan spool flush --from ${FOLDER}`),
    });
    expect(receiver.requests).toEqual([]);

    const taken = await flush("--from", FOLDER);
    expect([taken.code, receiver.runIds()]).toEqual([0, [WAITING]]);
    expect(taken.stderr).toContain("Add --refused");
    expect(taken.stderr).not.toContain("--from");

    expect((await flush("--refused")).code).toBe(0);
    expect(receiver.runIds()).toEqual([WAITING, REFUSED]);
  });

  it("fails a flush that has no destination for it", async () => {
    expect(await dagspan(["spool", "flush"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("1 run waits for Convalesce"),
    });
    expect(await dagspan(["spool", "flush", "--from", FOLDER])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("no convalesce destination"),
    });
  });
});

it.each([
  ["that was never accepted", []],
  ["that was revoked", [recording("1.13/op-failure")]],
])("moves what waits under a key %s only when told to, and names that command", async (_, earlier) => {
  const run = recording("1.7/op-failure");
  for (const { debug } of earlier) await dagspan(["send", debug], { env: receiver.env });
  const sent = earlier.map(({ truth }) => truth.run_id);
  receiver.key = "another-account-1";
  const { stderr } = await dagspan(["send", run.debug], { env: receiver.env });
  const env = { ...receiver.env, CONVALESCE_INGEST_KEY: receiver.key };
  const flush = await dagspan(["spool", "flush"], { env });
  expect([flush.code, receiver.runIds()]).toEqual([1, sent]);

  const [, command] = /`dagspan (spool flush --from \S+)`/.exec(stderr);
  expect(flush.stderr).toContain(command);
  expect((await dagspan(command.split(" "), { env })).code).toBe(0);
  expect(receiver.runIds()).toEqual([...sent, run.truth.run_id]);
});
