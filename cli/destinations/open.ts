import { hash } from "node:crypto";
import { type Command, InvalidArgumentError } from "commander";
import { createChain } from "../../processors/default-chain.js";
import type { Delivery } from "../../src/delivery/delivery.js";
import type { Masker } from "../../src/masking/masker.js";
import { Pipeline } from "../../src/pipeline/pipeline.js";
import { withoutLocalhost } from "../../src/platform/localhost.js";
import { log } from "../../src/platform/log.js";
import { SettingError } from "../../src/platform/settings.js";
import type { Destination, DestinationContext } from "./destination.js";

const DESTINATIONS = {
  console: () => import("./console.js"),
  json: () => import("./json.js"),
  convalesce: () => import("./convalesce.js"),
  otlp: () => import("./otlp.js"),
  apprise: () => import("./apprise.js"),
};

/** What repeats are counted under. */
const RECEIVERS: Record<string, string> = { serve: "relay", watch: "watch" };

export type DestinationName = keyof typeof DESTINATIONS;
const NAMES = Object.keys(DESTINATIONS) as DestinationName[];

/** A command's pipeline, and how its deliveries are doing. */
export type OpenDestinations = Awaited<ReturnType<typeof openDestinations>>;

export type DestinationFlags = { to?: DestinationName[]; verbose?: boolean };

/** Adds the repeatable `--to`. */
export function addToOption(command: Command): Command {
  const help = `${NAMES.join(", ")}; repeat for several (default: all that the environment configures)`;
  return command.option("--to <destination>", help, (value: string, earlier: DestinationName[] = []) => [
    ...new Set([...earlier, ...value.split(",").map(parseName)]),
  ]);
}

function parseName(typed: string): DestinationName {
  const name = NAMES.find((candidate) => candidate === typed.trim().toLowerCase());
  if (!name) throw new InvalidArgumentError(`Choose from ${NAMES.join(", ")}.`);
  return name;
}

/** Those named by `--to`, else all that the environment configures, else the console. */
export async function chooseDestinations(
  to: readonly DestinationName[] | undefined,
  context: DestinationContext,
): Promise<Map<DestinationName, Destination>> {
  const chosen = new Map<DestinationName, Destination>();
  const switchedOff: string[] = [];
  for (const name of to ?? (["convalesce", "otlp", "apprise"] as const)) {
    const { destination } = await DESTINATIONS[name]();
    if (!to && !destination.isConfigured?.(context)) continue;
    const reason = destination.switchedOff?.();
    if (reason) switchedOff.push(reason);
    else chosen.set(name, destination);
  }
  if (chosen.size === 0 && switchedOff.length > 0 && context.command !== "demo")
    throw new SettingError(`${switchedOff.join(" ")} No other destination would get the runs.`);
  for (const reason of switchedOff) log.warn(reason);
  return chosen.size > 0 ? chosen : chosen.set("console", (await DESTINATIONS.console()).destination);
}

/** The same for as long as runs end up in the same place, whatever the key. Alerts keep track of their own channels. */
function identityOf(name: DestinationName, [delivery]: Delivery[] = []): string {
  if (!delivery || name === "apprise") return name;
  return `${name}-${hash("sha256", withoutLocalhost(delivery.destination.address)).slice(0, 12)}`;
}

export async function openDestinations(
  to: readonly DestinationName[] | undefined,
  context: DestinationContext,
  masker: Masker,
) {
  const chain = createChain({}, masker);
  const metrics = context.metrics
    ? new (await import("../../exporters/metrics/run-metrics.js")).RunMetrics(masker)
    : undefined;
  const chosen = await chooseDestinations(to, context);
  const byIdentity = new Map<string, Awaited<ReturnType<Destination["createExporter"]>>>();
  for (const [name, destination] of chosen) {
    const exporter = await destination.createExporter(context);
    byIdentity.set(identityOf(name, exporter.deliveries), exporter);
  }
  const exporters = [...byIdentity.values()];
  const deliveries = exporters.flatMap((exporter) => exporter.deliveries ?? []);
  const statuses = () => deliveries.map((delivery) => delivery.status());
  return {
    names: [...chosen.keys()],
    byIdentity,
    pipeline: new Pipeline(chain, { exporters }, RECEIVERS[context.command] ?? "files", metrics?.observe),
    /** For `startServer`, if the context asked for them. They are no destination. */
    metrics,
    deliveries,
    statuses,
    /** After the exporters' shutdown, which logs the details: false if anything was refused or still waits. */
    allDelivered: () => statuses().every(({ waiting, failed }) => waiting === 0 && failed === 0),
  };
}
