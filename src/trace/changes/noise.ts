import type { RunTrace } from "../run-trace.js";
import type { Entry } from "./part.js";

/** Variables that a shell, a container platform or Dagster sets anew for each process. The commit has its own line. */
const PASSING_SETTING = new RegExp(
  `^(?:${[
    "_|SHLVL|PWD|OLDPWD|HOSTNAME|TRACEPARENT|TRACESTATE|_X_AMZN_TRACE_ID|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID",
    "SSH_(?:CLIENT|CONNECTION|TTY|AUTH_SOCK)|\\w*_SESSION_ID|TMUX\\w*",
    "\\w*(?:POD|NODE)_(?:NAME|IP|UID)|KUBERNETES_\\w+|\\w+_PORT_\\d+_(?:TCP|UDP)\\w*|CLOUD_RUN_EXECUTION",
    "ECS_(?:CONTAINER_METADATA|AGENT)_\\w+|AWS_CONTAINER_\\w+|AWS_BATCH_JOB_ID|AWS_SESSION_TOKEN",
    "DAGSTER_(?:RUN_\\w+|\\w*EXECUTE_\\w+_ARGS|PIPES_\\w+|CLOUD_GIT_\\w+)",
  ].join("|")})$`,
);

const UUID = /(?<![0-9a-f])[0-9a-f]{8}(?:[-_]?[0-9a-f]{4}){3}[-_]?[0-9a-f]{12}(?![0-9a-f])/gi;
export const DATE =
  /(?<!\d)(\d{4})[-/]?(0[1-9]|1[0-2])[-/]?([0-3]\d)(?:[T _-]?\d\d(?::?\d\d){1,2}(?:\.\d{1,9})?)?(?!\d)/g;
export const UNIX_TIME = /(?<![\d.])(\d{10})(?:\d{3}|\.\d{1,9})?(?!\d)/g;
/** Far enough to take in a schedule's "since last week". */
const NEAR_SECONDS = 8 * 86_400;

export function isPassingSetting(name: string): boolean {
  return PASSING_SETTING.test(name);
}

export function entry(name: string, value: string, run: RunTrace): Entry {
  const steady = steadyValue(value, run);
  return steady === value ? [name, value] : [name, value, steady];
}

/** A value without what is particular to its run: the run's id and partition, and times close to its own. */
export function steadyValue(value: string, run: RunTrace): string {
  const anchors = [run.endedAt, ...(run.partitions ?? []).map((key) => Date.parse(key.slice(0, 10)) / 1000)];
  const blankIfNear = (text: string, seconds: number): string =>
    anchors.some((anchor) => Math.abs(anchor - seconds) <= NEAR_SECONDS) ? "<time>" : text;
  return [run.id, ...(run.partitions ?? [])]
    .reduce((text, own) => (own ? text.replaceAll(own, "<own>") : text), value)
    .replace(DATE, (text, year, month, day) => blankIfNear(text, Date.UTC(year, month - 1, day) / 1000))
    .replace(UNIX_TIME, (text, seconds) => blankIfNear(text, Number(seconds)));
}

/** A statement without its layout, dates, ids and partition: all that may move with its run. */
export function steadyStatement(statement: string, run: RunTrace): string {
  return (run.partitions ?? [])
    .reduce((text, key) => text.replaceAll(`'${key}'`, "?"), statement.replace(UUID, "?").replace(DATE, "?"))
    .replace(UNIX_TIME, "?")
    .replace(/\s+/g, " ")
    .trim();
}

/** A failed step rolls back where a good one commits, which is an effect and not a cause. */
export function isTransactionControl(statement: string): boolean {
  return /^\s*(?:begin|commit|rollback|savepoint|release|start transaction)(?: \w+){0,3}[\s;]*$/i.test(statement);
}
