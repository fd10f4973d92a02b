import type { Attributes } from "@opentelemetry/api";
import { LRUCache } from "lru-cache";
import { isObject, type Json, parseJson, stringifyJson } from "../src/platform/json.js";
import { declare, pathStep, type Withheld } from "../src/spans/withheld.js";

/** Edits freshly parsed JSON in place, and says what it took out, by paths that start with `path`. */
export type JsonEdit = (value: Json, path: string) => Withheld[];

/** The attributes with `key` edited; the same object if that changed nothing. Throws if the text is not JSON. */
export type AttributeEditor = (attributes: Attributes, key: string) => Attributes;

/**
 * Applies an edit to attributes that hold JSON text, if `sign` is found there. A job's snapshots repeat in all its runs,
 * so results are kept.
 */
export function jsonEditor(edit: JsonEdit, sign = /^/): AttributeEditor {
  const results = new LRUCache<string, { key: string; text: string; withheld: Withheld[] }>({
    max: 1000,
    maxSize: 16_000_000,
    sizeCalculation: (result, text) => 1 + text.length + result.text.length,
  });
  return (attributes, key) => {
    const text = attributes[key];
    if (typeof text !== "string" || !sign.test(text)) return attributes;
    let result = results.get(text);
    if (result?.key !== key) {
      const value = parseJson(text);
      const withheld = edit(value, key);
      result = { key, text: stringifyJson(value), withheld };
      results.set(text, result);
    }
    return result.text === text ? attributes : declare({ ...attributes, [key]: result.text }, result.withheld);
  };
}

/** Every field of every object in `value`, with its path. */
export function* fieldsIn(
  value: Json,
  path: string,
): Generator<{ parent: Record<string, Json>; key: string; path: string }> {
  if (Array.isArray(value)) for (const [index, item] of value.entries()) yield* fieldsIn(item, `${path}[${index}]`);
  else if (isObject(value)) {
    for (const key of Object.keys(value)) {
      yield { parent: value, key, path: path + pathStep(key) };
      yield* fieldsIn(value[key] ?? null, path + pathStep(key));
    }
  }
}
