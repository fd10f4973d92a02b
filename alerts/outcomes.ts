import type { Service } from "../exporters/apprise/service.js";
import type { RunRetries } from "../src/dagster/run-retries.js";
import type { ConditionKind } from "../src/pipeline/conditions.js";
import { count } from "../src/platform/counters.js";
import { durationInWords } from "../src/platform/duration.js";
import { plural } from "../src/platform/terminal.js";
import { ATTR } from "../src/spans/names.js";
import type { RunTrace } from "../src/trace/run-trace.js";
import { beginChecks, type CheckResults, endChecks } from "./asset-checks.js";
import { gather } from "./digest.js";
import { unlike } from "./failure-cause.js";
import { hashOf } from "./hash.js";
import { changedSinceSuccess, rememberSuccess } from "./last-success.js";
import { incidentOf, type Mended, markBroken, markPassed, mend, PASSED_SINCE } from "./recovery.js";
import type { Report } from "./report.js";
import type { AlertSettings } from "./settings.js";
import type { Source } from "./source.js";
import { StandingAlerts } from "./standing.js";
import type { Failure, Notice, Standing, State } from "./state.js";
import { applySurvey, type Holding } from "./survey.js";

const MOST_RETRIES_AWAITED = 2000;

/** Decides what each run or survey calls for, on each of the given channels. `now` is in Unix seconds. */
export class Outcomes {
  readonly #state: State;
  readonly #now: number;
  readonly #services: ReadonlyMap<string, Service>;
  readonly #source: Source;

  constructor(state: State, now: number, services: ReadonlyMap<string, Service>, source: Source) {
    this.#source = source;
    this.#services = services;
    this.#state = state;
    this.#now = now;
  }

