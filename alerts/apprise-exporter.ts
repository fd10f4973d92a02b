import { join } from "node:path";
import { Channel } from "../exporters/apprise/channel.js";
import { AppriseProgram } from "../exporters/apprise/program.js";
import { SpoolingExporter } from "../src/delivery/spooling-exporter.js";
import type { CleanedSurvey, ConditionKind } from "../src/pipeline/conditions.js";
import { count } from "../src/platform/counters.js";
import { isFinished } from "../src/run/record.js";
import { ATTR } from "../src/spans/names.js";
import type { SpanData } from "../src/spans/span.js";
import { RunGatherer } from "../src/trace/gather.js";
import { RunTrace } from "../src/trace/run-trace.js";
import { checkResultsOf } from "./asset-checks.js";
import { audienceOf } from "./audience.js";
import { conditionNotice } from "./condition-notice.js";
import { Dispatcher } from "./dispatcher.js";
import type { AlertEvent } from "./events.js";
import { hashOf } from "./hash.js";
import type { Outcomes } from "./outcomes.js";
import { type Report, reportOn } from "./report.js";
import { sentMessages } from "./sent.js";
import { type AlertSettings, type AppriseExporterOptions, readAlertSettings, urlsOf } from "./settings.js";
import { Source, type Watching } from "./source.js";
import type { Notice } from "./state.js";
import { DiskStore, memoryStore } from "./store.js";

type Decision = (outcomes: Outcomes) => void;

/** Tells people of failed, stuck and recovered runs, failing checks and an unwell deployment, through any service that Apprise knows. */
export class AppriseExporter extends SpoolingExporter {
  /** @internal */
  readonly wantsNotices = true;
  /** @internal For a run's selection, and its assets' code versions. */
  readonly wantsRest = true;
  readonly #settings: AlertSettings;
  readonly #audience: ReturnType<typeof audienceOf>;
  readonly #gatherer = new RunGatherer("apprise");
  readonly #source: Source;
  /** The latest survey of each kind, without its texts and figures. */
  readonly #surveys = new Map<ConditionKind, { outline: string; saved: Promise<void> }>();
  /** Undefined when there is no URL, and so nothing to do. */
  readonly #dispatcher: Dispatcher | undefined;

  constructor(options?: AppriseExporterOptions);
  /** @internal */
  constructor(options: AppriseExporterOptions, watching: Watching | undefined, relay?: string);
  constructor(options: AppriseExporterOptions = {}, watching?: Watching, relay?: string) {
    const settings = readAlertSettings(options);
    const urls = urlsOf(settings);
    super(urls);
    this.#settings = settings;
    this.#audience = audienceOf(settings);
    this.#source = new Source(settings, watching, relay);
    if (urls.length === 0) return;
    const folder = settings.spool ? join(settings.stateDir, "alerts") : undefined;
    const store = folder ? new DiskStore(folder) : memoryStore();
    const program = new AppriseProgram(settings.apprisePath, settings.stateDir);
    const sent = sentMessages(store, folder);
    const channels = urls.map((url, index) => new Channel(url, index, hashOf(url), program, sent));
    this.#dispatcher = new Dispatcher(settings, store, this.deliverTo(channels, settings), this.#source, this.log);
  }

