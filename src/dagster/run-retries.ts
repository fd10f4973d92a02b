import { z } from "zod";
import type { DagsterWebserver } from "./webserver.js";

const INFO = "query DagspanInstance { instance { info } }";
const answer = z.object({ instance: z.object({ info: z.string() }) });

/** `run_retries` of dagster.yaml. The texts are defaults for the run tags of the same names. */
export interface RunRetries {
  enabled: boolean;
  max_retries?: string;
  retry_on_asset_or_op_failure?: string;
}

/** Rejects if the webserver hides its settings. They may hold passwords, so nothing else of them is kept. */
export async function readRunRetries(webserver: DagsterWebserver): Promise<RunRetries> {
  const { info } = (await webserver.query(INFO, {}, answer, { timeoutMs: 3000 })).instance;
  // Dagster writes this YAML itself, always in block style.
  const setting = (name: string) => new RegExp(`^run_retries:\\n(?: .*\\n)*? {2}${name}: (\\w+)$`, "m").exec(info)?.[1];
  return {
    enabled: setting("enabled") === "true",
    max_retries: setting("max_retries"),
    retry_on_asset_or_op_failure: setting("retry_on_asset_or_op_failure"),
  };
}
