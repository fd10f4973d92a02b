import { isFinished } from "../src/run/record.js";
import { ATTR } from "../src/spans/names.js";
import { secondsOf } from "../src/spans/time.js";
import { summarise } from "../src/trace/changes/summary.js";
import type { RunTrace } from "../src/trace/run-trace.js";
import { type Inputs, inputsOf, type Uncleaned } from "./changes.js";
import type { JobName, RunReference } from "./data.js";
import { detached, digestOf, type Interner } from "./interner.js";
import { selectionOf } from "./steps.js";
import { causeLine, cut } from "./text.js";

/** What is kept of every run. */
export interface RunSummary {
  id: string;
  /** The first run of its chain of retries. */
  rootId: string;
  name: JobName;
  /** Runs of one scope are compared: those of a job, or all of a code location that are outside any job. */
  scope: string;
  status: string;
  endedAt: number;
  seconds: number;
  runsUrl?: string;
  partition?: string;
  backfill?: string;
  /** It was to run every step of its job. */
  isWhole: boolean;
  /** Its log was not read, or it has not ended. */
  isPartial: boolean;
  failure?: { key: string; cause: string; step?: string; selection?: string };
  /** Its code, config and settings. */
  inputs: Inputs;
  /** A later ending of the same run took its place. */
  isReplaced: boolean;
}

const DATED = /^\d{4}-\d\d/;

export function summaryOf(run: RunTrace, uncleaned: Uncleaned, interner: Interner): RunSummary {
  const parts = summarise(run);
  const { cause, causeKey } = run;
  const id = detached(run.id);
  const location = run.text(ATTR.codeLocation);
  const parent = run.text(ATTR.parentRunId);
  const scope = digestOf(location, run.isAdHoc || run.job);
  const failure = cause && {
    key: digestOf(scope, cause.step ? "" : run.name, causeKey),
    cause: causeLine(cause),
    step: cause.step?.name,
    selection: cause.step && selectionOf(run, [cause.step]),
  };
  return {
    id,
    rootId: interner.of(run.text(ATTR.rootRunId) ?? parent) ?? id,
    name: interner.of({ job: cut(run.name), location }),
    scope: interner.of(scope),
    status: interner.of(run.status),
    endedAt: run.endedAt,
    seconds: secondsOf(run.span),
    runsUrl: interner.of(run.text(ATTR.runUrl)?.replace(/[^/]*$/, "")),
    partition: interner.of(run.partitionLabel && cut(run.partitionLabel)),
    backfill: interner.of(run.text(ATTR.backfillId)),
    isWhole: parent === undefined && parts.some(({ kind, others }) => kind === "step" && others === undefined),
    isPartial: isPartial(run),
    failure: interner.of(failure),
    inputs: interner.of(inputsOf(run, parts, uncleaned)),
    isReplaced: false,
  };
}

export function isPartial(run: RunTrace): boolean {
  return !isFinished(run.status) || run.span.attributes[ATTR.partial] === true;
}

export function referenceTo({ id, endedAt, runsUrl }: RunSummary): RunReference {
  return { id, endedAt, url: runsUrl && runsUrl + encodeURIComponent(id) };
}

/** Oldest first, whatever the order in which they were read. */
export function byEnd(a: RunSummary, b: RunSummary): number {
  return a.endedAt - b.endedAt || compareTexts(a.id, b.id);
}

export function compareTexts(a = "", b = ""): number {
  return Number(a > b) - Number(a < b);
}

/** A partition without its date, such as a region. One day is like the next, but regions are not alike. */
export function sliceOf(partition = ""): string {
  return partition
    .split("|")
    .filter((dimension) => !DATED.test(dimension))
    .join("|");
}

export function toMillisecond(seconds: number): number {
  return Math.round(seconds * 1000) / 1000;
}