  /** @internal */
  async exportRun(run: RunTrace): Promise<void> {
    if (!this.#dispatcher) return;
    const decisions = [
      this.#decide(run, this.#dispatcher.channelIds),
      this.#decideOnChecks(run),
      this.#decideOnEnd(run),
    ];
    if (!decisions.some(Boolean)) return;
    await this.#dispatcher.dispatch((outcomes) => {
      for (const decide of decisions) decide?.(outcomes);
    });
  }

  /** @internal */
  wantsConditions(kind: ConditionKind): boolean {
    return this.#dispatcher !== undefined && this.#tellsOf(kind);
  }

  /** @internal One that is like the last does not touch the state, whose lock alone is a write. */
  async exportSurvey(kind: ConditionKind, { holding: spans, undecided }: CleanedSurvey): Promise<void> {
    if (!this.#dispatcher) return;
    const holding = spans.map(({ key, span }) => {
      const run = new RunTrace(span, [span]);
      const isMonitored = (kind !== "queue" && kind !== "slow") || this.#audience.monitors(run);
      const notice = () => conditionNotice(kind, this.#report(run, "failure"), this.#settings);
      return { key, channels: isMonitored ? this.#audience.channelsFor(run) : [], notice };
    });
    const held = holding.map(({ key, channels }) => key + channels).sort();
    const outline = hashOf(this.#source.scopeOf(kind), held, undecided.toSorted());
    const last = this.#surveys.get(kind);
    if (last?.outline === outline) return last.saved;
    const saved = this.#dispatcher.dispatch((outcomes) => outcomes.surveyed(kind, holding, undecided));
    this.#surveys.set(kind, { outline, saved });
    saved.catch(() => this.#surveys.delete(kind));
    return saved;
  }

  /** Sends what is due. A digest goes on gathering until its time, or until `shutdown`. */
  override async forceFlush(): Promise<void> {
    await this.#dispatcher?.flush();
    await super.forceFlush();
  }

  override async shutdown(): Promise<void> {
    this.#gatherer.close();
    await this.#dispatcher?.shutdown();
    await super.shutdown();
  }

  /** @internal */
  protected exportSpans(spans: SpanData[]): Promise<unknown> {
    return Promise.all(this.#gatherer.add(spans).map((run) => this.exportRun(run)));
  }

  /** A retry's result and a recovery go wherever the failure went, whatever this run's tags are. */
  #decide(run: RunTrace, everyChannel: string[]): Decision | undefined {
    const report = (kind: Notice["kind"]): Report => this.#report(run, kind);
    if (!this.#audience.monitors(run)) return skip("not_monitored");
    const [failures, recoveries] = [this.#tellsOf("failure"), this.#tellsOf("recovery")];
    const isWanted = ATTR.silentSeconds in run.span.attributes ? this.#tellsOf("silent") : failures || recoveries;
    if (!isWanted) return skip("not_chosen");
    if (run.status === "SUCCESS") {
      const success = report("recovery");
      return (outcomes) => outcomes.passed(success, everyChannel, recoveries);
    }
    if (run.span.attributes[ATTR.historical]) return skip("historical");
    if (run.status === "CANCELED") return (outcomes) => outcomes.cancelled(run, everyChannel);

    const channels = this.#audience.channelsFor(run);
    if (channels.length === 0) return skip("no_route");
    if (run.status === "FAILURE") {
      const failure = report("failure");
      return (outcomes) => (failures ? outcomes.failed(failure, channels) : outcomes.failedUntold(failure, channels));
    }
    if (run.span.attributes[ATTR.silentSeconds] === undefined) return skip("unfinished");
    const silence = report("stuck");
    return (outcomes) => outcomes.stuck(silence, channels);
  }

  #decideOnChecks(run: RunTrace): Decision | undefined {
    if (!this.#tellsOf("check") || !isFinished(run.status)) return undefined;
    const results = checkResultsOf(run);
    if (results.passed.length + results.failed.length === 0) return undefined;
    const channels = this.#audience.monitors(run) ? this.#audience.channelsFor(run) : [];
    // Only a failure's report knows the run's secrets, which a check's description may quote.
    const report = this.#report(run, results.failed.length > 0 ? "failure" : "recovery");
    return (outcomes) => outcomes.checked(report, results, channels, this.#settings.errorDetail);
  }

  #decideOnEnd(run: RunTrace): Decision | undefined {
    const isNews = isFinished(run.status) && !run.span.attributes[ATTR.historical];
    return isNews && this.#tellsOf("silent") ? (outcomes) => outcomes.ended(run) : undefined;
  }

  #report(run: RunTrace, kind: Notice["kind"]): Report {
    return reportOn(run, kind, this.#settings, this.masker);
  }

  #tellsOf(event: AlertEvent): boolean {
    return this.#settings.events.includes(event);
  }
}

function skip(reason: string): undefined {
  count("skipped", "apprise", reason);
}
