import { MASK, type Masker } from "../../../src/masking/masker.js";
import { ATTR, EVENT } from "../../../src/spans/names.js";
import { mapAttributes, type SpanData, textOf } from "../../../src/spans/span.js";
import { eventsOf } from "../../../src/trace/run-trace.js";
import { withSafeSnapshotIds } from "./snapshot-ids.js";
import { safeSourceHashesFor } from "./source-hashes.js";

/**
 * Beside a masked text, a hash of the whole of it would confirm a guess at what is masked, so such hashes are replaced.
 * `raw` is the run before masking, and the result is for its spans after.
 */
export function safeDigestsFor(raw: readonly SpanData[], masker: Masker): (masked: SpanData) => SpanData {
  const steps = raw.filter((span) => span.attributes[ATTR.spanType] === "step");
  const run = raw.findLast((span) => span.attributes[ATTR.spanType] === "run");
  const ofSource = safeSourceHashesFor(steps, textOf(run?.attributes, ATTR.restJobSnapshot) ?? "", masker);
  const hasSecretConfig = (): boolean =>
    eventsOf(steps, EVENT.config).some((config) => masker.text(textOf(config, ATTR.config) ?? "").includes(MASK));
  return (span) =>
    mapAttributes(span, (attributes, event) =>
      event?.name === EVENT.source ? ofSource(attributes) : withSafeSnapshotIds(attributes, hasSecretConfig),
    );
}
