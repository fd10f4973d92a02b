import type { SpanExporter } from "@opentelemetry/sdk-trace-base";
import type { Masker } from "../masking/masker.js";
import { isError } from "../platform/is-error.js";
import type { RunTrace } from "../trace/run-trace.js";
import type { CleanedSurvey, ConditionKind } from "./conditions.js";

export type ExportCallback = Parameters<SpanExporter["export"]>[1];

/** Any OpenTelemetry exporter. Success means that the spans are delivered or on disk. */
export interface Exporter extends SpanExporter {
  /** Asks for the `dagster.rest` attributes, which are large and of use only to rebuild a run. */
  readonly wantsRest?: boolean;
  /** @internal It calls `plainSpan` itself, as it must behind a stock processor. */
  readonly makesSpansPlain?: boolean;
  /** @internal Asks for notices of unfinished runs, which elsewhere would pass for the runs themselves. */
  readonly wantsNotices?: boolean;
  /** @internal Asks for a run only as a whole, finished or not. A back end gets each span once, when it is final. */
  readonly wantsWholeRuns?: boolean;
  /** @internal Given a run in place of its spans. */
  exportRun?(run: RunTrace): Promise<void>;
  /** @internal Whether it would tell of a condition of this kind. */
  wantsConditions?(kind: ConditionKind): boolean;
  /** @internal Given every survey of the kinds that it wants. */
  exportSurvey?(kind: ConditionKind, survey: CleanedSurvey): Promise<void>;
  /** @internal Called once with the pipeline's Masker, to tell it of any keys and to mask with it from then on. */
  useMasker?(masker: Masker): void;
  /**
   * @internal Sets and gives the deadline of its shutdown, on the clock of `performance.now()`, while what is queued is
   * still to come. An exporter that has this bounds its own flush and shutdown.
   */
  beginShutdown?(limitMs?: number): number;
}

// The values of ExportResultCode, which lives in a package that differs between SDK 2 and SDK 3.
export const SUCCESS = 0;
export const FAILED = 1;

/** Runs an export and gives its end to the SDK's callback, so that nothing is thrown at the caller. */
export function settle(work: () => unknown, done: ExportCallback): void {
  (async () => work())().then(
    () => done({ code: SUCCESS }),
    (error: unknown) => done({ code: FAILED, error: isError(error) ? error : new Error(String(error)) }),
  );
}

export function isBackEnd(exporter: Exporter): boolean {
  return !(exporter.wantsWholeRuns || exporter.exportRun);
}
