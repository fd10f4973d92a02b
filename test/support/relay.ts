import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { onTestFinished, vi } from "vitest";
import { parseJson, stringifyJson } from "../../src/platform/json.js";
import { startDagspan } from "./processes.js";
import { recording } from "./recordings.js";

/** `dagspan serve` as a child process, until the test ends. `metric` reads one series from its /metrics. */
export async function serve({ args = [], env = {}, port = 0 } = {}) {
  const relay = startDagspan(["serve", "--port", String(port), ...args], { env });
  onTestFinished(() => relay.stop());
  const listening = vi.waitUntil(() => /"url":"([^"]+)"/.exec(relay.output.stderr)?.[1] ?? relay.child.exitCode, {
    timeout: 60_000,
  });
  const url = await listening;
  if (typeof url !== "string") throw new Error(`The relay did not start:\n${relay.output.stderr}`);
  return { ...relay, url, metric: (series) => metric(url, series) };
}

export async function metric(url, series) {
  const lines = (await (await fetch(`${url}/metrics`)).text()).split("\n");
  return Number(lines.find((line) => line.startsWith(`${series} `))?.slice(series.length) ?? 0);
}

/** Posts bytes or text as they are, and anything else as gzipped JSON. */
export async function post(url, body, headers = {}) {
  const bytes = typeof body === "string" || body instanceof Uint8Array ? body : gzipSync(stringifyJson(body));
  const response = await fetch(url, { method: "POST", body: bytes, headers });
  return { status: response.status, text: await response.text(), headers: response.headers };
}

/** Convalesce's client always sends a key. */
export const postObservations = ({ url }, observations, headers = { authorization: "Bearer a-client-key" }) =>
  post(`${url}/v1/observations`, { observations }, headers);

/** The observations that the reference client sent for a recorded run: one, or its chunks. */
export const observationsOf = (id) =>
  recording(id).bodies.flatMap((file) => parseJson(readFileSync(file, "utf8")).observations);

/** A recorded run under new ids. */
export function newObservation(id = "1.13/op-failure") {
  const [observation] = observationsOf(id);
  const text = stringifyJson(observation).replaceAll(observation.payload.dagster_run.run_id, randomUUID());
  return { ...parseJson(text), observation_id: randomUUID() };
}

export const runIdOf = (observation) => observation.payload.dagster_run.run_id;

/** A recorded debug file under a new run id, as the companion would post it. */
export function newPost(id = "1.13/op-failure") {
  const text = gunzipSync(readFileSync(recording(id).debug)).toString();
  const runId = randomUUID();
  return { runId, body: gzipSync(text.replaceAll(/"run_id": "([^"]+)"/.exec(text)[1], runId), { level: 1 }) };
}

/** The chunks of one observation that hold these parts of its payload. */
export const chunksOf = (observation, payloads) =>
  payloads.map((payload, index) => ({
    ...observation,
    payload,
    excluded: index === 0 ? observation.excluded : [],
    chunk_index: index,
    chunk_count: payloads.length,
  }));

/** All that a folder's gzipped files hold. */
export const gunzippedIn = (folder) =>
  readdirSync(folder)
    .filter((name) => name.endsWith(".gz"))
    .map((name) => gunzipSync(readFileSync(join(folder, name))).toString())
    .join("\n");
