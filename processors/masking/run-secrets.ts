import type { Attributes } from "@opentelemetry/api";
import type { Masker } from "../../src/masking/masker.js";
import type { JsonObject } from "../../src/platform/json.js";
import { ATTR } from "../../src/spans/names.js";
import { type SpanData, textOf } from "../../src/spans/span.js";
import { IDENTIFIERS, isLeftAlone, suspectsAmong } from "./mask-span.js";

/** What masking might change on a span, but for its resource. With none, `maskSpan` would change nothing else. */
export function suspectsOn(span: SpanData, masker: Masker): JsonObject[] {
  const suspects: JsonObject[] = [];
  const addText = (text: string | undefined, name = ""): void => {
    if (text && masker.suspects(name, text)) suspects.push({ [name]: text });
  };
  const addAttributes = ({ attributes = {} }: { attributes?: Attributes }): void => {
    const found = suspectsAmong(attributes, masker);
    // Declarations show no value to be a secret, but they are masked too.
    if (found || ATTR.withheld in attributes) suspects.push(found ?? {});
  };
  addText(span.name);
  addText(span.status.message, ATTR.exceptionMessage);
  addAttributes(span);
  for (const link of span.links) addAttributes(link);
  for (const event of span.events) {
    addText(event.name);
    addAttributes(event);
  }
  return suspects;
}

/** A masker that knows the secrets that some place on these spans shows to be secret. The same one if there are none. */
export function informedBy(
  spans: readonly SpanData[],
  masker: Masker,
  suspects = spans.flatMap((span) => suspectsOn(span, masker)),
): Masker {
  const secrets: string[] = [];
  const learn = (value: JsonObject | undefined): void => {
    if (value) for (const secret of masker.secretsIn(value)) secrets.push(secret);
  };
  suspects.forEach(learn);
  for (const resource of new Set(spans.map((span) => span.resource))) {
    if (!resource.asyncAttributesPending) learn(suspectsAmong(resource.attributes, masker));
  }
  // Masking all copies of a job's or a step's name would break the run.
  return secrets.length === 0 ? masker : masker.knowing(secrets, identifiersOf(spans));
}

function identifiersOf(spans: readonly SpanData[]): string {
  const identifiers = new Set<string | undefined>();
  for (const { attributes, events } of spans) {
    for (const key in attributes) {
      if (IDENTIFIERS.has(key) && isLeftAlone(key, attributes[key])) identifiers.add(textOf(attributes, key));
    }
    for (const event of events) identifiers.add(textOf(event.attributes, ATTR.restAssetName));
  }
  return [...identifiers].join("\n");
}
