import { MASK } from "../../masking/masker.js";
import { type Change, onceEach, partKey } from "./compare.js";
import { type Likeness, twinsOf } from "./likeness.js";
import { KINDS, type Part } from "./part.js";

/** A run's summary after the processors, and before them. */
type Summaries = [clean: Part[], raw: Part[]];
/** By the name of an entry, the texts that masking took out of it. */
type Hidden = Map<string, string[]>;

const MASKED_KINDS = ["source", "sql", "config", "default", "setting"];
const STAND_IN = /\*\*\*|\?/;

/**
 * Where masked values differ, and where that cannot be known. The values are only compared: every word of the result
 * comes from the clean summaries.
 */
export function maskedChanges(a: Summaries, b: Summaries, likeness: Likeness): Record<"changed" | "unknown", Change[]> {
  const [earlier, later] = [hiddenIn(a), hiddenIn(b)];
  const [changed, unknown]: [Change[], Change[]] = [[], []];
  for (const part of b[0]) {
    for (const [name, after] of later.get(partKey(part)) ?? []) {
      const before = earlier.get(partKey(part))?.get(name);
      if (!before) continue;
      const change = changeOf(part, name);
      if (differ(before.filter(isKnown), after.filter(isKnown), likeness)) changed.push(change);
      else if (![...before, ...after].every(isKnown)) unknown.push(change);
    }
  }
  // A step's note holds masked what the run's config holds as it was given.
  const given = (hidden: Map<string, Hidden>, name = "") => hidden.get("config ")?.get(name)?.every(isKnown);
  return { changed, unknown: onceEach(unknown).filter(({ name }) => !given(earlier, name) || !given(later, name)) };
}

/** What masking took out of a run, wherever all of that is known. `change` is what to tell if it differs in another. */
export function maskedValues(clean: Part[], raw: Part[]): { change: Change; values: string[] }[] {
  const hidden = hiddenIn([clean, raw]);
  return clean.flatMap((part) =>
    [...(hidden.get(partKey(part)) ?? [])]
      .filter(([, values]) => values.length > 0 && values.every(isKnown))
      .map(([name, values]) => ({ change: changeOf(part, name), values })),
  );
}

function changeOf({ kind, subject }: Part, name: string): Change {
  return { kind, subjects: subject ? [subject] : [], name: name || undefined, change: "changed", masked: true };
}

/** A masked change joins the visible one of the same thing, if there is one. */
export function withMasked(visible: Change[], masked: Change[]): Change[] {
  const keysOf = ({ kind, subjects, name }: Change) => (name ? [name] : subjects).map((what) => `${kind} ${what}`);
  const [shown, hidden] = [new Set(visible.flatMap(keysOf)), new Set(masked.flatMap(keysOf))];
  const marked = visible.map((change): Change => {
    const isMasked = change.change !== "unknown" && keysOf(change).some((key) => hidden.has(key));
    return isMasked ? { ...change, masked: true } : change;
  });
  const alone = masked.filter((change) => !keysOf(change).some((key) => shown.has(key)));
  const rank = ({ kind }: Change): number => KINDS.indexOf(kind === "file" ? "source" : kind);
  return onceEach([...marked, ...alone].sort((x, y) => rank(x) - rank(y)));
}

function isKnown(value: string): boolean {
  return !value.includes(MASK);
}

/** Values on one side only may belong to a statement that the other run never reached. */
function differ(before: string[], after: string[], likeness: Likeness): boolean {
  const [gone, come] = [without(before, after), without(after, before)];
  if (gone.length === 0 || come.length === 0) return false;
  const twins = twinsOf(before, after, likeness);
  const moved = before.map((value) => twins.get(value) ?? value);
  return without(moved, after).length > 0 && without(after, moved).length > 0;
}

/** Each of `others` cancels one of `values`. */
function without(values: string[], others: string[]): string[] {
  const counts = new Map<string, number>();
  for (const other of others) counts.set(other, (counts.get(other) ?? 0) + 1);
  return values.filter((value) => (counts.set(value, (counts.get(value) ?? 0) - 1).get(value) ?? 0) < 0);
}

function hiddenIn([clean, raw]: Summaries): Map<string, Hidden> {
  const originals = new Map(raw.map((part) => [partKey(part), part]));
  return new Map(
    clean.flatMap((part): [string, Hidden][] => {
      const original = MASKED_KINDS.includes(part.kind) && originals.get(partKey(part));
      return original ? [[partKey(part), hiddenInPart(part, original)]] : [];
    }),
  );
}

function hiddenInPart(clean: Part, raw: Part): Hidden {
  if (clean.kind === "source") return new Map([["", gapsOf(clean.text ?? "", raw.text ?? "")]]);
  if (clean.kind === "sql")
    return new Map([["", clean.entries.flatMap(([, text], at) => gapsOf(text, raw.entries[at]?.[1] ?? text))]]);
  const values = new Map(raw.entries.map(([name, value]) => [name, value]));
  const masked = clean.entries.filter(([, value]) => !isKnown(value));
  return new Map(masked.map(([name, value]) => [name, gapsOf(value, values.get(name) ?? value)]));
}

/** What `raw` has where `clean` has a stand-in. A `?` that both have is a bound value, of which nothing is kept. */
function gapsOf(clean: string, raw: string): string[] {
  if (clean === raw) return isKnown(raw) ? [] : [MASK];
  const [first = "", ...pieces] = clean.split(STAND_IN);
  if (!raw.startsWith(first)) return [raw];
  let from = first.length;
  const gaps: string[] = [];
  for (const [at, piece] of pieces.entries()) {
    const to = at === pieces.length - 1 ? raw.lastIndexOf(piece) : raw.indexOf(piece, from);
    gaps.push(raw.slice(from, to < from ? undefined : to));
    if (to < from) break;
    from = to + piece.length;
  }
  return gaps.filter((gap) => gap !== "?");
}
