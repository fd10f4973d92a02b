import { hash } from "node:crypto";
import type { Attributes } from "@opentelemetry/api";
import { MASK, type Masker } from "../../../src/masking/masker.js";
import { readVariable } from "../../../src/platform/settings.js";
import { ATTR, EVENT } from "../../../src/spans/names.js";
import { type SpanData, textOf } from "../../../src/spans/span.js";
import { REASON, without } from "../../../src/spans/withheld.js";
import { eventsOf } from "../../../src/trace/run-trace.js";
import { fingerprinterFor } from "../../settings/fingerprint.js";
import { replaced } from "./replaced.js";

const HASHES: string[] = [ATTR.sourceHash, ATTR.fileHash, ATTR.ranSourceHash, ATTR.ranFileHash];
const SHA256_CHARS = 64;
const DEFAULTS = /"default_value_as_json_str":("[^"\\]*(?:\\.[^"\\]*)*")/g;
const LINES_OF_SOURCE = /^ {2}File ".*\n( {4}.*)/gm;

/**
 * Convalesce's client and older notes hash source as it was written. A function with a secret gets the hash of its masked
 * text. A hash whose text is not here, such as that of its file, is fingerprinted, or withheld if there is no key.
 */
export function safeSourceHashesFor(
  steps: readonly SpanData[],
  snapshot: string,
  masker: Masker,
): (source: Attributes) => Attributes {
  const sources = eventsOf(steps, EVENT.source);
  if (sources.length === 0) return (source) => source;
  const remade = new Map<unknown, string>();
  for (const source of sources) {
    const text = masker.text(textOf(source, ATTR.sourceText) ?? "");
    const [given, safe] = [source[ATTR.sourceHash], text.includes(MASK) && hash("sha256", text)];
    if (given && safe && safe !== given) remade.set(given, safe);
  }
  // A config class may stand in any step's file.
  const hasSecretDefault = [...snapshot.matchAll(DEFAULTS)].some(([, json = '""']) =>
    masker.text(JSON.parse(json)).includes(MASK),
  );
  const unseen = new Set<unknown>();
  const distrust = (source: Attributes, keys: string[]): void => {
    for (const key of keys) if (textOf(source, key)?.length === SHA256_CHARS) unseen.add(source[key]);
  };
  for (const step of steps) {
    for (const source of eventsOf([step], EVENT.source)) {
      const isSuspect = remade.has(source[ATTR.sourceHash]) || quotesSecret(step, masker);
      if (isSuspect || hasSecretDefault) distrust(source, [ATTR.fileHash, ATTR.ranFileHash]);
      if (isSuspect && !(ATTR.sourceHash in source)) distrust(source, [ATTR.ranSourceHash]);
    }
  }
  for (const source of sources) if (unseen.has(source[ATTR.fileHash])) distrust(source, [ATTR.ranFileHash]);
  if (remade.size + unseen.size === 0) return (source) => source;

  const key = readVariable("CONVALESCE_FINGERPRINT_KEY") ?? readVariable("CONVALESCE_INGEST_KEY");
  const keyed = key === undefined ? undefined : fingerprinterFor(key);
  return (source) => {
    const [safe, ran] = [remade.get(source[ATTR.sourceHash]), source[ATTR.ranSourceHash]];
    // Other code than the definitions' ran, and it may hold the same secret.
    const safeRan = remade.get(ran) ?? (safe && ran && ran !== safe ? hash("sha256", `not ${safe}`) : undefined);
    const result = replaced(source, { [ATTR.sourceHash]: safe, [ATTR.ranSourceHash]: safeRan });
    const names = HASHES.filter((name) => unseen.has(result[name]));
    if (!keyed) return without(result, (name) => names.includes(name), REASON.credential);
    const fingerprints = names.map((name) => [name, keyed.keyedBy + keyed.of("source", String(result[name]))]);
    return replaced(result, Object.fromEntries(fingerprints));
  };
}

/** Beside its function's text, a step's SQL and the lines in its traceback are all that is known of its file. */
function quotesSecret(step: SpanData, masker: Masker): boolean {
  return step.events.some(({ attributes }) => {
    const lines = textOf(attributes, ATTR.exceptionStacktrace)?.matchAll(LINES_OF_SOURCE) ?? [];
    const texts = [textOf(attributes, ATTR.queryText), ...[...lines].map(([, line]) => line)];
    return texts.some((text) => text && masker.text(text).includes(MASK));
  });
}
