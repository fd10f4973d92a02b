import { z } from "zod";
import { InputError } from "../../src/input/limits.js";
import { log } from "../../src/platform/log.js";
import { isFinished, type RunRecord } from "../../src/run/record.js";
import { isQueryFault } from "./faults.js";
import type { Ledger } from "./ledger.js";
import type { Note } from "./ledger-format.js";
import { type ListedRun, SUSPENDED } from "./run-list.js";
import type { RunReader } from "./run-reader.js";

const EVENTS = `query DagspanEvents($id: ID!, $cursor: String) {
  log: logsForRun(runId: $id, afterCursor: $cursor, limit: 500) {
    ... on EventConnection { cursor hasMore events { ... on MessageEvent { timestamp } } } ... on Error { message } } }`;

const eventsAnswer = z.object({
  log: z.object({
    cursor: z.string(),
    hasMore: z.boolean(),
    /** In milliseconds. */
    events: z.array(z.object({ timestamp: z.coerce.number().default(0) })),
  }),
});

type Heard = NonNullable<Note["heard"]>;

const now = (): number => Date.now() / 1000;

/**
 * Finds runs that have stopped writing events. It reads a run's log only once the run could be overdue, and keeps its
 * place in the ledger. Silence is timed by this machine's clock, and the others can only show that it began earlier.
 */
export class Silence {
  #runs = new Map<string, ListedRun>();
  readonly #reader: RunReader;
  readonly #ledger: Ledger;
  readonly #limitSeconds: number;

  constructor(reader: RunReader, ledger: Ledger, limitSeconds: number) {
    this.#reader = reader;
    this.#ledger = ledger;
    this.#limitSeconds = limitSeconds;
  }

  /** The runs to listen to until the next call. */
  async follow(active: ListedRun[]): Promise<void> {
    if (this.#limitSeconds === Number.POSITIVE_INFINITY) return;
    this.#runs = new Map(active.map((run) => [run.id, run]));
    const notes = active
      .filter(({ id }) => !this.#ledger.state.notes.get(id)?.heard)
      .map((run): [string, Note] => [run.id, { heard: { time: this.#latestMomentOf(run, run.startTime ?? 0) } }]);
    if (notes.length > 0) await this.#ledger.commit({ notes });
  }

  /** A run that is overdue as far as its log has been read, and is still to have its notice. */
  suspect(hasHadNotice: (id: string) => boolean): ListedRun | undefined {
    const isOverdue = (run: ListedRun): boolean => this.#secondsSilent(run) > this.#limitSeconds;
    return [...this.#runs.values()].find((run) => isOverdue(run) && !hasHadNotice(run.id));
  }

  /** Reads on in a run's log. If that was all of it and the run is still overdue, gives its notice. */
  async check(run: ListedRun): Promise<RunRecord | undefined> {
    const { id } = run;
    // Until the next poll, so that a log that hangs does not take all the watcher's time.
    this.#runs.delete(id);
    try {
      if (await this.#readOn(run)) return void this.#runs.set(id, run);
      const seconds = this.#secondsSilent(run);
      const outline = seconds > this.#limitSeconds ? await this.#reader.outline(id) : undefined;
      if (!outline || isFinished(outline.dagster_run.status) || outline.dagster_run.status === SUSPENDED)
        return undefined;
      const silence = { last_event_time: this.#heard(run).event, silent_seconds: Math.round(seconds) };
      return { ...outline, dagspan: { ...outline.dagspan, ...silence } };
    } catch (error) {
      if (!(isQueryFault(error) || error instanceof InputError)) throw error;
      log.warn(`Whether run ${id} is stuck cannot be told: ${error.message}`, { run_id: id });
      await this.#ledger.commit({ notes: [[id, { heard: { ...this.#heard(run), time: now() } }]] });
      return undefined;
    }
  }

  /** True if the log has more. */
  async #readOn(run: ListedRun): Promise<boolean> {
    const heard = { ...this.#heard(run) };
    const { webserver } = this.#reader;
    const variables = { id: run.id, cursor: heard.cursor };
    const { log: page } = await webserver.paced(() => webserver.query(EVENTS, variables, eventsAnswer));
    const latest = page.events.at(-1)?.timestamp;
    if (latest !== undefined && latest / 1000 !== heard.event) {
      heard.event = latest / 1000;
      const moment = this.#latestMomentOf(run, heard.event);
      // These events were not there at the last look, so a clock that dates them before it is wrong.
      heard.time = moment < (heard.checked ?? 0) ? now() : moment;
    }
    if (!page.hasMore) heard.checked = now();
    await this.#ledger.commit({ notes: [[run.id, { heard: { ...heard, cursor: page.cursor } }]] });
    return page.hasMore;
  }

  /** When a run wrote an event, by this machine's clock: as long ago as every clock agrees on. */
  #latestMomentOf({ created, startTime }: ListedRun, eventTime: number): number {
    // No run starts before it is created, so its process is at least this far behind the database.
    const lag = Math.max(0, created - (startTime ?? eventTime));
    const age = Math.min(now(), this.#reader.webserver.now()) - (eventTime + lag);
    return now() - Math.max(0, age);
  }

  #heard({ id }: ListedRun): Heard {
    return this.#ledger.state.notes.get(id)?.heard ?? { time: now() };
  }

  #secondsSilent(run: ListedRun): number {
    return now() - this.#heard(run).time;
  }
}
