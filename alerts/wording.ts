import type { Notice } from "./state.js";

const OF_RUNS = {
  failure: { type: "failure", title: "Failed", one: "failed run", step: "Failed step", time: "Ended" },
  stuck: { type: "warning", title: "May be stuck", one: "silent run", step: "Running step", time: "Last heard" },
  recovery: { type: "success", title: "Recovered", one: "passing run", step: "Step", time: "Passed" },
} as const;

// A condition is also over when its sensor is stopped or its run cancelled, so an ending claims no success.
const TITLES = {
  check: ["Check failed", "Check passes again"],
  silent: ["May be stuck", "No longer stuck"],
  webserver: ["Dagster cannot be reached", "Dagster is back"],
  daemon: ["Daemon stopped", "Daemon is back"],
  location: ["Code location does not load", "Code location no longer fails"],
  tick: ["Ticks fail", "Ticks no longer fail"],
  queue: ["Long in the queue", "No longer queued"],
  slow: ["Slower than usual", "No longer running slow"],
} as const;
const TIMES: Record<string, string> = { check: "Run ended", silent: OF_RUNS.stuck.time };

export function wordingOf({ kind, about }: Notice) {
  if (!about) return OF_RUNS[kind];
  const title = TITLES[about][kind === "recovery" ? 1 : 0];
  return { ...OF_RUNS[kind], title, one: "run", time: TIMES[about] ?? "Seen" };
}
