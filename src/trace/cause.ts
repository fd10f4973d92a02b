import { stripVTControlCharacters } from "node:util";
import type { Attributes } from "@opentelemetry/api";
import { SpanStatusCode } from "@opentelemetry/api";
import { ATTR, EVENT } from "../spans/names.js";
import { numberOf, type SpanData, textOf } from "../spans/span.js";
import { byEnd, toSeconds } from "../spans/time.js";
import { eventsOf, exceptionOf } from "./events.js";

/** Why a run or a step failed. */
export interface Cause {
  /** The span that tells of it: a dbt node, a step or the run. */
  span: SpanData;
  step?: SpanData;
  /** The dbt node, or the blocking checks. The text then opens with it. */
  subject?: string;
  type?: string;
  /** Its first line can stand alone. */
  text: string;
  rootCause?: string;
}

/** A run's span, its failed steps with the first to fail leading, and the spans under each. */
interface FailedRun {
  span: SpanData;
  failedSteps: SpanData[];
  familyOf(step: SpanData): SpanData[];
}

const CHECK_FAILED = "DagsterAssetCheckFailedError";
/** These have no text. For any other error that has none, such as a bare `assert`, there is no better one. */
const EXPLAINED_ELSEWHERE = new Set([undefined, "ChildProcessCrashException", "DagsterExecutionInterruptedError"]);
const FROM_DBT = /DagsterDbt|dagster_dbt|DagsterAssetCheckFailedError/;
const SYNTAX_ERRORS = new Set<unknown>(["SyntaxError", "IndentationError", "TabError"]);

export function causeOf(run: FailedRun): Cause {
  const { span, failedSteps } = run;
  const [step] = failedSteps;
  const limit = numberOf(span.attributes, ATTR.timeoutSeconds);
  if (limit !== undefined) {
    return { span, step: failedSteps.at(-1), type: "timeout", text: `Exceeded maximum runtime of ${limit} seconds.` };
  }
  if (step && exceptionOf(step)) {
    const cause = stepCauseOf(step, run.familyOf(step), textOf(span.attributes, ATTR.runMessage));
    if (cause.span !== step || cause.type !== CHECK_FAILED) return cause;
    // Each check may have a step of its own.
    return withChecks(
      step,
      failedSteps.flatMap((one) => blockingChecks(one, run.familyOf(one))),
    );
  }
  const unknown = span.attributes[ATTR.partial] ? "The run's log could not be read." : "Dagster gave no cause.";
  const otherwise = textOf(step?.attributes, ATTR.crashReason) ?? textOf(span.attributes, ATTR.runMessage) ?? unknown;
  return { span, step, ...errorOf(exceptionOf(span), otherwise) };
}

/** `family` has the spans under the step. `otherwise` explains an error that has no text. */
export function stepCauseOf(step: SpanData, family: readonly SpanData[], otherwise?: string): Cause {
  const node = failedNodeOf(step, family);
  if (node) {
    const { type = partsOf(exceptionOf(step)).type, message, rootCause } = partsOf(exceptionOf(node));
    const text = `${node.name}: ${message || textOf(node.attributes, ATTR.dbtStatus) || "failed"}`;
    return { span: node, step, subject: node.name, type, text, rootCause };
  }
  const checks = blockingChecks(step, family);
  if (checks.length > 0) return withChecks(step, checks);
  return { span: step, step, ...errorOf(exceptionOf(step), textOf(step.attributes, ATTR.crashReason) ?? otherwise) };
}

/** The same for failures that are alike: without the partition, ids and numbers that differ between them. */
export function likenessOf({ step, subject = "", text, rootCause = "" }: Cause, partition?: string): string {
  const gists = [text, rootCause].map((whole) => {
    const [line = ""] = whole.split("\n", 1);
    const general = partition ? line.replaceAll(partition, "0") : line;
    return general.replace(/[\w.:-]+/g, (word) => (/\d/.test(word) ? "0" : word));
  });
  return [step?.name, subject, ...gists].join("\n");
}

