import { type Attributes, SpanStatusCode } from "@opentelemetry/api";
import { groupBy } from "../platform/group-by.js";
import { isObject } from "../platform/json.js";
import { ATTR, EVENT, PREFIX } from "../spans/names.js";
import { restOf } from "../spans/parts/fields.js";
import { type SpanData, textOf } from "../spans/span.js";
import { byEnd, toSeconds } from "../spans/time.js";
import { type Assets, assetsOf } from "./assets.js";
import { type Cause, causeOf, likenessOf } from "./cause.js";
import { eventsOf } from "./events.js";

export { eventsOf, exceptionOf } from "./events.js";

const MOST_NAMED = 3;
const SELECTIONS = ["asset_selection", "asset_check_selection", "op_selection", "resolved_op_selection"];

/** One run after the processors, as alerts, diff, the console and Convalesce's exporter read it. */
export class RunTrace {
  readonly id: string;
  readonly job: string;
  readonly status: string;
  /** Unix seconds. */
  readonly endedAt: number;
  /** In the order that they started. */
  readonly steps: SpanData[];
  #assets: Assets | undefined;
  #families: Map<unknown, SpanData[]> | undefined;

  /** The spans may come in any order. Undefined if the run's own is not among them. */
  static of(spans: readonly SpanData[]): RunTrace | undefined {
    const span = spans.findLast(({ attributes }) => attributes[ATTR.spanType] === "run");
    return span && new RunTrace(span, spans);
  }

  /** `spans` are all of them, the run's own `span` too. */
  constructor(
    readonly span: SpanData,
    readonly spans: readonly SpanData[],
  ) {
    this.id = this.text(ATTR.runId) ?? "";
    this.job = this.text(ATTR.jobName) ?? span.name;
    this.status = this.text(ATTR.runStatus) ?? "";
    this.endedAt = toSeconds(span.endTime);
    this.steps = spans
      .filter(({ attributes }) => attributes[ATTR.spanType] === "step")
      .sort((a, b) => toSeconds(a.startTime) - toSeconds(b.startTime));
  }

  text(attribute: string): string | undefined {
    return textOf(this.span.attributes, attribute);
  }

  /** Tells apart the endings of a run that has several. Sources round the last microsecond, and infer ends, differently. */
  get ending(): string {
    const { attributes, endTime } = this.span;
    return `${this.status} ${attributes[ATTR.endInferred] ? "" : endTime[0] * 1000 + Math.floor(endTime[1] / 1e6)}`;
  }

  tag(name: string): string | undefined {
    return this.span.attributes[PREFIX.tag + name]?.toString();
  }

  /** All assets that are built by hand or by an automation condition share one job, which has no name of the user's. */
  get isAdHoc(): boolean {
    return this.job.startsWith("__ASSET_JOB");
  }

  /** Whether only some of its job was selected. Undefined if that is not known, as behind a stock processor. */
  get isSelection(): boolean | undefined {
    if (this.isAdHoc) return true;
    const run = restOf(this.span.attributes)?.dagster_run;
    return isObject(run) ? SELECTIONS.some((key) => Array.isArray(run[key]) && run[key].length > 0) : undefined;
  }

  /** Its job's name. A run that has no job of the user's is named after the assets that it builds or checks. */
  get name(): string {
    const assets = this.isAdHoc ? this.assetsInvolved.toSorted() : [];
    const more = assets.length > MOST_NAMED ? ` and ${assets.length - MOST_NAMED} more` : "";
    return assets.slice(0, MOST_NAMED).join(", ") + more || this.job;
  }

  /** Those that it was to build, or failing that those that it checked. */
  get assetsInvolved(): string[] {
    if (this.assets.planned.length > 0) return this.assets.planned;
    return [...new Set(eventsOf(this.spans, EVENT.check).flatMap((check) => textOf(check, ATTR.assetKey) ?? []))];
  }

  /** The first and last partition, which differ only for a range. */
  get partitions(): [first: string, last: string] | undefined {
    const first = this.tag("dagster/partition") ?? this.tag("dagster/asset_partition_range_start");
    return first === undefined ? undefined : [first, this.tag("dagster/asset_partition_range_end") ?? first];
  }

  get partitionLabel(): string | undefined {
    return this.partitions && [...new Set(this.partitions)].join(" to ");
  }

  /** The first to fail leads. */
  get failedSteps(): SpanData[] {
    return this.steps.filter(({ status }) => status.code === SpanStatusCode.ERROR).sort(byEnd);
  }

  /** Why the run failed. Undefined if it did not. */
  get cause(): Cause | undefined {
    return this.status === "FAILURE" ? causeOf(this) : undefined;
  }

  /** The same for failures that are alike, to group them by. It holds error text, so store only its hash. */
  get causeKey(): string | undefined {
    const { cause } = this;
    return cause && likenessOf(cause, this.partitionLabel);
  }

  get assets(): Assets {
    this.#assets ??= assetsOf(this.spans, this.partitions);
    return this.#assets;
  }

  /** A step's own span, its attempts and its dbt models. */
  familyOf(step: SpanData): SpanData[] {
    this.#families ??= new Map(groupBy(this.spans, ({ attributes }) => attributes[ATTR.stepKey]));
    return this.#families.get(step.attributes[ATTR.stepKey]) ?? [step];
  }
}

/** The assets that these spans were to build. */
export function plannedAssets(spans: readonly SpanData[]): string[] {
  return [...new Set(eventsOf(spans, EVENT.asset).flatMap((asset) => textOf(asset, ATTR.assetKey) ?? []))];
}

/** The attributes under a prefix, by the rest of their name. */
export function entriesUnder(attributes: Attributes, prefix: string): [name: string, value: string][] {
  return Object.keys(attributes)
    .filter((key) => key.startsWith(prefix))
    .map((key) => [key.slice(prefix.length), String(attributes[key])]);
}
