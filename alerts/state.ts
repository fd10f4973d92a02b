import { z } from "zod";
import { message } from "../exporters/apprise/program.js";
import { CONDITION_KINDS } from "../src/pipeline/conditions.js";
import { Part } from "../src/trace/changes/summary.js";
import { Table } from "./table.js";

// Times are Unix seconds. A channel, job, cause or target is a hash.
const time = z.number();
const id = z.string();
const words = z.string().optional();

export const TOPICS = ["check", "silent", ...CONDITION_KINDS] as const;

/** What a message says of one run, check or condition. Every text in it has been through a Quoter, but may still hold markup. */
const notice = z.object({
  kind: z.enum(["failure", "recovery", "stuck"]),
  /** Absent for a run's own result. */
  about: z.enum(TOPICS).optional(),
  /** Of the check, daemon, code location, sensor or schedule. */
  name: words,
  job: id,
  /** Notices of one job with the same cause are counted together. */
  cause: id,
  at: time,
  /** Empty for a condition that is no run's. */
  runId: z.string(),
  link: words,
  /** Absent for assets that ran outside any job. */
  jobName: words,
  place: words,
  partition: words,
  backfill: words,
  steps: z.array(z.string()),
  stepCount: z.number(),
  assets: z.array(z.string()),
  assetCount: z.number(),
  /** What a run outside any job is known by, where that is not its `assets`. */
  subject: words,
  error: words,
  /** The error opens with the dbt node or the checks that failed, and needs no label. */
  isNamed: z.boolean().optional(),
  rootCause: words,
  /** How often it was tried, if more than once, and the first try's error if that was another. */
  attempts: z.number().optional(),
  firstError: words,
  changed: words,
  note: words,
  /** A failure whose work a later run had done by the time that it was told. */
  passedSince: z.boolean().optional(),
  /** That of the process that saw the run, since another may send it. */
  titlePrefix: words,
  /** What it opens or resolves, on a channel that keeps incidents. */
  incident: id.optional(),
});

/** What a run was to do. Only a success that does as much is its recovery. */
const work = z.object({
  job: id,
  /** The same for all runs of the job that select the same assets. */
  purpose: id,
  /** The first and last partition; empty for a run that has none. */
  partitions: z.tuple([z.string(), z.string()]),
  /** The assets, checks and steps that failed or passed. A failure that has none is mended by any success. */
  targets: z.array(id),
  /** Of a success: the targets that it skipped, the partitions in its range, and whether it had all of its job. */
  skipped: z.array(id).optional(),
  keys: z.array(id).optional(),
  isWhole: z.boolean().optional(),
});

const failure = z.object({ notice, work });
/** `watcher` is the one that saw it, and would see its retry. */
const waiting = failure.extend({ channel: id, since: time, watcher: id.optional() });

/** Notices that wait for their channel's next message. The first stands for them all. */
const group = z.object({
  channel: id,
  notice,
  count: z.number(),
  since: time,
  /** They do not all have the first one's cause, or its job. */
  mixed: z.enum(["causes", "jobs"]).optional(),
  partitions: z.array(z.string()),
  assets: z.array(z.string()),
});

/** Something that a channel knows to be wrong. `scope` is the survey, the check or the run that can say that it is over. */
const standing = z.object({ channel: id, scope: id, notice });

/** What is known of a deployment: its watcher's ledger, its relay, its address and its title prefix. */
const marks = z.object({ instance: id.optional(), relay: id.optional(), address: id.optional(), prefix: id });

const part = Part.omit({ text: true, unfinished: true });
const success = z.object({ job: id, targets: z.array(id), at: time, parts: z.array(part) });

export type Notice = z.infer<typeof notice>;
export type Work = z.infer<typeof work>;
export type Failure = z.infer<typeof failure>;
export type Waiting = z.infer<typeof waiting>;
export type Group = z.infer<typeof group>;
export type Standing = z.infer<typeof standing>;
export type Marks = z.infer<typeof marks>;
export type State = ReturnType<typeof emptyState>;

const MEGABYTE = 1_000_000;

/** All that the exporter remembers. A table with no size here holds what is still owed, and its writer bounds it. */
export function emptyState() {
  return {
    deployments: new Table(marks, MEGABYTE / 4),
    /** Runs that a channel has been given, and messages that it has been sent. */
    seen: new Table(z.literal(1), MEGABYTE),
    /** When a kind of message, a job or a cause was last announced on a channel. */
    announced: new Table(time, MEGABYTE / 4),
    /** When the latest retry of a run ended, or a failing check passed. */
    ended: new Table(time, MEGABYTE),
    /** When some work last passed, for a failure that comes late. */
    passes: new Table(work.extend({ at: time }), 4 * MEGABYTE),
    /** Failures that wait for the result of a retry, by channel and first run. */
    retries: new Table(waiting),
    groups: new Table(group),
    /** Messages on their way to the spool, each claimed by the process that wrote it at that time. */
    outbox: new Table(z.object({ channel: id, message, since: time })),
    /** Announced failures that no success has mended. `targets` shrinks as they pass; `incident` stays. */
    broken: new Table(work.extend({ channel: id, incident: id, at: time, titlePrefix: words }), 4 * MEGABYTE),
    /** No more than the latest surveys hold, and the silent runs that have not ended. */
    conditions: new Table(standing),
    checks: new Table(standing, 4 * MEGABYTE),
    // Apart, so that the endless selections of automation conditions cannot push out a weekly job.
    jobSuccesses: new Table(success, 8 * MEGABYTE),
    assetSuccesses: new Table(success, 4 * MEGABYTE),
  };
}
