import { z } from "zod";
import { isObject, type Json, type JsonObject, stringifyJson } from "../../src/platform/json.js";
import { exclusions, type LogEntry, type StepNote, stepNote } from "../../src/run/record.js";
import { ofType } from "../../src/run/statistics.js";
import type { Withheld } from "../../src/spans/withheld.js";

export const NOTE_KEY = "convalesce/step";
const SWITCHES_LABEL = "dagspan/switches";

export interface Notes {
  fields: Omit<StepNote, "step_key">;
  /** By path within the fields. */
  withheld: Withheld[];
}

/** What a step's attempts noted, as one: their SQL adds up, and for the rest the last attempt speaks. */
export function notesIn(entries: LogEntry[]): Notes {
  const notes = ofType(entries, "ENGINE_EVENT").flatMap(noteOf);
  // With both packages imported, an attempt has two notes. Only ours carries a format, and it has seen more.
  const ours = notes.filter((note) => "format" in note);
  const theirs = notes.filter((note) => !("format" in note));
  const fields: JsonObject = { ...merge(theirs), ...merge(ours) };

  let withheld: Withheld[] = [];
  for (const [key, value] of Object.entries(fields)) {
    const declares = key === "excluded" || key.endsWith("_excluded");
    if (declares && z.validate(exclusions, value)) withheld = withheld.concat(value);
    if (declares || ["format", "step_key", "switches", "hooks"].includes(key)) delete fields[key];
  }
  if (z.validate(stepNote, fields)) return { fields, withheld };
  return { fields: {}, withheld: [{ path: "", reason: "note not understood" }] };
}

/** The switches of each process that took part in the run, and of each attempt of every step. */
export function switchesIn(entries: LogEntry[]): unknown[] {
  const notesOf = (entry: LogEntry) => [...noteOf(entry), ...dataUnder(SWITCHES_LABEL, entry)];
  return ofType(entries, "ENGINE_EVENT").flatMap((entry) => notesOf(entry).map((note) => note.switches));
}

export function noteOf(entry: LogEntry): JsonObject[] {
  return dataUnder(NOTE_KEY, entry);
}

function dataUnder(label: string, { dagster_event: event }: LogEntry): JsonObject[] {
  const metadata = event.event_specific_data?.metadata;
  const entry = isObject(metadata) ? metadata[label] : undefined;
  return isObject(entry) && isObject(entry.data) ? [entry.data] : [];
}

function merge(notes: JsonObject[]): JsonObject {
  const merged = Object.fromEntries(notes.flatMap((note) => Object.entries(note)));
  const logs = notes.map((note) => note.sql).filter(isObject);
  if (logs.length > 1) merged.sql = addUp(logs);
  // An earlier attempt's last lines would pass for those of the attempt that decided the step.
  if (notes.at(-1)?.output_tail === undefined) delete merged.output_tail;
  return merged;
}

function addUp(logs: JsonObject[]): JsonObject {
  const statements = new Map<string, JsonObject>();
  for (const next of logs.flatMap((log) => log.statements ?? []).filter(isObject)) {
    const key = stringifyJson([next.statement, next.dialect, next.database, next.schema]);
    const first = statements.get(key);
    const failed = next.failed === true && { failed: true };
    statements.set(key, first ? { ...first, ...totals([first, next], "count", "duration_seconds"), ...failed } : next);
  }
  return { ...totals(logs, "dropped", "failures"), statements: [...statements.values()] };
}

function totals(items: JsonObject[], ...keys: string[]): JsonObject {
  const sums = keys.flatMap((key): [string, Json][] => {
    const numbers = items.map((item) => item[key]).filter((value) => typeof value === "number");
    return numbers.length > 0 ? [[key, numbers.reduce((sum, value) => sum + value)]] : [];
  });
  return Object.fromEntries(sums);
}
