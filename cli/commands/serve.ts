import { once } from "node:events";
import { hostname } from "node:os";
import { join } from "node:path";
import { Command } from "commander";
import { SETTINGS as CONVALESCE, readConvalesceSettings } from "../../exporters/convalesce/settings.js";
import { isLoopback } from "../../receivers/relay/access.js";
import { type RelayOptions, startRelay } from "../../receivers/relay/relay.js";
import { log } from "../../src/platform/log.js";
import { readSettings, readVariable, SettingError, stateDir, text } from "../../src/platform/settings.js";
import { spoolGauges } from "../../src/service/spool-gauges.js";
import { addToOption, type DestinationFlags, openDestinations } from "../destinations/open.js";
import { READER_GONE } from "../destinations/stdout.js";
import { commandMasker } from "../masker.js";
import { parsePort, startLogging, stopSignal } from "../service.js";

const EXAMPLES = `
Examples:
  dagspan serve --to console                     draw each run in this terminal
  OTEL_EXPORTER_OTLP_ENDPOINT=http://localhost:4318 dagspan serve
  CONVALESCE_INGEST_KEY=… DAGSPAN_TOKEN=… dagspan serve --host 0.0.0.0
                                                 take runs from other machines

Where Dagster runs, set DAGSPAN_URL (the Python companion) or CONVALESCE_ENDPOINT (Convalesce's client) to the relay.

Exit status: 0 all delivered; 1 something was refused or still waits on disk, or stdout was closed; 2 wrong usage or
setting, or no destination.`;

const SETTINGS = {
  token: ["DAGSPAN_TOKEN", text.regex(/^[!-~]+$/, "expected ASCII with no spaces, as a header needs").optional()],
  apiKey: ["CONVALESCE_API_KEY", text.optional()],
} as const;

/** The first that is set encrypts stored chunks. Those that are least often replaced come first. */
const SEALING_KEYS = ["CONVALESCE_FINGERPRINT_KEY", "CONVALESCE_INGEST_KEY", "DAGSPAN_TOKEN"];
const GRACE_MS = 10_000;

interface ServeOptions extends DestinationFlags {
  host: string;
  port: number;
}

export function command(): Command {
  const serveCommand = new Command("serve")
    .description("Run the relay, which takes runs from the Python companion and from Convalesce's client")
    .option("--host <address>", "where to listen; any but loopback needs DAGSPAN_TOKEN", "127.0.0.1")
    .option("--port <number>", "0 picks a free one", parsePort, 4319)
    .option("--verbose", "on the console, print every attribute and event")
    .addHelpText("after", EXAMPLES);
  return addToOption(serveCommand).action(serve);
}

async function serve({ host, port, to, verbose }: ServeOptions): Promise<void> {
  await startLogging();
  const stop = stopSignal();
  const { token, apiKey } = readSettings(SETTINGS);
  if (readVariable("CONVALESCE_INGEST_KEY") && (!to || to.includes("convalesce"))) refuseLoop(port);
  const masker = commandMasker();
  const destinations = await openDestinations(to, { command: "serve", verbose, port, metrics: true }, masker);
  const { pipeline } = destinations;
  try {
    requireDestination(destinations.names, to);
    const relay = await startRelay({
      host,
      port,
      token,
      convalesce: convalesceBehind(apiKey),
      pipeline,
      masker,
      chunkDir: join(stateDir(), "chunks"),
      sealWith: SEALING_KEYS.flatMap((name) => readVariable(name) ?? []),
      gauges: spoolGauges(destinations.statuses),
      metrics: destinations.metrics,
    });
    log.info(`The relay listens on ${relay.url} and sends to ${destinations.names.join(", ")}.`, { url: relay.url });
    if (!stop.aborted) await Promise.race([once(stop, "abort"), readerGone()]);
    await relay.close(GRACE_MS);
  } finally {
    await pipeline.shutdown();
  }
  if (!destinations.allDelivered()) process.exitCode = 1;
}

/** A sender forgets what the relay acknowledges, so only drawing a run is never the default. */
function requireDestination(names: string[], to: DestinationFlags["to"]): void {
  const chosen = new Set(names);
  if (!to) chosen.delete("console");
  const isOff = chosen.has("convalesce") && !readConvalesceSettings().enabled;
  if (chosen.size > (isOff ? 1 : 0)) return;
  const cure = isOff
    ? "CONVALESCE_ENABLED is off. Turn it on or add another"
    : "Set CONVALESCE_INGEST_KEY, OTEL_EXPORTER_OTLP_ENDPOINT or NOTIFICATION_URLS where the relay runs";
  throw new SettingError(
    `The relay has no destination, so the runs that it took would be lost. ${cure}, or give --to console to only draw them.`,
  );
}

/** Only if the relay was told of Convalesce: a self-hosted user's key must not go to the default, public host. */
function convalesceBehind(apiKey: string | undefined): RelayOptions["convalesce"] {
  if (!apiKey && !["CONVALESCE_ENDPOINT", "CONVALESCE_INGEST_KEY"].some(readVariable)) return undefined;
  const { enabled, dryRun, endpoint, timeoutSeconds } = readSettings(CONVALESCE);
  return enabled && !dryRun ? { endpoint, apiKey, timeoutMs: timeoutSeconds * 1000 } : undefined;
}

/** Every later run would be refused, so the relay ends where its supervisor can see it. */
async function readerGone(): Promise<void> {
  await once(process.stdout, "error");
  log.error(READER_GONE);
  process.exitCode = 1;
}

/** The variable that points Convalesce's client here is also the relay's own way out. It would take its runs for repeats. */
function refuseLoop(port: number): void {
  const endpoint = URL.parse(readVariable("CONVALESCE_ENDPOINT") ?? "");
  if (!endpoint?.port || Number(endpoint.port) !== port) return;
  const host = endpoint.hostname.replace(/^\[|\]$/g, "");
  if (!isLoopback(host) && host !== "0.0.0.0" && host !== hostname().toLowerCase()) return;
  throw new SettingError(
    "CONVALESCE_ENDPOINT names this relay, which would send to itself. Set it so only where Dagster runs; here, unset it or give Convalesce's own address.",
  );
}
