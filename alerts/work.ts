import type { Attributes } from "@opentelemetry/api";
import type { Masker } from "../src/masking/masker.js";
import { splitStepKey } from "../src/run/plan.js";
import { ATTR, EVENT } from "../src/spans/names.js";
import { listOf, type SpanData, textOf } from "../src/spans/span.js";
import { eventsOf, plannedAssets, type RunTrace } from "../src/trace/run-trace.js";
import { HASH_CHARS, hashOf } from "./hash.js";
import type { Work } from "./state.js";

// A target is the hash of an asset, a check or an op. An op's is followed by its mapping key's, if it has one.
/** Follows an op that did not fail itself, and so need only be reached. */
const MAY_SKIP = "?";
const PARTITION_CHARS = 200;
/** Only these sort as their partitions do. */
const DATE = /^\d{4}-\d\d-\d\d[\d:-]*$/;

/** For a failure, what failed; for a success, what was done. */
export function workOf(run: RunTrace, job: string, masker: Masker): Work {
  const masked = (key: string): string => masker.text(key).slice(0, PARTITION_CHARS);
  const [first, last] = run.partitions ?? ["", ""];
  const purpose = hashOf(job, run.isAdHoc ? [...opsOf(run), ...plannedAssets(run.steps)].sort() : []);
  const work: Work = { job, purpose, partitions: [masked(first), masked(last)], targets: [] };
  if (run.span.attributes[ATTR.partial] && run.status !== "SUCCESS") return work;
  if (run.status !== "SUCCESS") return { ...work, targets: distinct(failedIn(run)) };
  const keys = first === last ? [] : distinct([...run.assets.built.values()].flat());
  return { ...work, ...doneIn(run), keys: keys.map((key) => hashOf(masked(key))) };
}

/** The targets of a failure that a later success of the same job leaves undone; undefined if it was for other partitions. */
export function leftUndone(failed: Work, done: Work): string[] | undefined {
  if (!failed.partitions.every((key) => hasPartition(done, key))) return undefined;
  const [passed, skipped] = [new Set(done.targets), new Set(done.skipped)];
  return failed.targets.filter((target) => {
    const name = target.slice(0, HASH_CHARS);
    if (passed.has(target) || passed.has(name)) return false;
    if (skipped.has(target) || skipped.has(name)) return !target.endsWith(MAY_SKIP);
    // What a run of the whole job has no word of is no longer in the job.
    return !done.isWhole;
  });
}

export function opsOf(run: RunTrace): string[] {
  return [...run.steps.map((step) => step.name), ...listOf(run.span.attributes, ATTR.stepsNotStarted)];
}

function hasPartition({ partitions: [first, last], keys = [] }: Work, key: string): boolean {
  if (key === first || key === last) return true;
  if (keys.length > 0) return keys.includes(hashOf(key));
  return [first, key, last].every((one) => DATE.test(one)) && first < key && key < last;
}

function failedIn(run: RunTrace): string[] {
  const { failedSteps, assets } = run;
  const notBuilt = new Set(assets.notBuilt);
  if (failedSteps.length > 0) return failedSteps.flatMap((step) => failedInStep(run, step, notBuilt));
  if (run.isAdHoc && notBuilt.size > 0) return assets.notBuilt.map((key) => hashOf(key));
  const notStarted = listOf(run.span.attributes, ATTR.stepsNotStarted);
  return (notStarted.length > 0 ? notStarted : opsOf(run)).map((key) => hashOf(splitStepKey(key).op) + MAY_SKIP);
}

/** A dbt step that fails has usually built most of its models, and one that fails a check has built them all. */
function failedInStep(run: RunTrace, step: SpanData, notBuilt: Set<string>): string[] {
  const family = run.familyOf(step);
  const planned = plannedAssets(family);
  const missed = planned.filter((key) => notBuilt.has(key)).map((key) => hashOf(key));
  const checks = eventsOf(family, EVENT.check).filter(hasFailed).map(checkTarget);
  return [missed, checks, planned.map((key) => hashOf(key))].find(({ length }) => length > 0) ?? [stepTarget(step)];
}

function doneIn(run: RunTrace): Pick<Work, "targets" | "skipped" | "isWhole"> {
  const isRerun = run.text(ATTR.parentRunId) !== undefined;
  const stepsThat = (result: string) => run.steps.filter(({ attributes }) => attributes[ATTR.taskResult] === result);
  // Mapping keys differ from run to run, so an op stands for all its steps unless only some were run again.
  const targetOf = (step: SpanData): string => (isRerun ? stepTarget(step) : hashOf(step.name));
  const checks = eventsOf(run.spans, EVENT.check).filter((check) => !hasFailed(check));
  const { built } = run.assets;
  // A job's step has done its work if it built some of its assets, since others may be optional.
  const ofSteps = run.isAdHoc ? [] : stepsThat("success").map((step) => plannedAssets(run.familyOf(step)));
  const assets = new Set([...built.keys(), ...ofSteps.filter((keys) => keys.some((key) => built.has(key))).flat()]);
  const skipped = new Set(run.assets.skipped.filter((key) => !assets.has(key)).map((key) => hashOf(key)));
  // An asset's step has the asset's name, and may pass without building it.
  const steps = stepsThat("success")
    .map(targetOf)
    .filter((target) => !skipped.has(target));
  return {
    targets: distinct([...[...assets].map((key) => hashOf(key)), ...checks.map(checkTarget), ...steps]),
    skipped: distinct([...skipped, ...stepsThat("skip").map(targetOf)]),
    isWhole: (!isRerun && run.isSelection === false) || undefined,
  };
}

function stepTarget({ name, attributes }: SpanData): string {
  const key = textOf(attributes, ATTR.mappingKey);
  return hashOf(name) + (key === undefined ? "" : hashOf(key));
}

export function checkTarget(check: Attributes): string {
  return hashOf(check[ATTR.assetKey], check[ATTR.checkName]);
}

export function hasFailed(check: Attributes): boolean {
  return check[ATTR.checkPassed] === false && check[ATTR.checkSeverity] !== "WARN";
}

function distinct(names: string[]): string[] {
  return [...new Set(names)].sort();
}
