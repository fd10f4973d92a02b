import { MASK } from "../src/masking/masker.js";
import { groupBy } from "../src/platform/group-by.js";
import { type Change, compare } from "../src/trace/changes/compare.js";
import { topicOf } from "../src/trace/changes/describe.js";
import { maskedValues, withMasked } from "../src/trace/changes/masked.js";
import { steadyValue } from "../src/trace/changes/noise.js";
import { type Entry, type Kind, type Part, summarise } from "../src/trace/changes/summary.js";
import type { RunTrace } from "../src/trace/run-trace.js";
import { digestOf } from "./interner.js";
import { cut } from "./text.js";

/** What people change, as against what follows from it. */
const INPUTS = new Set<Kind>(["commit", "version", "source", "sql", "config", "default", "setting", "column"]);
/** A hash of code would confirm a guess at a secret in it, so versions are not among these. */
const WITH_VALUES = new Set<unknown>(["commit", "config", "default", "setting", "column"]);
const VALUE_CHARS = 60;
const DIGESTED = "\0";
const MOST_TOLD = 8;

/** Enough of a run to tell what changed. */
export interface Inputs {
  /** By kind. SQL and long values are kept as digests. */
  parts: Part[][];
  /** The digests are of secrets, so they are only ever compared. */
  masked: { change: Change; digest: string }[];
}

/** Gives the run as it was before the processors. */
export type Uncleaned = () => RunTrace | undefined;

export function inputsOf(run: RunTrace, parts: Part[], uncleaned: Uncleaned): Inputs {
  const raw = parts.some(hasMask) ? uncleaned() : undefined;
  return { parts: visibleIn(parts), masked: raw ? maskedIn(run, raw) : [] };
}

/** A `?` in SQL is no mask: it stands for data, which differs from run to run. */
function hasMask({ text, entries }: Part): boolean {
  return text?.includes(MASK) || entries.some(([, value]) => value.includes(MASK));
}

function maskedIn(run: RunTrace, raw: RunTrace): Inputs["masked"] {
  const whole = (trace: RunTrace): Part[] => summarise(trace, { everyStatement: true });
  return maskedValues(whole(run).filter(hasMask), whole(raw)).map(({ change, values }) => ({
    change,
    digest: digestOf(...new Set(values.map((value) => steadyValue(value, run)))),
  }));
}

function visibleIn(parts: Part[]): Part[][] {
  const short = (value = ""): string => (value.length > VALUE_CHARS ? DIGESTED + digestOf(value) : value);
  const small = (kind: Kind, [name, ...forms]: Entry): Entry =>
    kind === "sql" ? [digestOf(name), ""] : ([name, ...forms.map(short)] as Entry);
  const inputs = parts
    .filter(({ kind }) => INPUTS.has(kind))
    .map(({ text: _text, ...part }) => ({ ...part, entries: part.entries.map((entry) => small(part.kind, entry)) }));
  return groupBy(inputs, ({ kind }) => kind).map(([, ofKind]) => ofKind);
}

export function changesBetween(before: Inputs, after: Inputs): Change[] {
  const visible = compare(before.parts.flat(), after.parts.flat()).filter(({ change }) => change !== "unknown");
  const earlier = new Map(before.masked.map(({ change, digest }) => [topicOf(change), digest]));
  const masked = after.masked.filter(({ change, digest }) => (earlier.get(topicOf(change)) ?? digest) !== digest);
  return withMasked(
    visible,
    masked.map(({ change }) => change),
  );
}

/** Such as `source of parse_prices` and `config ops.load.config.batch: 500 → 5`. Those of `subject` come first. */
export function inWords(changes: Change[], subject: string): string[] {
  const isNear = ({ subjects, name }: Change): number =>
    Number(subjects.includes(subject) || name?.startsWith(`ops.${subject}.`) === true);
  const told = changes.toSorted((a, b) => isNear(b) - isNear(a)).slice(0, MOST_TOLD);
  const more = changes.length - told.length;
  return [...told.map((change) => cut(topicOf(change)) + outcomeOf(change)), ...(more > 0 ? [`and ${more} more`] : [])];
}

function outcomeOf({ kind, change, before, after, masked }: Change): string {
  if (masked && before === undefined) return " (a masked value changed)";
  if (change !== "changed") return ` (${change})`;
  const isShown = WITH_VALUES.has(kind) && [before, after].every((value) => value?.startsWith(DIGESTED) === false);
  return isShown ? `: ${before} → ${after}` : "";
}
