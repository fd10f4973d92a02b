import type { Piece, Screen, Style } from "../exporters/console/screen.js";
import { duration } from "../exporters/console/text.js";
import { type Json, stringifyJson } from "../src/platform/json.js";
import { grouped } from "../src/platform/terminal.js";
import { someOf, topicOf } from "../src/trace/changes/describe.js";
import type { Difference, RunHeading, ShownChange } from "../src/trace/changes/difference.js";

const DIFF_STYLES: Record<string, Style> = { "+": "green", "-": "red", "@": "dim" };
const NOUNS: Record<string, string> = { source: "source", sql: "SQL", setting: "settings" };

/** `dagspan diff` for a person. */
export function differenceText(difference: Difference, screen: Screen): string {
  const { before, after, changes, notCompared, maskedAtSource } = difference;
  const known = changes.filter(({ change }) => change !== "unknown");
  const unknown = changes.filter(({ change }) => change === "unknown").map(({ name }) => name ?? "");
  const notes = [
    before.job !== after.job && "These are runs of different jobs.",
    unknown.length > 0 &&
      `Not compared, since the runs were fingerprinted with different keys: ${someOf(unknown, 10)}.`,
    maskedAtSource.length > 0 &&
      `Not compared, since they were masked before they were stored: values in ${someOf(maskedAtSource, 10)}.`,
    notCompared.length > 0 &&
      `Not compared, since one run or both noted none: ${notCompared.map((kind) => NOUNS[kind]).join(", ")}.`,
  ];
  const sections: Piece[][][] = [
    [headingLine("A", before), headingLine("B", after)],
    known.length > 0 ? known.flatMap(changeLines) : [[["No differences."]]],
    notes.flatMap((note): Piece[][] => (note ? [[[note, "dim"]]] : [])),
  ];
  return sections
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.map((line) => `${screen.uncut(line)}\n`).join(""))
    .join("\n");
}

function headingLine(letter: string, { name, partition, status, endedAt, runId }: RunHeading): Piece[] {
  const facts = [name, partition, status, endedAt?.replace(/T(.{8}).*/, " $1 UTC"), `run ${runId}`];
  return [[`${letter}  `, "bold"], [facts.filter(Boolean).join("  ")]];
}

function changeLines(change: ShownChange): Piece[][] {
  const lines = (change.diff ?? []).map((line): Piece[] => [[`  ${line}`, DIFF_STYLES[line.charAt(0)]]]);
  const isShown = change.diff !== undefined || change.before !== undefined;
  const masked = isShown ? `${outcomeOf(change)}; a masked value changed too` : "a masked value changed";
  return [[[topicOf(change), "bold"], [`: ${change.masked ? masked : outcomeOf(change)}`]], ...lines];
}

function outcomeOf({ kind, change, before, after, diff }: ShownChange): string {
  const show = (value: Json): string => {
    if (kind === "duration") return duration(Number(value));
    if (kind === "rows" && typeof value === "number") return grouped(value);
    return kind === "config" || kind === "default" || value === "" ? stringifyJson(value) : String(value);
  };
  if (before !== undefined && after !== undefined) return `${show(before)} → ${show(after)}`;
  if (after !== undefined) return `added, ${show(after)}`;
  if (before !== undefined) return `removed, was ${show(before)}`;
  if (kind === "source" && !diff) return "changed; one run or both hold only its hash";
  return diff?.length === 0 ? "changed only in what is masked, or in white space" : change;
}
