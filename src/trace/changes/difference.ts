import { structuredPatch } from "diff";
import { type Json, jsonOrText } from "../../platform/json.js";
import { ATTR } from "../../spans/names.js";
import type { RunTrace } from "../run-trace.js";
import { type Change, compare } from "./compare.js";
import { topicOf } from "./describe.js";
import { aligned, likenessOf } from "./likeness.js";
import { maskedChanges, withMasked } from "./masked.js";
import type { Kind, Part } from "./part.js";
import { summarise } from "./summary.js";

/** What `dagspan diff --json` prints. */
export type Difference = ReturnType<typeof differenceOf>;
export type RunHeading = ReturnType<typeof headingOf>;

export type ShownChange = Omit<Change, "before" | "after"> & {
  before?: Json;
  after?: Json;
  /** For source and SQL, the lines of a unified diff. */
  diff?: string[];
};

/** These are known only if the step's own process noted them, so their absence is worth a word. */
const NOTED: Kind[] = ["source", "sql", "setting"];
/** The time that a diff takes grows with the square of this. Texts further apart are shown whole. */
const MOST_EDITS = 2000;
const DIGEST = /[0-9a-f]{32}/i;

/** The runs as they were before the processors tell whether a masked value changed, and nothing else of them is given out. */
export function differenceOf(before: RunTrace, after: RunTrace, uncleaned?: [before: RunTrace, after: RunTrace]) {
  const whole = (run: RunTrace): Part[] => summarise(run, { everyStatement: true });
  const [a, b, isAlike] = [whole(before), whole(after), likenessOf(before, after)];
  const changes = compare(...aligned(a, b, isAlike));
  const masked = uncleaned && maskedChanges([a, whole(uncleaned[0])], [b, whole(uncleaned[1])], isAlike);
  const lacks = (parts: Part[], wanted: Kind): boolean => !parts.some(({ kind }) => kind === wanted);
  return {
    before: headingOf(before),
    after: headingOf(after),
    changes: withMasked(changes, masked?.changed ?? []).map(shown),
    /** What one run or both hold nothing of. */
    notCompared: NOTED.filter((kind) => lacks(a, kind) || lacks(b, kind)),
    /** What was masked before it was stored, so that a change in it cannot be seen. */
    maskedAtSource: masked?.unknown.map(topicOf) ?? [],
  };
}

function headingOf(run: RunTrace) {
  return {
    runId: run.id,
    job: run.job,
    name: run.name,
    codeLocation: run.text(ATTR.codeLocation),
    partition: run.partitionLabel,
    status: run.status,
    endedAt: new Date(run.endedAt * 1000).toJSON(),
  };
}

function shown({ before, after, ...change }: Change): ShownChange {
  if (change.kind === "source" || change.kind === "sql") {
    return before === undefined || after === undefined ? change : { ...change, diff: textDiff(before, after) };
  }
  // A hash of code would confirm a guess at a secret in it.
  if (change.kind === "version" && DIGEST.test(`${before} ${after}`)) return change;
  const isJson = ["config", "default", "rows", "duration"].includes(change.kind);
  const typed = (value: string | undefined) => (isJson && value !== undefined ? jsonOrText(value) : value);
  return { ...change, before: typed(before), after: typed(after) };
}

function textDiff(before: string, after: string): string[] {
  const [a = [], b = []] = [before, after].map((text) => text.trimEnd().split(/\r?\n/));
  const options = { context: 3, maxEditLength: MOST_EDITS };
  const patch = structuredPatch("", "", `${a.join("\n")}\n`, `${b.join("\n")}\n`, "", "", options);
  if (!patch) return [...a.map((line) => `-${line}`), ...b.map((line) => `+${line}`)];
  return patch.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
    ...lines,
  ]);
}
