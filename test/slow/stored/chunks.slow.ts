import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { relayHere } from "../../relay/in-process.js";
import { startConvalesce } from "../../support/convalesce-receiver.js";
import { scratch } from "../../support/processes.js";
import { chunksOf, observationsOf, postObservations, serve } from "../../support/relay.js";
import { STORED_V1 } from "../../support/stored.js";

/** What a relay on this state folder delivers for these observations, and how many runs it is left waiting for. */
async function relayed(stateDir, observations) {
  const convalesce = await startConvalesce();
  onTestFinished(convalesce.close);
  const relay = await serve({ env: { ...convalesce.env, DAGSPAN_STATE_DIR: stateDir } });
  expect((await postObservations(relay, observations)).status).toBe(200);
  const incomplete = await relay.metric("dagspan_relay_incomplete_runs");
  await relay.stop("SIGTERM");
  return { observations: convalesce.observations, incomplete };
}

it("completes a stored run as if it had come whole, and takes a recorded run's late chunk for a repeat", async () => {
  const [[waiting], [recorded]] = ["1.13/settings-and-secrets", "1.13/canceled-in-queue"].map(observationsOf);
  const stateDir = scratch();
  cpSync(join(STORED_V1, "chunks"), join(stateDir, "chunks"), { recursive: true });
  const [fromChunks, whole] = await Promise.all([
    relayed(stateDir, [chunksOf(recorded, [{}, {}])[1], chunksOf(waiting, [{}, {}, {}])[1]]),
    relayed(scratch(), [waiting]),
  ]);

  expect([fromChunks.observations.length, fromChunks.incomplete]).toEqual([1, 0]);
  const [{ payload, excluded }] = fromChunks.observations;
  expect(payload.dagster_run.run_id).toBe(waiting.payload.dagster_run.run_id);
  expect(payload.event_log).toHaveLength(waiting.payload.event_log.length);
  expect(payload).toEqual(whole.observations[0].payload);
  expect(excluded).toEqual(expect.arrayContaining(whole.observations[0].excluded));
});

it("masks the rest of a run for the secrets that were sealed beside a masked chunk", async () => {
  const chunkDir = scratch();
  cpSync(join(STORED_V1, "chunks-with-sealed-secrets"), chunkDir, { recursive: true });
  const relay = await relayHere({ chunkDir, sealWith: ["a-relay-token"] });
  const whole = { tool: "dagster", event: "run_status", observation_id: "sealed-secrets" };
  const dagster_event = { event_type_value: "PIPELINE_FAILURE", message: "The server did not like PLANTED-tq83-Vn2k" };
  await postObservations(relay, [chunksOf(whole, [{}, { dagster_event }])[1]]);
  expect(relay.runs).toMatchObject([
    {
      dagster_run: { run_config: { host: "db.example.com", password: "***" } },
      dagster_event: { message: "The server did not like ***" },
    },
  ]);
});
