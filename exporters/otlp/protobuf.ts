import type { Link, SpanContext } from "@opentelemetry/api";
import type { Resource } from "../../src/spans/resource.js";
import type { SpanData, SpanEvent } from "../../src/spans/span.js";
import { type Encoding, flagsOf, isDouble, isInt64, kindOf, nanosOf, type Scope } from "./encoding.js";
import type { LogRecord } from "./log-records.js";
import { WireWriter } from "./wire-writer.js";

// Field numbers, from opentelemetry/proto/{collector/trace,trace,logs,resource,common}/v1. Logs are wrapped as spans are.
const REQUEST = { resourceSpans: 1 };
const RESOURCE_SPANS = { resource: 1, scopeSpans: 2, schemaUrl: 3 };
const SCOPE_SPANS = { scope: 1, spans: 2, schemaUrl: 3 };
const RESOURCE = { attributes: 1 };
const SCOPE = { name: 1, version: 2, attributes: 3 };
const CONTEXT = { traceId: 1, spanId: 2, traceState: 3 };
const SPAN = {
  parentSpanId: 4,
  name: 5,
  kind: 6,
  start: 7,
  end: 8,
  attributes: 9,
  droppedAttributes: 10,
  events: 11,
  droppedEvents: 12,
  links: 13,
  droppedLinks: 14,
  status: 15,
  flags: 16,
};
const EVENT = { time: 1, name: 2, attributes: 3, droppedAttributes: 4 };
const LINK = { attributes: 4, droppedAttributes: 5, flags: 6 };
const LOG = {
  time: 1,
  severity: 2,
  severityText: 3,
  body: 5,
  attributes: 6,
  flags: 8,
  traceId: 9,
  spanId: 10,
  observed: 11,
};
const STATUS = { message: 2, code: 3 };
const PAIR = { key: 1, value: 2 };
const VALUE = { string: 1, bool: 2, int: 3, double: 4, array: 5, map: 6, bytes: 7 };
const ITEMS = 1;

export function protobufEncoding(): Encoding {
  const writer = new WireWriter();
  const encoder =
    <Item>(write: (out: WireWriter, item: Item) => void) =>
    (item: Item): Uint8Array => {
      try {
        write(writer, item);
        return writer.finish();
      } catch (error) {
        writer.finish();
        throw error;
      }
    };
  const [encodeResource, encodeScope] = [encoder(writeResource), encoder(writeScope)];

  /** A nested message around fields that are already encoded, and are not copied. */
  const enclose = (field: number, pieces: Uint8Array[]): Uint8Array[] => {
    const length = pieces.reduce((sum, piece) => sum + piece.length, 0);
    writer.header(field, length);
    return [writer.finish(), ...pieces];
  };

  return {
    contentType: "application/x-protobuf",
    span: encoder(writeSpan),
    log: encoder(writeLog),

    request(resource, scope, spans) {
      const scopeSpans = enclose(RESOURCE_SPANS.scopeSpans, [encodeScope(scope), ...spans]);
      return Buffer.concat(enclose(REQUEST.resourceSpans, [encodeResource(resource), ...scopeSpans]));
    },

    // Messages that follow one another read as one, with their lists joined.
    merge: (requests) => Buffer.concat(requests),
  };
}

function writeResource(out: WireWriter, resource: Resource): void {
  const opened = out.open(RESOURCE_SPANS.resource);
  writePairs(out, RESOURCE.attributes, resource.attributes);
  out.close(opened);
  writeText(out, RESOURCE_SPANS.schemaUrl, resource.schemaUrl);
}

function writeScope(out: WireWriter, scope: Scope): void {
  const opened = out.open(SCOPE_SPANS.scope);
  writeText(out, SCOPE.name, scope.name);
  writeText(out, SCOPE.version, scope.version);
  writePairs(out, SCOPE.attributes, scope.attributes);
  out.close(opened);
  writeText(out, SCOPE_SPANS.schemaUrl, scope.schemaUrl);
}

