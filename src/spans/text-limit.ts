import { stripVTControlCharacters } from "node:util";
import type { Attributes } from "@opentelemetry/api";
import { isObject } from "../platform/json.js";
import { positiveInteger, readSettings } from "../platform/settings.js";
import { ATTR, ERROR_TEXTS, isRest } from "./names.js";
import { copySpan, mapAttributes, mapChanged, type SpanData, textOf } from "./span.js";
import { declare, REASON } from "./withheld.js";

export const CUT = "[… cut …]";

const ERROR_KEYS = new Set(ERROR_TEXTS);

export const TEXT_LIMIT_SETTINGS = {
  general: ["OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", positiveInteger.default(65_536)],
  spans: ["OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT", positiveInteger.optional()],
} as const;

export function readTextLimit(): number {
  const { general, spans } = readSettings(TEXT_LIMIT_SETTINGS);
  return spans ?? general;
}

/** The start and the end, since an error's cause may stand at either. */
export function cutMiddle(text: string, limit: number): string {
  if (text.length <= limit) return text;
  if (limit < 2 * CUT.length) return joinCut(text.slice(0, limit), "", "");
  const kept = limit - CUT.length;
  return joinCut(text.slice(0, Math.ceil(kept / 2)), CUT, text.slice(-Math.floor(kept / 2)));
}

/** Without the halves of any character that was cut in two. */
export function joinCut(start: string, mark: string, end: string): string {
  return start.replace(/[\ud800-\udbff]$/, "") + mark + end.replace(/^[\udc00-\udfff]/, "");
}

/** A span as a back end takes it: no text past the limit, no colour codes in errors, and no `dagster.rest`. Mask before cutting. */
export function plainSpan(span: SpanData, limit: number): SpanData {
  const plain = mapAttributes(span, (attributes) =>
    isPlain(attributes, limit) ? attributes : plainAttributes(withoutColours(attributes), limit),
  );
  const { name, status, links } = span;
  const cutLinks = mapChanged(links, (link) => {
    const { attributes = {} } = link;
    return isPlain(attributes, limit) ? link : { ...link, attributes: plainAttributes(attributes, limit) };
  });
  // The variables are for attributes alone.
  const most = Math.max(limit, 65_536);
  if (cutLinks === links && Math.max(name.length, status.message?.length ?? 0) <= most) return plain;
  const message = status.message && cutMiddle(status.message, most);
  return copySpan(plain, { name: cutMiddle(name, most), status: { ...status, message }, links: cutLinks });
}

function isPlain(attributes: Attributes, limit: number): boolean {
  for (const key in attributes) {
    const value = attributes[key];
    if (isRest(key) || cutValue(value, limit) !== value) return false;
    if (ERROR_KEYS.has(key) && String(value).includes("\x1b")) return false;
  }
  return true;
}

function withoutColours(attributes: Attributes): Attributes {
  const coloured = ERROR_TEXTS.filter((key) => textOf(attributes, key)?.includes("\x1b"));
  if (coloured.length === 0) return attributes;
  const plain = coloured.map((key) => [key, stripVTControlCharacters(String(attributes[key]))]);
  return { ...attributes, ...Object.fromEntries(plain) };
}

function plainAttributes(attributes: Attributes, limit: number): Attributes {
  const kept = Object.entries(attributes).filter(([key]) => !isRest(key));
  const result = Object.fromEntries(kept.map(([key, value]) => [key, cutValue(value, limit)]));
  const cut = kept.filter(([key, value]) => result[key] !== value && key !== ATTR.withheld);
  declare(
    result,
    cut.map(([path]) => ({ path, reason: REASON.tooLong })),
  );
  if (cut.length > 0) result[ATTR.withheld] = cutValue(result[ATTR.withheld], limit);
  return result;
}

/** SDK 3 has values that nest. */
function cutValue<Value>(value: Value, limit: number): Value {
  if (typeof value === "string") return cutMiddle(value, limit) as Value;
  if (Array.isArray(value)) return mapChanged(value, (item) => cutValue(item, limit)) as Value;
  if (!isObject(value) || value instanceof Uint8Array) return value;
  const entries = Object.entries(value).map(([key, item]) => [key, cutValue(item, limit)] as const);
  return entries.every(([key, item]) => item === value[key]) ? value : (Object.fromEntries(entries) as Value);
}
