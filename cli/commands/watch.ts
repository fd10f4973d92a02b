import { basename } from "node:path";
import { aborted } from "node:util";
import { Command, Option } from "commander";
import type { Health } from "../../receivers/webserver/health/health.js";
import { Ledger } from "../../receivers/webserver/ledger.js";
import { Watcher } from "../../receivers/webserver/watcher.js";
import { isBackEnd } from "../../src/pipeline/exporter.js";
import { log } from "../../src/platform/log.js";
import type { Listening } from "../../src/service/server.js";
import { spoolGauges } from "../../src/service/spool-gauges.js";
import { addToOption, type DestinationFlags, type OpenDestinations, openDestinations } from "../destinations/open.js";
import { commandMasker } from "../masker.js";
import { parsePort, startLogging, stopSignal } from "../service.js";
import { type HealthFlags, openHealth, withHealthOptions } from "../watch/health.js";
import { reportEnd, reportProgress, watchGauges } from "../watch/report.js";
import { parseInterval, parseSilence, parseSince } from "../watch/times.js";
import { openWebserver, type WebserverFlags, withWebserverOptions } from "../webserver-options.js";

const EXAMPLES = `
Examples:
  dagspan watch http://localhost:3000                       draw each run as it ends
  dagspan watch http://localhost:3000 --since 7d --to otlp  replay a week, and keep following
  dagspan watch https://data.example.com/dagster --once     catch up and exit, as from cron
  dagspan watch http://dagster:3000 --host 0.0.0.0 --port 9464

It remembers which destination has which runs, under DAGSPAN_STATE_DIR, and goes on from there at the next start.

Exit status: 0 all delivered; 1 something was unreadable, was refused or still waits on disk, or with --once the
webserver could not be reached; 2 wrong usage or setting, or another watcher has the same state.`;

interface WatchOptions extends DestinationFlags, WebserverFlags, HealthFlags {
  since?: number;
  again?: boolean;
  once?: boolean;
  live?: boolean;
  interval?: number;
  silentAfter?: number;
  host: string;
  port?: number;
}

export function command(): Command {
  const watchCommand = new Command("watch")
    .description("Follow a Dagster webserver, or replay its history, with no change to Dagster")
    .argument("<url>", "the address of the Dagster UI, with any path prefix")
    .option("--since <when>", "also send the runs that ended since then: 7d, 12h or 2026-01-31", parseSince)
    .option("--again", "send those runs even to a destination that has had them")
    .option("--once", "exit when caught up")
    .addOption(new Option("--live", "send each step to OTLP or JSON when it ends, not with its run").conflicts("once"))
    .option("--interval <length>", "between polls (default: 10s)", parseInterval)
    .option(
      "--silent-after <length>",
      "give notice of a run that is silent so long, or off (default: 1h)",
      parseSilence,
    )
    .option("--port <number>", "serve /healthz and /metrics; 0 picks a free one", parsePort)
    .option("--host <address>", "where --port listens", "127.0.0.1")
    .option("--verbose", "on the console, print every attribute and event")
    .addHelpText("after", EXAMPLES);
  return addToOption(withWebserverOptions(withHealthOptions(watchCommand))).action(watch);
}

async function watch(address: string, options: WatchOptions): Promise<void> {
  const {
    since,
    again,
    once,
    live,
    interval: pollSeconds = 10,
    silentAfter: silentSeconds = 3600,
    to,
    verbose,
  } = options;
  await startLogging();
  const masker = commandMasker();
  const webserver = openWebserver(address, options, masker);
  const ledger = await Ledger.open(webserver.url);
  const signal = stopSignal();
  try {
    let watcher: Watcher | undefined;
    const watching = {
      instance: () => basename(ledger.path),
      caughtUpAt: () => watcher?.caughtUpAt ?? 0,
      retries: () => watcher?.retries,
    };
    const metrics = options.port !== undefined;
    const context = { command: "watch", verbose, dagsterUrl: webserver.url, watching, metrics } as const;
    const destinations = await openDestinations(to, context, masker);
    const { pipeline } = destinations;
    const settings = { since, again, once, live, pollSeconds, silentSeconds, destinations: destinations.byIdentity };
    watcher = new Watcher({ webserver, ledger, pipeline, signal, ...settings });
    try {
      if (live && ![...destinations.byIdentity.values()].some(isBackEnd))
        log.warn("--live changes nothing here: only OTLP and JSON take a run's steps one by one.");
      log.info(`Watching ${webserver.url} for ${destinations.names.join(", ")}. ${startingPoint(ledger, since)}`);
      const isDown = () => watcher?.isInTrouble === true;
      const health = await openHealth(options, destinations, { webserver, masker, ledger, pollSeconds, isDown });
      await runReporting(watcher, health, destinations, options);
      // After the runs, so that it holds up no failure's alert.
      if (once && health && !(await health.once(signal))) process.exitCode = 1;
      if (!signal.aborted) await Promise.race([pipeline.flush(), aborted(signal, signal)]);
    } finally {
      await pipeline.shutdown();
      await watcher.close();
    }
    const whole = reportEnd(destinations.names);
    // A service that is told to stop has not failed for a bad run of last month's.
    if (!destinations.allDelivered() || (once && (!whole || signal.aborted))) process.exitCode = 1;
  } finally {
    await ledger.close();
    await webserver.close();
  }
}

function startingPoint({ state, path }: Ledger, since: number | undefined): string {
  if (state.accounts.length > 0) return `It goes on from the ledger ${path}; --again sends runs again.`;
  if (since === undefined)
    return "It begins at now, unless it knows this webserver by another address; --since 7d would replay a week.";
  return `It replays the runs that ended since ${new Date(since * 1000).toISOString()}.`;
}

async function runReporting(
  watcher: Watcher,
  health: Health | undefined,
  { statuses, metrics }: OpenDestinations,
  { host, port, once }: WatchOptions,
): Promise<void> {
  const status = () => watcher.status();
  let server: Listening | undefined;
  if (port !== undefined) {
    const { startServer } = await import("../../src/service/server.js");
    const gauges = [...watchGauges(status), ...spoolGauges(statuses), ...(health?.gauges ?? [])];
    // Anyone who reaches the port may read this, so the cause stays in the log.
    const trouble = () => status().trouble && "The watcher makes no progress; its log says why.";
    server = await startServer({ host, port, gauges, metrics, trouble });
    log.info(`/healthz and /metrics are at ${server.url}.`, { url: server.url });
  }
  const progress = reportProgress(status);
  const ended = new AbortController();
  const looking = once ? undefined : health?.run(ended.signal);
  try {
    await watcher.run();
  } finally {
    ended.abort();
    await looking;
    clearInterval(progress);
    await server?.close();
  }
}