function writeSpan(out: WireWriter, span: SpanData): void {
  const context = span.spanContext();
  const parent = span.parentSpanContext;
  const opened = out.open(SCOPE_SPANS.spans);
  writeContext(out, context);
  if (parent?.spanId) out.hex(SPAN.parentSpanId, parent.spanId);
  writeText(out, SPAN.name, span.name);
  writeCount(out, SPAN.kind, kindOf(span));
  out.fixed64(SPAN.start, nanosOf(span.startTime));
  out.fixed64(SPAN.end, nanosOf(span.endTime));
  writePairs(out, SPAN.attributes, span.attributes);
  writeCount(out, SPAN.droppedAttributes, span.droppedAttributesCount);
  for (const event of span.events) writeEvent(out, event);
  writeCount(out, SPAN.droppedEvents, span.droppedEventsCount);
  for (const link of span.links) writeLink(out, link);
  writeCount(out, SPAN.droppedLinks, span.droppedLinksCount);
  const status = out.open(SPAN.status);
  writeText(out, STATUS.message, span.status.message);
  writeCount(out, STATUS.code, span.status.code);
  out.close(status);
  out.fixed32(SPAN.flags, flagsOf(context, parent?.isRemote));
  out.close(opened);
}

function writeLog(out: WireWriter, record: LogRecord): void {
  const opened = out.open(SCOPE_SPANS.spans);
  out.fixed64(LOG.time, nanosOf(record.time));
  writeCount(out, LOG.severity, record.severityNumber);
  writeText(out, LOG.severityText, record.severityText);
  writeValue(out, LOG.body, record.body);
  writePairs(out, LOG.attributes, record.attributes);
  out.fixed32(LOG.flags, record.context.traceFlags & 0xff);
  out.hex(LOG.traceId, record.context.traceId);
  out.hex(LOG.spanId, record.context.spanId);
  out.fixed64(LOG.observed, nanosOf(record.time));
  out.close(opened);
}

function writeEvent(out: WireWriter, event: SpanEvent): void {
  const opened = out.open(SPAN.events);
  out.fixed64(EVENT.time, nanosOf(event.time));
  writeText(out, EVENT.name, event.name);
  writePairs(out, EVENT.attributes, event.attributes);
  writeCount(out, EVENT.droppedAttributes, event.droppedAttributesCount);
  out.close(opened);
}

function writeLink(out: WireWriter, link: Link): void {
  const opened = out.open(SPAN.links);
  writeContext(out, link.context);
  writePairs(out, LINK.attributes, link.attributes);
  writeCount(out, LINK.droppedAttributes, link.droppedAttributesCount);
  out.fixed32(LINK.flags, flagsOf(link.context, link.context.isRemote));
  out.close(opened);
}

function writeContext(out: WireWriter, context: SpanContext): void {
  out.hex(CONTEXT.traceId, context.traceId);
  out.hex(CONTEXT.spanId, context.spanId);
  writeText(out, CONTEXT.traceState, context.traceState?.serialize());
}

function writePairs(out: WireWriter, field: number, pairs: object = {}): void {
  for (const key of Object.keys(pairs)) {
    const opened = out.open(field);
    out.string(PAIR.key, key);
    writeValue(out, PAIR.value, (pairs as Record<string, unknown>)[key]);
    out.close(opened);
  }
}

function writeValue(out: WireWriter, field: number, value: unknown): void {
  const opened = out.open(field);
  if (typeof value === "string") out.string(VALUE.string, value);
  else if (typeof value === "boolean") out.uint32(VALUE.bool, Number(value));
  else if (typeof value === "number" || typeof value === "bigint") writeNumber(out, value);
  else if (value instanceof Uint8Array) out.bytes(VALUE.bytes, value);
  else if (Array.isArray(value)) {
    const array = out.open(VALUE.array);
    for (const item of value) writeValue(out, ITEMS, item);
    out.close(array);
  } else if (typeof value === "object" && value !== null) {
    const map = out.open(VALUE.map);
    writePairs(out, ITEMS, value);
    out.close(map);
  }
  out.close(opened);
}

function writeNumber(out: WireWriter, value: number | bigint): void {
  if (typeof value === "number" && value >>> 0 === value) out.uint32(VALUE.int, value);
  else if (isInt64(value)) out.int64(VALUE.int, BigInt(value));
  else if (isDouble(value)) out.double(VALUE.double, value);
  else out.string(VALUE.string, String(value));
}

function writeText(out: WireWriter, field: number, text: string | undefined): void {
  if (text) out.string(field, String(text));
}

function writeCount(out: WireWriter, field: number, count: number | undefined): void {
  if (count) out.uint32(field, count);
}