  failed(given: Report, channels: string[]): void {
    const report = this.#source.place(this.#state, given);
    const { run, work } = report;
    const attempt = attemptOf(run);
    const changed = changedSinceSuccess(this.#state, report);
    const latest: Notice = { ...report.notice, changed, ...(attempt > 1 && { attempts: attempt }) };
    const [overtaken, isRetried] = [this.#isOvertaken(run), willRetry(run, this.#source.retries)];
    this.#noteRetry(run);
    for (const channel of channels) {
      const key = hashOf(channel, familyOf(run));
      const waiting = this.#state.retries.get(key);
      if (!this.#isNew(channel, run.id)) {
        // Dagster tags a run after it fails, so the same run may come again with the news that no retry follows.
        if (waiting?.notice.runId === latest.runId && !isRetried) this.#release(key);
      } else if (overtaken) {
        if (waiting) this.#state.retries.set(key, { ...waiting, notice: withFirstCause(waiting.notice, latest) });
        count("skipped", "apprise", "retried");
      } else {
        const failure = { work, notice: waiting ? withFirstCause(latest, waiting.notice) : latest };
        this.#state.retries.delete(key);
        if (isRetried && this.#state.retries.size < MOST_RETRIES_AWAITED) {
          this.#state.retries.set(key, { ...failure, channel, since: this.#now, watcher: this.#source.watcher });
        } else this.#announce(channel, failure);
      }
    }
  }

  /** For those who want to hear only of its recovery. It stays news to another process that shares the state. */
  failedUntold(given: Report, channels: string[]): void {
    const report = this.#source.place(this.#state, given);
    if (willRetry(report.run, this.#source.retries)) return;
    for (const channel of channels) markBroken(this.#state, channel, report);
  }

  passed(given: Report, channels: string[], tellsRecovery = true): void {
    const report = this.#source.place(this.#state, given);
    const { run, notice, work } = report;
    rememberSuccess(this.#state, report);
    markPassed(this.#state, work, run.endedAt);
    this.#noteRetry(run);
    for (const channel of channels) {
      const key = hashOf(channel, familyOf(run));
      if ((this.#state.retries.get(key)?.notice.at ?? run.endedAt) < run.endedAt) {
        this.#state.retries.delete(key);
        count("skipped", "apprise", "retried");
      }
      const mended = mend(this.#state, channel, work, run.endedAt);
      if (mended.length === 0 || !tellsRecovery || run.span.attributes[ATTR.historical]) continue;
      // A relay and a watcher that know their deployment by different addresses may each have told of a failure.
      if (!this.#isNew(channel, "recovery", run.id, run.ending)) continue;
      const service = this.#services.get(channel);
      if (service?.keyParameter) {
        for (const one of mended) {
          const { incident, titlePrefix = notice.titlePrefix } = one;
          this.#recover(channel, { ...notice, incident, titlePrefix }, [one]);
        }
      } else if (service?.hasIncidents) count("skipped", "apprise", "cannot_resolve");
      else this.#recover(channel, notice, mended);
    }
  }

  /** A cancellation is no news, but the failure that it was to retry now is. */
  cancelled(run: RunTrace, channels: string[]): void {
    for (const channel of channels) this.#release(hashOf(channel, familyOf(run)), "Its retry was cancelled.");
  }

  stuck(report: Report, channels: string[]): void {
    const { run, notice } = this.#source.place(this.#state, report);
    const [scope, job] = [hashOf("silent", run.id), hashOf("silent", notice.job)];
    for (const channel of channels.filter((one) => this.#isNew(one, "stuck", run.id))) {
      const standing: Standing = { channel, scope, notice: { ...notice, about: "silent", job } };
      this.#standing("conditions").begin(hashOf(channel, scope), standing, job);
    }
  }

  /** However it ended, a run is no longer stuck. */
  ended(run: RunTrace): void {
    const [alerts, scope] = [this.#standing("conditions"), hashOf("silent", run.id)];
    const over = alerts.table.where((row) => row.scope === scope);
    alerts.end(over, { at: run.endedAt, steps: [], stepCount: 0 });
  }

  /** A check that fails goes to `channels`, and one that passes to wherever its failure went. */
  checked(given: Report, results: CheckResults, channels: string[], detail: AlertSettings["errorDetail"]): void {
    const report = this.#source.place(this.#state, given);
    const { run, work } = report;
    if (run.status === "SUCCESS") markPassed(this.#state, work, run.endedAt);
    const alerts = this.#standing("checks");
    endChecks(alerts, report, results.passed);
    for (const channel of results.failed.length > 0 ? channels : []) {
      if (this.#isNew(channel, "check", run.id)) beginChecks(alerts, report, results.failed, channel, detail);
    }
  }

  surveyed(kind: ConditionKind, holding: Holding[], undecided: string[]): void {
    applySurvey(this.#standing("conditions"), this.#source.scopeOf(kind), holding, undecided);
  }

  /** Announces the failures whose retry has taken too long. */
  stopWaiting(channel: string, waitSeconds: number, closing: boolean): void {
    const overdue = this.#state.retries.where(
      (row) => row.channel === channel && this.#source.isOverdue(row, waitSeconds, this.#now, closing),
    );
    const note = `Dagster was to retry it, but no result came within ${durationInWords(waitSeconds)}.`;
    for (const [key] of overdue) this.#release(key, waitSeconds > 0 ? note : "Dagster is to retry it.");
  }

  #standing(table: "checks" | "conditions"): StandingAlerts {
    return new StandingAlerts(this.#state, table, this.#services, this.#now);
  }

  #release(key: string, note?: string): void {
    const waiting = this.#state.retries.get(key);
    if (!waiting) return;
    this.#state.retries.delete(key);
    this.#announce(waiting.channel, { ...waiting, notice: { ...waiting.notice, note } });
  }

  #announce(channel: string, failure: Failure): void {
    const isBroken = markBroken(this.#state, channel, failure);
    const since = isBroken ? {} : PASSED_SINCE;
    const incident = isBroken && this.#services.get(channel)?.keyParameter ? incidentOf(failure) : undefined;
    gather(this.#state, channel, { ...failure.notice, ...since, incident }, this.#now);
  }

  #recover(channel: string, notice: Notice, mended: Mended[]): void {
    if (mended.some(({ older }) => !older)) return;
    const left = mended.flatMap(({ older = [] }) => older);
    const partitions = new Set(left.map((work) => work.partitions.join()));
    const [amount, noun] = notice.partition ? [partitions.size, "partition"] : [left.length, "failure"];
    const note = `${plural(amount, `older ${noun} has`, `older ${noun}s have`)} still not passed.`;
    gather(this.#state, channel, { ...notice, note: amount > 0 ? note : undefined }, this.#now);
  }

  #isNew(...identity: string[]): boolean {
    const key = hashOf(...identity);
    const isNew = this.#state.seen.get(key) === undefined;
    if (isNew) this.#state.seen.set(key, 1);
    else count("skipped", "apprise", "repeat");
    return isNew;
  }

  /** Whether a later automatic retry of this run has already come. */
  #isOvertaken(run: RunTrace): boolean {
    return (this.#state.ended.get(familyOf(run)) ?? 0) > run.endedAt;
  }

  #noteRetry(run: RunTrace): void {
    if (attemptOf(run) > 1 && !this.#isOvertaken(run)) this.#state.ended.set(familyOf(run), run.endedAt);
  }
}

/** The same for a run and all its retries. */
function familyOf(run: RunTrace): string {
  return hashOf(run.text(ATTR.rootRunId) ?? run.id);
}

function attemptOf(run: RunTrace): number {
  return (Number(run.tag("dagster/retry_number")) || 0) + 1;
}

/** Dagster 1.7 never writes `will_retry`, and later versions write it a moment after the failure. */
function willRetry(run: RunTrace, instance: RunRetries | undefined): boolean {
  const promised = run.tag("dagster/will_retry")?.toLowerCase();
  if (promised !== undefined) return promised === "true";
  if (instance?.enabled === false) return false;
  const onSteps = run.tag("dagster/retry_on_asset_or_op_failure") ?? instance?.retry_on_asset_or_op_failure;
  const sparesSteps = onSteps?.toLowerCase() === "false";
  if (sparesSteps && run.tag("dagster/failure_reason") === "STEP_FAILURE") return false;
  return Number(run.tag("dagster/max_retries") ?? instance?.max_retries) >= attemptOf(run);
}

function withFirstCause(latest: Notice, earlier: Notice): Notice {
  return { ...latest, firstError: unlike(latest.error, earlier.firstError ?? earlier.error) };
}
