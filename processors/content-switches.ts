import { SpanTransform, type Transform } from "../src/pipeline/span-transform.js";
import { flag, readSettings } from "../src/platform/settings.js";
import { SWITCH, type Switches } from "../src/run/switches.js";
import { ATTR } from "../src/spans/names.js";
import { switchesOf, switchesToAttribute } from "../src/spans/parts/switches.js";
import { copySpan, type SpanData } from "../src/spans/span.js";
import { createRemovals, type Removal } from "./removals.js";

export interface ContentSwitchOptions {
  /** Steps' source code. Default: `CONVALESCE_SEND_SOURCE`, else true. */
  sendSource?: boolean;
  /** SQL, whether captured or in metadata. Default: `CONVALESCE_SQL_CAPTURE`, else true. */
  sendSql?: boolean;
  /** Run config, step config and config defaults. Default: `CONVALESCE_SEND_ARGUMENTS`, else true. */
  sendArguments?: boolean;
  /** A failed step's last log lines. Default: `CONVALESCE_SEND_OUTPUT`, else true. */
  sendOutput?: boolean;
  /** What errors say. Off leaves their types and frames. Default: `DAGSPAN_SEND_ERROR_TEXT`, else true. */
  sendErrorText?: boolean;
}

export const SETTINGS = {
  sendSource: [SWITCH.source, flag.default(true)],
  sendSql: [SWITCH.sql, flag.default(true)],
  sendArguments: [SWITCH.arguments, flag.default(true)],
  sendOutput: [SWITCH.output, flag.default(true)],
  sendErrorText: [SWITCH.errorText, flag.default(true)],
} as const;

/** Unless one of these is set to off, it is for the companion or the allowlist to decide. */
const VETOES = {
  settings: [SWITCH.settings, flag.optional()],
  numbers: [SWITCH.numbers, flag.optional()],
  localPaths: [SWITCH.localPaths, flag.optional()],
} as const;

/** Removes the kinds of content that are switched off, here or where the run ran. It comes before any other processor. */
export class ContentSwitches extends SpanTransform {
  readonly #own: Switches;
  readonly #removals = createRemovals();
  readonly #usual: Removal;

  constructor(options: ContentSwitchOptions = {}) {
    super();
    const values: Record<string, boolean | undefined> = { ...readSettings(SETTINGS, options), ...readSettings(VETOES) };
    const rows = Object.entries({ ...SETTINGS, ...VETOES });
    this.#own = Object.fromEntries(rows.map(([name, [variable]]) => [variable, values[name]]));
    this.#usual = this.#removalFor({});
  }

  process(span: SpanData): SpanData {
    return this.#usual(span);
  }

  override forRun(spans: readonly SpanData[]): Pick<SpanTransform, "process"> {
    return { process: this.#removalFor(switchesOf(spans)) };
  }

  #removalFor(ofRun: Switches): Removal {
    const off = this.#removals.filter(([name]) => this.#own[name] === false || ofRun[name] === false);
    return (span) => off.reduce((result, [, remove]) => remove(result), span);
  }
}

/** Comes after every other processor, so that none can hide from an exporter that a run was not to be sent. */
export const keepSwitches: Transform = {
  process: (span) => span,
  forRun(spans) {
    const switches = switchesToAttribute(switchesOf(spans));
    const restore = (span: SpanData) =>
      span.attributes[ATTR.spanType] === "run"
        ? copySpan(span, { attributes: { ...span.attributes, [ATTR.switches]: switches } })
        : span;
    return switches ? { process: restore } : this;
  },
};
