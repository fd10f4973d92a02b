import { aborted } from "node:util";
import { createChain } from "../../processors/default-chain.js";
import type { History } from "../../receivers/webserver/history.js";
import { ReportCollector } from "../../report/collector.js";
import type { ReportData } from "../../report/data.js";
import type { Masker } from "../../src/masking/masker.js";
import type { Chain } from "../../src/pipeline/chain.js";
import { runResource } from "../../src/pipeline/run-resource.js";
import { durationInWords } from "../../src/platform/duration.js";
import { log, messageOf } from "../../src/platform/log.js";
import { grouped, plural } from "../../src/platform/terminal.js";
import { isFinished, type RunRecord } from "../../src/run/record.js";
import { toSpans } from "../../src/spans/to-spans.js";
import { RunTrace } from "../../src/trace/run-trace.js";
import { runsFrom } from "../sources.js";
import { clearProgress, progress } from "../stderr.js";
import { openWebserver, type WebserverFlags } from "../webserver-options.js";

export const WEBSERVER_DAYS = 30;
/** In the report. The log names every one. */
const MOST_FAULTS_NAMED = 20;

export interface ReadingFlags extends WebserverFlags {
  /** Unix seconds. */
  since?: number;
}

/** Reads a command's sources into a report, one cleaned run at a time, and keeps account of what is missing. */
export class ReportReading {
  faults = 0;
  /** Whether runs that ended too long ago were, or may have been, passed over. */
  hasCutOff = false;
  #read = 0;
  #unfinished = 0;
  /** The webserver that is being read. */
  #history: History | undefined;
  readonly #named: string[] = [];
  readonly #collector = new ReportCollector();
  readonly #chain: Chain;
  readonly #flags: ReadingFlags;
  readonly #stop: AbortSignal;

  constructor(flags: ReadingFlags, masker: Masker, stop: AbortSignal) {
    this.#chain = createChain({}, masker);
    this.#flags = flags;
    this.#stop = stop;
  }

  /** Once `stop` aborts, this gives what was read until then, also if a source is still waiting for its input. */
  async read(sources: readonly string[]): Promise<ReportData> {
    await Promise.race([this.#addAll(sources), aborted(this.#stop, this)]).finally(clearProgress);
    const unnamed = this.faults - this.#named.length;
    const more = `${plural(unnamed, "more file or run", "more files or runs")} could not be read.`;
    const gaps = [...this.notes, ...this.#named, ...(unnamed > 0 ? [more] : [])];
    return this.#collector.finish(gaps.map((gap) => this.#chain.masker.errorText(gap)));
  }

  /** The gaps that are no fault, and so have not been logged. */
  get notes(): string[] {
    return [
      this.#stop.aborted && `Reading was interrupted${this.#reach() || ` after ${plural(this.#read, "run")}`}.`,
      this.#unfinished > 0 && `Left out: ${plural(this.#unfinished, "run")} that had not finished.`,
    ].filter((note) => note !== false);
  }

  async #addAll(sources: readonly string[]): Promise<void> {
    const runs = runsFrom(sources, {
      ...this.#flags,
      masker: this.#chain.masker,
      onError: (error) => this.#fault(error.message),
      readWebserver: (address) => this.#runsOf(address),
    });
    for await (const run of runs) {
      if (this.#stop.aborted) return;
      this.#add(run);
      this.#read++;
      if (!this.#history) progress(`${plural(this.#read, "run")} read…`);
    }
  }

  #add(run: RunRecord): void {
    const { run_id: id, status } = run.dagster_run;
    if (!isFinished(status)) {
      this.#unfinished++;
      return;
    }
    try {
      const trace = RunTrace.of(this.#chain.cleanRun(run));
      if (trace && trace.endedAt < (this.#flags.since ?? 0)) this.hasCutOff = true;
      else if (trace) this.#collector.add(trace, () => RunTrace.of(toSpans(run, runResource({}))));
    } catch (error) {
      this.#fault(`Run ${id} is left out: ${messageOf(error)}`);
    }
  }

  async *#runsOf(address: string): AsyncGenerator<RunRecord> {
    const { History } = await import("../../receivers/webserver/history.js");
    const webserver = openWebserver(address, this.#flags, this.#chain.masker);
    webserver.signal = this.#stop;
    const history = new History(webserver, this.#flags.since ?? Date.now() / 1000 - WEBSERVER_DAYS * 86_400);
    const start = performance.now();
    this.#history = history;
    try {
      for await (const run of history.runs((error) => this.#fault(error.message))) {
        yield run;
        const { done, total } = history;
        const left = durationInWords(((performance.now() - start) / 1000 / done) * (total - done));
        progress(`${grouped(done)} of ${plural(total, "run")} read, about ${left} left. Ctrl-C reports now.`);
      }
      this.hasCutOff = true;
    } catch (error) {
      if (this.#stop.aborted) return;
      const reach = this.#reach();
      this.#fault(reach ? `Reading broke off${reach}. ${messageOf(error)}` : messageOf(error), true);
    } finally {
      if (!this.#stop.aborted) this.#history = undefined;
      await webserver.close();
    }
  }

  /** How far into a webserver's history the reading has come, as the end of a sentence. */
  #reach(): string {
    if (!this.#history?.done) return "";
    const { done, total, webserver } = this.#history;
    return ` after the newest ${grouped(done)} of about ${plural(total, "run")} at ${webserver.url}, so older ones are missing`;
  }

  #fault(message: string, isAlwaysNamed = false): void {
    log.error(message);
    if (++this.faults <= MOST_FAULTS_NAMED || isAlwaysNamed) this.#named.push(message);
  }
}
