import { createChain } from "../../processors/default-chain.js";
import { ReportCollector } from "../../report/collector.js";
import { Masker } from "../../src/masking/masker.js";
import { runResource } from "../../src/pipeline/run-resource.js";
import { toSpans } from "../../src/spans/to-spans.js";
import { RunTrace } from "../../src/trace/run-trace.js";
import { madeRun } from "../support/made-runs.js";

/** 2026-01-01, at noon UTC. */
export const START = 1_767_268_800;

/** One run an hour, from `madeRun`'s options for each. */
export const hourly = (runs) =>
  runs.map((options, at) => madeRun({ id: `run-${at}`, at: START + at * 3600, ...options }));

const chain = createChain({}, new Masker());

export function reportOf(records) {
  const collector = new ReportCollector();
  for (const record of records)
    collector.add(RunTrace.of(chain.cleanRun(record)), () => RunTrace.of(toSpans(record, runResource({}))));
  return collector.finish([]);
}

/** Factors around 1, the same for the same seed. */
export function noises(seed) {
  let state = Math.imul(seed, 0x9e3779b1) | 1;
  const uniform = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
  const normal = () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
  return {
    even: (spread) => () => 1 + spread * (2 * uniform() - 1),
    logNormal: (sigma) => () => Math.exp(sigma * normal()),
    spiky: (sigma) => () => Math.exp(sigma * normal()) * (uniform() < 0.05 ? 2 + 20 * uniform() : 1),
    pareto: (shape) => () => uniform() ** (-1 / shape),
  };
}
