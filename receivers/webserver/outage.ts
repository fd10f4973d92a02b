import type { DagsterWebserver } from "../../src/dagster/webserver.js";
import type { Condition } from "../../src/pipeline/conditions.js";
import type { Pipeline } from "../../src/pipeline/pipeline.js";
import { HttpFault } from "../../src/platform/http-fault.js";
import { log, messageOf } from "../../src/platform/log.js";
import { WebApiFault } from "../../src/platform/web-api.js";
import type { Ledger } from "./ledger.js";

/** Longer than a restart or a deployment takes. */
const PATIENCE_SECONDS = 300;

export interface OutageOptions {
  webserver: DagsterWebserver;
  ledger: Ledger;
  pipeline: Pick<Pipeline, "reportConditions">;
}

/** Tells of a webserver whose polls keep failing, and of its return. The ledger times that, since a watcher may run from cron. */
export async function tellingOfOutage<Result>(poll: Promise<Result>, options: OutageOptions): Promise<Result> {
  const { webserver, ledger } = options;
  const result = await poll.catch(async (fault: unknown) => {
    if (webserver.signal?.aborted || !(fault instanceof HttpFault || fault instanceof WebApiFault)) throw fault;
    const [now, { url }] = [Date.now() / 1000, webserver];
    const seconds = now - (ledger.state.downSince ?? now);
    if (ledger.state.downSince === undefined) await ledger.commit({ downSince: now });
    const condition = { key: "webserver", name: url, url: `${url}/health`, seconds, error: fault.message };
    if (seconds > PATIENCE_SECONDS) await report([condition], options);
    throw fault;
  });
  if (ledger.state.downSince !== undefined && (await report([], options))) await ledger.commit({ downSince: null });
  return result;
}

/** False if it must wait for the next poll. */
async function report(holding: Condition[], { pipeline }: OutageOptions): Promise<boolean> {
  try {
    await pipeline.reportConditions("webserver", { holding, undecided: [] });
    return true;
  } catch (fault) {
    log.error(`An alert about the webserver waits for the next poll. ${messageOf(fault)}`);
    return false;
  }
}
