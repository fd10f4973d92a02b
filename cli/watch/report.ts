import type { WatchStatus } from "../../receivers/webserver/watcher.js";
import { counts, type Outcome } from "../../src/platform/counters.js";
import { log } from "../../src/platform/log.js";
import { grouped, plural } from "../../src/platform/terminal.js";
import type { GaugeSource } from "../../src/service/metrics.js";

const BEHIND_MS = 5000;
const CAUGHT_UP_MS = 5 * 60_000;

type Status = () => WatchStatus;

export function watchGauges(status: Status): GaugeSource[] {
  return [
    { name: "watch_lag_seconds", help: "How far behind Dagster, history aside.", read: () => status().lagSeconds },
    { name: "watch_backlog_runs", help: "Finished runs still to be sent.", read: () => status().backlog },
    { name: "watch_unfinished_runs", help: "Runs that are queued or running.", read: () => status().unfinished },
    {
      name: "watch_unreadable_runs",
      help: "Runs that are owed and cannot be read now.",
      read: () => status().unreadable,
    },
    { name: "watch_silent_runs", help: "Unfinished runs that have had a notice.", read: () => status().silent },
  ];
}

/** Logs lag and backlog: often while there is a backlog, once when it is gone, and seldom after that. */
export function reportProgress(status: Status): NodeJS.Timeout {
  let quietUntil = 0;
  return setInterval(() => {
    const { backlog, unfinished, lagSeconds, trouble } = status();
    const behind = backlog > 0 && !trouble;
    if (!behind && performance.now() < quietUntil) return;
    quietUntil = behind ? 0 : performance.now() + CAUGHT_UP_MS;
    const [sent, lag] = [total("received"), Math.round(lagSeconds)];
    const message = `${plural(sent, "run")} sent, about ${grouped(backlog)} to go, ${unfinished} unfinished; lag ${lag} s.`;
    log.info(message, { sent, backlog, unfinished, lag_seconds: lag });
  }, BEHIND_MS).unref();
}

/** Logs the closing count. False if a run was unreadable or refused, or a part of one was dropped. */
export function reportEnd(destinations: readonly string[]): boolean {
  const sent = total("received");
  log.info(`${plural(sent, "run")} sent to ${destinations.join(", ")}.`, { sent });
  return total("refused") === 0 && !counts().some(({ outcome }) => outcome === "dropped");
}

function total(outcome: Outcome): number {
  return counts()
    .filter((count) => count.component === "watch" && count.outcome === outcome)
    .reduce((sum, count) => sum + count.total, 0);
}
