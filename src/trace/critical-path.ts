import { ATTR } from "../spans/names.js";
import { numberOf, type SpanData } from "../spans/span.js";
import { byEnd, toSeconds } from "../spans/time.js";
import type { RunTrace } from "./run-trace.js";

/** The chain of steps that decided when the run ended, and in each of them that of its dbt nodes. Empty when there is no choice. */
export function criticalPath(run: RunTrace): Set<SpanData> {
  const steps = run.steps.filter(({ attributes }) => attributes[ATTR.stepStatus] !== "SKIPPED");
  const path = chainOf(steps);
  const below = path.flatMap((step) => {
    const family = run.familyOf(step);
    const nodes = family.filter(({ attributes }) => (attributes[ATTR.dbtStatus] ?? "skipped") !== "skipped");
    const leadIn = family.filter(({ attributes }) => attributes[ATTR.spanType] === "startup");
    return nodes.length < 2 ? [] : [...leadIn, ...chainOf(nodes)];
  });
  return new Set(steps.length < 2 && below.length === 0 ? [] : [...path, ...below]);
}

/**
 * The span that ended last, the last to end of those that it waited for, and so on. A span waits for those that feed it,
 * and for a free worker, which the last to end before its launch gave up.
 */
function chainOf(spans: SpanData[]): SpanData[] {
  const byId = new Map(spans.map((span) => [span.spanContext().spanId, span]));
  const upstreamOf = ({ links }: SpanData): SpanData[] =>
    links
      .filter((link) => link.attributes?.[ATTR.linkType] === "upstream")
      .flatMap((link) => byId.get(link.context.spanId) ?? []);
  const chain = new Set<SpanData>();
  const ended = spans.toSorted(byEnd);
  for (let span = ended.at(-1); span && !chain.has(span); ) {
    chain.add(span);
    const launch = toSeconds(span.startTime) - (numberOf(span.attributes, ATTR.startupSeconds) ?? 0);
    ended.length = ended.findLastIndex((other) => toSeconds(other.endTime) <= launch && !chain.has(other)) + 1;
    span = [...ended.slice(-1), ...upstreamOf(span)].sort(byEnd).at(-1);
  }
  return [...chain];
}
