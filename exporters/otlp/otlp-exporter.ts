import type { Delivery } from "../../src/delivery/delivery.js";
import { SpoolingExporter } from "../../src/delivery/spooling-exporter.js";
import { credentialsAmong } from "../../src/masking/own-secrets.js";
import { count } from "../../src/platform/counters.js";
import { messageOf } from "../../src/platform/log.js";
import { isSdkDisabled } from "../../src/platform/sdk-disabled.js";
import { readSettings } from "../../src/platform/settings.js";
import { SEND_LOGS } from "../../src/run/step-log.js";
import type { SpanData } from "../../src/spans/span.js";
import { plainSpan, readTextLimit } from "../../src/spans/text-limit.js";
import { OtlpEndpoint } from "./endpoint.js";
import { isLog, withoutLogs } from "./log-records.js";
import { LogsEndpoint } from "./logs-endpoint.js";
import { encodeLogRequests, encodeRequests } from "./requests.js";
import { keysOf, type OtlpExporterOptions, readLogSettings, readOtlpSettings } from "./settings.js";

export type { OtlpExporterOptions };

/** Data waits in parts of this size, so that a request which is refused as too large can be split between them. */
const PART_BYTES = 64_000;

/** Sends spans, and their steps' log lines, to any OTLP/HTTP receiver, through a spool on disk. */
export class OtlpExporter extends SpoolingExporter {
  /** @internal */
  readonly makesSpansPlain = true;
  /** Undefined while OTEL_SDK_DISABLED is on. */
  readonly #traces: Delivery<OtlpEndpoint> | undefined;
  /** Null where logs have no address, so that they stay on their spans. */
  #logs: Delivery<OtlpEndpoint> | null | undefined;
  readonly #options: OtlpExporterOptions;
  readonly #textLimit = readTextLimit();
  #hasToldOfLoss = false;

  constructor(options: OtlpExporterOptions = {}) {
    const settings = isSdkDisabled() ? undefined : readOtlpSettings(options);
    super(settings ? keysOf(settings) : credentialsAmong(Object.entries(options.headers ?? {})));
    this.#options = options;
    if (!settings) return;
    // Otherwise the variables for logs are left unread, since they may be meant for the host's own SDK.
    const wantsLogs = options.logsUrl !== undefined || readSettings({ level: SEND_LOGS }).level !== "off";
    if (wantsLogs) readLogSettings(options);
    for (const warning of settings.warnings) this.log.warn(warning);
    [this.#traces] = this.deliverTo([new OtlpEndpoint(settings, () => this.masker)], settings);
    if (wantsLogs) this.openLogs();
  }

  /** @internal Starts the delivery of log records, and with it of those that earlier processes left. */
  openLogs(): void {
    if (this.#logs !== undefined || !this.#traces) return;
    this.#logs = null;
    try {
      const settings = readLogSettings(this.#options);
      if (!settings) return;
      this.protect(keysOf(settings));
      const endpoint = new LogsEndpoint(settings, () => this.masker, this.#traces.destination);
      [this.#logs = null] = this.deliverTo([endpoint], settings);
    } catch (error) {
      this.log.warn(`Log lines stay on their spans as events. ${messageOf(error)}`);
    }
  }

  /** @internal */
  protected async exportSpans(spans: SpanData[]): Promise<void> {
    if (!this.#traces) return count("skipped", "otlp", "disabled", spans.length);
    const plain = spans.map((span) => plainSpan(span, this.#textLimit));
    const hasLogs = plain.some((span) => span.events.some(isLog));
    if (hasLogs) this.openLogs();
    if (!hasLogs || !this.#logs) return deliver(this.#traces, plain, encodeRequests);
    await deliver(this.#traces, plain.map(withoutLogs), encodeRequests);
    // To fail here would have the spans sent again, and hold up every run behind them.
    await deliver(this.#logs, plain, encodeLogRequests).catch((error: unknown) => {
      if (!this.#hasToldOfLoss) this.log.warn(`Log records are dropped, and traces go on. ${messageOf(error)}`);
      this.#hasToldOfLoss = true;
    });
  }
}

async function deliver(to: Delivery<OtlpEndpoint>, spans: SpanData[], encode: typeof encodeRequests): Promise<void> {
  const { encoding, maxBytes } = to.destination;
  const requests = encode(spans, encoding, maxBytes, Math.min(PART_BYTES, maxBytes));
  await to.accept(requests.map(({ body, count }) => ({ parts: [body], count })));
}
