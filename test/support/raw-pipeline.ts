import { createMasker } from "../../src/masking/settings.js";
import { settle } from "../../src/pipeline/exporter.js";
import { Pipeline } from "../../src/pipeline/pipeline.js";

/** A pipeline that does no cleaning, for a receiver's tests. Each of `takers` is given the runs as they were read. */
export function rawPipeline(receiver, ...takers) {
  return rawPipelineTo(
    receiver,
    takers.map((take) => rawExporter(take, true)),
  );
}

export function rawExporter(take, wantsNotices) {
  return {
    wantsRest: true,
    wantsWholeRuns: true,
    wantsNotices,
    export: ([{ run }], done) => settle(() => take(run), done),
  };
}

export function rawPipelineTo(receiver, exporters, clean = (_run) => {}) {
  const chain = { masker: createMasker(), cleanRun: (run) => clean(run) ?? [{ attributes: {}, run }] };
  return new Pipeline(chain, { exporters }, receiver);
}
