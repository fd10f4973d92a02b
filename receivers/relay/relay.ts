import type { IncomingMessage, ServerResponse } from "node:http";
import { LRUCache } from "lru-cache";
import type { Pipeline } from "../../src/pipeline/pipeline.js";
import { count } from "../../src/platform/counters.js";
import type { Json } from "../../src/platform/json.js";
import { log } from "../../src/platform/log.js";
import { printable } from "../../src/platform/terminal.js";
import type { GaugeSource } from "../../src/service/metrics.js";
import { answer, type Listening, pathOf, type ServerOptions, startServer } from "../../src/service/server.js";
import { bearerOf, gatekeeper } from "./access.js";
import { bodyReader, parseBody } from "./body.js";
import type { ChunkSealing } from "./chunks/chunk-sealer.js";
import { ChunkStore, warnOfSweep } from "./chunks/chunk-store.js";
import { createIntake } from "./intake.js";
import { RELAY_LIMITS, type RelayLimits } from "./limits.js";
import { memoryBudget } from "./memory-budget.js";
import { type PassedRoute, passedRouteOf, passerTo, type Upstream } from "./pass-on.js";
import { foremost, Refusal, refusalOf } from "./refusal.js";

export interface RelayOptions extends ChunkSealing {
  host: string;
  port: number;
  token?: string;
  /** Where the gate and retries of Convalesce's client are passed on to. */
  convalesce?: Upstream;
  pipeline: Pick<Pipeline, "submit">;
  /** Where chunks wait for the rest of their run. */
  chunkDir: string;
  gauges?: readonly GaugeSource[];
  metrics?: ServerOptions["metrics"];
  limits?: Partial<RelayLimits>;
}

// A self-hosted Convalesce's endpoint ends in /openapi, and people who come from one change only the host.
const ROUTE = /^(?:\/openapi)?\/v1\/(observations|runs)$/;
const NO_CONVALESCE =
  "The relay cannot pass this on: it has no CONVALESCE_ENDPOINT or key, or Convalesce is off or a dry run.";
const RETRY_AFTER_SECONDS = 5;
const SWEEP_MS = 60_000;
const SAME_WARNING_MS = 10_000;

/** Takes runs over HTTP from the Python companion and from Convalesce's client. */
export async function startRelay(options: RelayOptions): Promise<Listening> {
  const { host, port, masker, convalesce, metrics, gauges = [] } = options;
  const limits = { ...RELAY_LIMITS, ...options.limits };
  const admit = gatekeeper(host, options.token);
  const admitToPass = gatekeeper(host, options.token, convalesce?.apiKey);
  const passer = convalesce && passerTo(convalesce, limits.passedBytes);
  const chunks = new ChunkStore(options.chunkDir, options, limits);
  const intake = createIntake(options.pipeline, chunks, limits);
  await intake.sweep();
  const withBody = bodyReader(limits);
  const withinBudget = memoryBudget(limits);
  const warned = new LRUCache<string, true>({ max: 100, ttl: SAME_WARNING_MS });

  async function take(request: IncomingMessage): Promise<PromiseSettledResult<void>[]> {
    const route = routeOf(request);
    admit(request);
    const submit = (body: Json) => Promise.allSettled(intake[route](body, bearerOf(request)));
    return withBody(request, (bytes) => withinBudget(() => parseBody(bytes), submit));
  }

  async function passOn(route: PassedRoute, request: IncomingMessage, response: ServerResponse): Promise<[]> {
    requireMethod(request, route.method);
    admitToPass(request);
    if (!passer) throw new Refusal("not_found", NO_CONVALESCE);
    await withBody(request, (body) => passer.pass(route, body, response), limits.passedBytes);
    return [];
  }

  async function handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const passed = passedRouteOf(request);
    const work = passed ? passOn(passed, request, response) : take(request);
    const outcomes = await work.catch((reason: unknown) => [{ status: "rejected", reason } as const]);
    const refusals = outcomes.flatMap((outcome) => (outcome.status === "rejected" ? refusalOf(outcome.reason) : []));
    for (const { reason } of refusals) count("refused", "relay", reason);
    const refusal = foremost(refusals);
    if (!refusal) return passed ? undefined : answer(response, 200, "accepted");

    const { status, reason } = refusal;
    const share = outcomes.length > 1 ? `${refusals.length} of ${outcomes.length} observations not taken: ` : "";
    const message = printable(masker.text(share + refusal.message));
    if (!warned.has(message)) {
      warned.set(message, true);
      log.warn(`Answered ${status}: ${message}`, { status, reason, client: request.socket.remoteAddress ?? "" });
    }
    response.setHeader("dagspan-refusal", reason);
    if (status === 401) response.setHeader("www-authenticate", "Bearer");
    if (status === 405) response.setHeader("allow", passed?.method ?? "POST");
    if (status === 503) response.setHeader("retry-after", RETRY_AFTER_SECONDS);
    answer(response, status, message);
  }

  const server = await startServer({ host, port, handle, metrics, gauges: [...gauges, ...chunks.gauges()] });
  const sweeping = setInterval(
    () => intake.sweep().catch(warnOfSweep),
    Math.min(SWEEP_MS, limits.chunkExpiryMs),
  ).unref();
  return {
    url: server.url,
    async close(graceMs: number | undefined): Promise<void> {
      clearInterval(sweeping);
      await server.close(graceMs);
      await passer?.close();
    },
  };
}

function routeOf(request: IncomingMessage): "observations" | "runs" {
  const route = ROUTE.exec(pathOf(request))?.[1];
  if (route !== "observations" && route !== "runs") {
    throw new Refusal(
      "not_found",
      "The relay serves POST /v1/runs, POST /v1/observations, /v1/gate, /v1/retries, /healthz and /metrics.",
    );
  }
  requireMethod(request, "POST");
  return route;
}

function requireMethod(request: IncomingMessage, method: string): void {
  if (request.method !== method) throw new Refusal("wrong_method", `Use ${method} for this route.`);
}
