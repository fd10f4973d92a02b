import type { SpanData } from "../spans/span.js";

/** What can be wrong with a deployment though no run has failed. */
export const CONDITION_KINDS = ["webserver", "daemon", "location", "tick", "queue", "slow"] as const;
export type ConditionKind = (typeof CONDITION_KINDS)[number];

/** One thing that is wrong now. Its texts are raw until they have passed the chain. */
export interface Condition {
  /** The same for as long as it holds, and across restarts. Unique within its kind. */
  key: string;
  /** The webserver, daemon, code location, sensor, schedule or job. */
  name: string;
  /** Where Dagster's UI shows it. */
  url: string;
  location?: string;
  /** For `tick`. */
  instigator?: "sensor" | "schedule";
  /** Dagster's error, root cause first. */
  error?: string;
  /** For `queue` and `slow`. */
  run?: { id: string; tags: Record<string, string> };
  /** Out of reach, since the last heartbeat, in the queue, or running. */
  seconds?: number;
  /** For `slow`: how long the job's runs usually take. */
  usualSeconds?: number;
}

/** All that a receiver knows of one kind. A condition that was told and is in neither list is over. */
export interface Survey {
  holding: Condition[];
  /** Keys of what may be a blip, or cannot be judged now. They neither begin nor end. */
  undecided: string[];
}

/** A survey after the chain. Its keys are hashes, and a condition that a processor dropped is undecided. */
export interface CleanedSurvey {
  holding: { key: string; span: SpanData }[];
  undecided: string[];
}
