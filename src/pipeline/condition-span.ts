import type { Attributes } from "@opentelemetry/api";
import { withoutLocation } from "../run/error.js";
import { ATTR, EVENT } from "../spans/names.js";
import { setPresent } from "../spans/parts/fields.js";
import { putTags } from "../spans/parts/named-values.js";
import { buildSpan, contextOf, UNKNOWN_ERROR } from "../spans/parts/span-builder.js";
import type { Resource } from "../spans/resource.js";
import type { SpanData } from "../spans/span.js";
import { toHrTime } from "../spans/time.js";
import type { Condition, ConditionKind } from "./conditions.js";

/** The type stays when error text is switched off, so a word counts only if it is named like a Python class. */
const ERROR_TYPE =
  /^(?:\w+\.)*([A-Z]\w*(?:Error|Exception|Failure|Exit)|(?<=\.)[A-Z]\w*|Exception|Failure)(?:: |:?\n|$)/;

/** A condition as processors see it. What a run's span also has is under the same name, so that one rule covers both. */
export function conditionSpan(kind: ConditionKind, condition: Condition, resource: Resource): SpanData {
  const { key, name, url, location, instigator, run, seconds, usualSeconds } = condition;
  const now = Date.now() / 1000;
  const attributes: Attributes = {};
  setPresent(attributes, {
    [ATTR.codeLocation]: location,
    [run ? ATTR.runUrl : ATTR.conditionUrl]: url,
    [ATTR.runId]: run?.id,
    [ATTR.triggerType]: instigator,
    [ATTR.conditionSeconds]: seconds,
    [ATTR.usualSeconds]: usualSeconds,
    [NAMED_BY[kind]]: name,
  });
  if (run) putTags(attributes, run.tags);
  const error = withoutLocation(condition.error ?? "").trim();
  const [label = "", type] = ERROR_TYPE.exec(error) ?? [];
  const exception: Attributes = {};
  setPresent(exception, { [ATTR.exceptionType]: type, [ATTR.exceptionMessage]: error.slice(label.length) });
  const events = error ? [{ name: EVENT.exception, time: toHrTime(now), attributes: exception }] : [];
  const draft = { name: kind, context: contextOf(key, kind), start: now, end: now, attributes, events };
  return buildSpan({ ...draft, type: "condition", errorType: type ?? UNKNOWN_ERROR }, resource);
}

/** The attribute that holds a condition's name. */
export const NAMED_BY: Record<ConditionKind, string> = {
  webserver: ATTR.dagsterUrl,
  daemon: ATTR.daemonType,
  location: ATTR.codeLocation,
  tick: ATTR.triggerName,
  queue: ATTR.jobName,
  slow: ATTR.jobName,
};
