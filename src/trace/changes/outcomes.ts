import { groupBy } from "../../platform/group-by.js";
import { splitStepKey } from "../../run/plan.js";
import { ATTR, EVENT } from "../../spans/names.js";
import { restOf } from "../../spans/parts/fields.js";
import { listOf, type SpanData, textOf } from "../../spans/span.js";
import { toSeconds } from "../../spans/time.js";
import { eventsOf, type RunTrace } from "../run-trace.js";
import { listAt } from "./config.js";
import { type Entry, type Part, single } from "./part.js";

/** Steps by their op, or dbt nodes by their name. */
export type Groups = [name: string, spans: SpanData[]][];

export function succeeded({ attributes }: SpanData): boolean {
  return attributes[ATTR.stepStatus] === "SUCCESS" || attributes[ATTR.dbtStatus] === "success";
}

/** A re-execution repeats only those of an op's mapped steps that need it. */
export function areAll(run: RunTrace, spans: SpanData[]): boolean {
  return run.text(ATTR.parentRunId) === undefined || !spans.some(({ attributes }) => ATTR.mappingKey in attributes);
}

/** How each check, dbt node and op ended, and how long those took that passed. */
export function outcomeParts(run: RunTrace, ops: Groups, nodes: Groups): Part[] {
  const timed = [...nodes, ...ops].filter(([, spans]) => spans.every(succeeded) && areAll(run, spans));
  return [
    ...checkParts(run, new Set(nodes.map(([name]) => name))),
    ...nodes.flatMap(nodePart),
    ...stepsPart(run, ops),
    ...timed.flatMap(([name, spans]) => single("duration", name, totalSeconds(spans).toFixed(3))),
  ];
}

function totalSeconds(spans: SpanData[]): number {
  return spans.reduce((sum, span) => sum + toSeconds(span.endTime) - toSeconds(span.startTime), 0);
}

/** A dbt test is told as a node, which can also have been skipped. */
function checkParts(run: RunTrace, nodes: Set<unknown>): Part[] {
  const checks = eventsOf(run.spans, EVENT.check).filter((check) => !nodes.has(check[ATTR.checkName]));
  return groupBy(checks, (check) => textOf(check, ATTR.assetKey) ?? "").map(([subject, ofAsset]) => ({
    kind: "check",
    subject,
    entries: ofAsset.map(
      (check): Entry => [String(check[ATTR.checkName]), check[ATTR.checkPassed] ? "passed" : "failed"],
    ),
  }));
}

function nodePart([name, spans]: Groups[number]): Part[] {
  const status = textOf(spans.at(-1)?.attributes, ATTR.dbtStatus);
  return single("node", name, status);
}

function stepsPart(run: RunTrace, ops: Groups): Part[] {
  const { attributes } = run.span;
  if (attributes[ATTR.partial]) return [];
  const isRepeat = run.text(ATTR.parentRunId) !== undefined;
  const unrun = isRepeat ? "not run again" : "not selected";
  const planned = listAt(restOf(attributes, ATTR.restPlanSnapshot), "steps").map(({ key }) => String(key));
  const outcomes = new Map([
    ...planned.map((key) => [splitStepKey(key).op, unrun] as const),
    ...listOf(attributes, ATTR.stepsNotStarted).map((key) => [splitStepKey(key).op, "not started"] as const),
    ...ops.map(([op, steps]) => {
      const worst = steps.find((step) => !succeeded(step)) ?? steps[0];
      return [op, textOf(worst?.attributes, ATTR.taskResult) ?? "in progress"] as const;
    }),
  ]);
  // The plan of a selection holds only what was selected, so a step that it lacks may well be in the job.
  const others = run.isSelection || (isRepeat && planned.length === 0) ? unrun : undefined;
  return [{ kind: "step", subject: "", entries: [...outcomes], others }];
}
