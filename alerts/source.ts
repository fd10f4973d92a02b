import type { RunRetries } from "../src/dagster/run-retries.js";
import type { ConditionKind } from "../src/pipeline/conditions.js";
import { ATTR } from "../src/spans/names.js";
import { addressMark, deploymentOf, within } from "./deployment.js";
import { hashOf } from "./hash.js";
import type { Report } from "./report.js";
import type { AlertSettings } from "./settings.js";
import type { State, Waiting } from "./state.js";

/** What a watcher knows, and its runs do not say. */
export interface Watching {
  /** A name for the Dagster instance, which outlasts a change of its address. */
  instance(): string;
  /** Unix seconds. It has handed over the runs that had ended by then. */
  caughtUpAt(): number;
  retries?(): RunRetries | undefined;
}

/** After an outage a failure comes long after it happened, and its retry a moment later. */
const CATCH_UP_SECONDS = 60;
/** How much longer a failure waits for a watcher that is behind, or gone. */
const BEHIND_SECONDS = 3600;

/** Where this process's runs come from. Others that share the state may have other sources. */
export class Source {
  readonly #startedAt = Date.now() / 1000;
  readonly #settings: AlertSettings;
  readonly #watching: Watching | undefined;
  readonly #relay: string | undefined;

  /** `relay` names the machine and port that take the runs. */
  constructor(settings: AlertSettings, watching: Watching | undefined, relay?: string) {
    this.#relay = relay;
    this.#settings = settings;
    this.#watching = watching;
  }

  get watcher(): string | undefined {
    return this.#watching && hashOf(this.#watching.instance());
  }

  get retries(): RunRetries | undefined {
    return this.#watching?.retries?.();
  }

  /** What a survey of this kind speaks for. Another deployment's watcher may share the state. */
  scopeOf(kind: ConditionKind): string {
    const { titlePrefix, dagsterUiBaseUrl } = this.#settings;
    return hashOf(kind, this.watcher ?? [dagsterUiBaseUrl, titlePrefix]);
  }

  /** The report with its job told apart from that of any other deployment. */
  place(state: State, report: Report): Report {
    const { run, notice, work } = report;
    const { titlePrefix, dagsterUiBaseUrl } = this.#settings;
    const address = addressMark(run.text(ATTR.dagsterUrl) ?? dagsterUiBaseUrl);
    // A relay's own settings may change, but an address that came with the run may be another deployment's.
    const relay = this.#relay && hashOf(this.#relay, address === addressMark(dagsterUiBaseUrl) ? undefined : address);
    const deployment = deploymentOf(state, { instance: this.watcher, relay, address, prefix: hashOf(titlePrefix) });
    const [job, purpose] = [within(deployment, work.job), within(deployment, work.purpose)];
    const location = within(deployment, report.location);
    return { ...report, location, notice: { ...notice, job, titlePrefix }, work: { ...work, job, purpose } };
  }

  /** Whether the wait for a retry is over, and its result would have come by now if it had one. */
  isOverdue({ notice, since, watcher }: Waiting, waitSeconds: number, now: number, closing: boolean): boolean {
    const dueAt = Math.min(notice.at, since) + waitSeconds;
    const listeningSince = Math.max(since, this.#startedAt);
    if (waitSeconds === 0 || now >= Math.max(dueAt, listeningSince) + BEHIND_SECONDS) return true;
    if (watcher !== undefined && watcher !== this.watcher) return false;
    if ((this.#watching?.caughtUpAt() ?? now) < dueAt) return false;
    return closing || now >= listeningSince + Math.min(waitSeconds, CATCH_UP_SECONDS);
  }
}