/** An `exception` event in words. `otherwise` explains one that has no text, or stands for none. */
export function errorOf(exception: Attributes | undefined, otherwise = ""): Pick<Cause, "type" | "text" | "rootCause"> {
  const { type, message, rootCause } = partsOf(exception);
  const explained = message || (EXPLAINED_ELSEWHERE.has(type) ? plain(otherwise) : "");
  const stack = SYNTAX_ERRORS.has(type) ? textOf(exception, ATTR.exceptionStacktrace) : undefined;
  const place = stack?.match(/^ {2}File "[^"\n]*", line \d+$/gm)?.at(-1);
  const text = [type, explained].filter(Boolean).join(": ") + (place ? `\n${plain(place)}` : "");
  return { type, text, rootCause: rootCause && !text.startsWith(rootCause) ? rootCause : undefined };
}

/** The dbt node that failed a step. A broken model comes before a failed test. */
function failedNodeOf(step: SpanData, family: readonly SpanData[]): SpanData | undefined {
  if (!FROM_DBT.test(textOf(exceptionOf(step), ATTR.exceptionStacktrace) ?? "")) return undefined;
  const isTest = ({ attributes }: SpanData) => Number(attributes[ATTR.dbtType] === "test");
  const ofType = (type: string) => family.filter(({ attributes }) => attributes[ATTR.spanType] === type);
  const lastAttempt = Math.max(0, ...ofType("attempt").map(({ startTime }) => toSeconds(startTime)));
  const nodes = ofType("asset")
    .filter(({ endTime }) => toSeconds(endTime) >= lastAttempt)
    .sort(byEnd);
  // `dbt retry` runs a node again within one attempt.
  const latest = new Map(nodes.map((span) => [span.attributes[ATTR.dbtId] ?? span, span]));
  return nodes
    .filter((span) => latest.get(span.attributes[ATTR.dbtId] ?? span) === span)
    .filter((span) => span.status.code === SpanStatusCode.ERROR && exceptionOf(span))
    .sort((a, b) => isTest(a) - isTest(b))[0];
}

/** A check's event does not say whether it blocks, but the step's error names those that do. */
function blockingChecks(step: SpanData, family: readonly SpanData[]): string[] {
  const { type, message } = partsOf(exceptionOf(step));
  const named = message ? new Set(message.split(/\W+/)) : undefined;
  return eventsOf(type === CHECK_FAILED ? family : [], EVENT.check)
    .filter((check) => check[ATTR.checkPassed] === false && check[ATTR.checkSeverity] !== "WARN")
    .filter((check) => named?.has(String(check[ATTR.checkName])) ?? true)
    .map((check) => `${check[ATTR.checkName]} on ${check[ATTR.assetKey]}`);
}

/** Dagster's own first line names no check. */
function withChecks(step: SpanData, checks: string[]): Cause {
  const error = errorOf(exceptionOf(step));
  if (checks.length === 0) return { span: step, step, ...error };
  const names = [...new Set(checks)].sort();
  const subject = names.join(", ");
  const text = `${subject}: blocking ${names.length > 1 ? "checks" : "check"} failed\n${error.text}`;
  return { span: step, step, ...error, subject, text };
}

function partsOf(exception: Attributes | undefined): { type?: string; message: string; rootCause?: string } {
  const [message, rootCause] = [ATTR.exceptionMessage, ATTR.rootCause].map((key) =>
    plain(textOf(exception, key) ?? ""),
  );
  return { type: textOf(exception, ATTR.exceptionType), message: message ?? "", rootCause: rootCause || undefined };
}

/** Without the colours that tools such as dbt leave in, and without halves of characters. */
function plain(text: string): string {
  return Buffer.from(stripVTControlCharacters(text)).toString().trim();
}
