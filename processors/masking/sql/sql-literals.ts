import type { Attributes } from "@opentelemetry/api";
import { LRUCache } from "lru-cache";
import { ATTR, ERROR_TEXTS, EVENT } from "../../../src/spans/names.js";
import { copySpan, mapAttributes, type SpanData, textOf } from "../../../src/spans/span.js";
import { declare, REASON } from "../../../src/spans/withheld.js";
import { definitionsEditor } from "../../metadata/definitions.js";
import { STATEMENTS } from "../../metadata/entries.js";
import { withoutBareValues, withoutQuotedValues } from "./quoted.js";
import { mayHoldValues, type Reading, withoutValues } from "./statement.js";

const NOT_SQL = /redis|valkey|memcached|mongo|elasticsearch|opensearch|dynamodb|couchdb/i;
const JSON_TEXT = /^\s*(?:\{\s*["}]|\[\s*\{)/;

const KINDS = new Map([
  ...STATEMENTS.map((key) => [key, "statement"] as const),
  ...ERROR_TEXTS.map((key) => [key, "error"] as const),
]);

/** Puts `?` for the values in a span's statements, also where an error quotes one. `all` is for every literal. */
export function sqlLiteralRemoval(all: boolean | undefined): (span: SpanData) => SpanData {
  if (all === false) return (span) => span;
  const readingOf = (attributes: Attributes, ofSpan?: Attributes): Reading => ({
    system: systemOf(attributes) ?? systemOf(ofSpan) ?? "",
    all: all ?? false,
  });
  // An application sends the same few statements again and again.
  const statements = new LRUCache<string, { system: string; text: string }>({
    max: 1000,
    maxSize: 2_000_000,
    sizeCalculation: ({ text }, sql) => 1 + sql.length + text.length,
  });

  const inStatement = (sql: string, reading: Reading): string => {
    if (NOT_SQL.test(reading.system) || JSON_TEXT.test(sql) || !mayHoldValues(sql, reading)) return sql;
    const known = statements.get(sql);
    if (known?.system === reading.system) return known.text;
    const text = withoutValues(sql, reading);
    statements.set(sql, { system: reading.system, text });
    return text;
  };

  const inAttributes = (attributes: Attributes, ofSpan?: Attributes, event?: string): Attributes => {
    let result = attributes;
    for (const key in attributes) {
      const kind = KINDS.get(key);
      const text = kind && textOf(attributes, key);
      if (!text) continue;
      // A dbt model's SQL is source code, and any description but a failure's may show it.
      if (kind === "statement" && !all && event === EVENT.query && ofSpan && ATTR.dbtType in ofSpan) continue;
      const inError = key !== ATTR.description || event === EVENT.failure ? inProse : withoutQuotedValues;
      const next = (kind === "statement" ? inStatement : inError)(text, readingOf(attributes, ofSpan));
      if (next !== text) result = declaring({ ...result, [key]: next }, key);
    }
    return result;
  };
  const editDefinitions = definitionsEditor((attributes) => inAttributes(attributes));

  return (span) => {
    const result = mapAttributes(span, (attributes, event) =>
      editDefinitions(inAttributes(attributes, span.attributes, event?.name)),
    );
    // Some instrumentations name a span after its statement.
    const edit = (text: string): string => (text.includes(" ") ? inProse(text, readingOf(span.attributes)) : text);
    const name = edit(span.name);
    const message = span.status.message && edit(span.status.message);
    if (name === span.name && message === span.status.message) return result;
    const attributes = { ...result.attributes };
    if (name !== span.name) declaring(attributes, "name");
    if (message !== span.status.message) declaring(attributes, "status.message");
    return copySpan(result, { name, status: message ? { ...span.status, message } : span.status, attributes });
  };
}

function systemOf(attributes: Attributes | undefined): string | undefined {
  return textOf(attributes, ATTR.dbSystem) ?? textOf(attributes, "db.system");
}

function inProse(text: string, reading: Reading): string {
  return withoutBareValues(withoutQuotedValues(text, reading), reading);
}

function declaring(attributes: Attributes, path: string): Attributes {
  return declare(attributes, [{ path, reason: REASON.sample }]);
}
