import { isRefusal } from "../../src/delivery/delivery-error.js";
import { InputError } from "../../src/input/limits.js";
import { type Exporter, isBackEnd } from "../../src/pipeline/exporter.js";
import type { Pipeline } from "../../src/pipeline/pipeline.js";
import { count } from "../../src/platform/counters.js";
import { log, messageOf } from "../../src/platform/log.js";
import type { RunRecord } from "../../src/run/record.js";
import type { Account } from "./account.js";
import type { DueRun } from "./run-queue.js";

export interface Destinations {
  pipeline: Pick<Pipeline, "submit">;
  /** The pipeline's exporters, by the names of their accounts. */
  destinations: ReadonlyMap<string, Exporter>;
}

const flightOf = (account: Account, runId: string): string => `${account.id} ${runId}`;

/** Gives runs to the pipeline without waiting for a sick destination, and says when to offer one again. */
export class Handover {
  /** Why a destination last failed to take a run. */
  fault: unknown;
  readonly #pipeline: Destinations["pipeline"];
  readonly #exporters: Destinations["destinations"];
  readonly #retryMs: number;
  #retryAt = 0;
  /** Live steps on their way to an account, by `flightOf`. None rejects. */
  readonly #flights = new Map<string, Promise<unknown>>();

  constructor({ pipeline, destinations }: Destinations, retryMs: number) {
    this.#pipeline = pipeline;
    this.#exporters = destinations;
    this.#retryMs = retryMs;
  }

  /** Keeps `due.delivery` and `due.takers` up to date, also after it has resolved. Rejects only with an InputError. */
  async submit(run: RunRecord, due: DueRun, accounts: Account[]): Promise<void> {
    const onTaken = (exporter: Exporter) =>
      due.takers.push(...accounts.filter((account) => this.exporterOf(account) === exporter));
    const stepsHeldBy = (exporter: Exporter) => {
      const account = accounts.find((one) => this.exporterOf(one) === exporter);
      const flight = account && this.#flights.get(flightOf(account, due.id));
      if (!flight && !account?.steps.has(due.id)) return undefined;
      return Promise.resolve(flight).then(() => account?.steps.get(due.id) ?? new Set<string>());
    };
    const to = this.#exportersOf(accounts);
    const { accepted, ready } = this.#pipeline.submit(run, { shed: true, to, onTaken, stepsHeldBy });
    due.delivery = "in flight";
    const noted = accepted
      .catch((error: unknown) => {
        if (error instanceof InputError || !isRefusal(error)) throw error;
        // With no spool to set it aside in, a run that a destination will never take comes back as an error.
        count("refused", "watch", "destination_refused");
        log.error(`Run ${due.id} was refused: ${messageOf(error)}`);
      })
      .then(
        () => {
          [due.delivery, due.takers] = ["accepted", [...accounts]];
          count("received", "watch");
        },
        (error: unknown) => this.#fail(due, error),
      );
    if (await ready()) await noted;
  }

  /** Gives a run's final steps to the back ends that lack some, and waits for none. What fails goes with the next. */
  submitLive(run: RunRecord, accounts: Account[], onTaken: (account: Account, steps: string[]) => Promise<void>): void {
    const id = run.dagster_run.run_id;
    const lacking = (account: Account) =>
      run.dagspan?.final_steps?.filter((key) => !account.steps.get(id)?.has(key)) ?? [];
    const ready = accounts.filter((one) => lacking(one).length > 0 && !this.#flights.has(flightOf(one, id)));
    for (const account of ready) {
      const steps = lacking(account);
      const stepsHeldBy = async () => account.steps.get(id) ?? new Set<string>();
      const flight = this.#pipeline
        .submit(run, { shed: true, to: this.#exportersOf([account]), stepsHeldBy })
        .accepted.then(() => onTaken(account, steps))
        .catch((error) => log.debug(`Steps of run ${id} wait: ${messageOf(error)}`, { run_id: id }))
        .finally(() => this.#flights.delete(flightOf(account, id)));
      this.#flights.set(flightOf(account, id), flight);
    }
  }

  /** Resolves once the ledger knows what became of the live steps that are on their way. */
  landed(): Promise<unknown> {
    return Promise.all(this.#flights.values());
  }

  /** Alerts need only as much of it as the pages of a log give. */
  wantsRest(accounts: Account[]): boolean {
    return this.#exportersOf(accounts).some((exporter) => exporter.wantsRest && !exporter.wantsNotices);
  }

  backEnds(accounts: Account[]): Account[] {
    return accounts.filter((account) => this.#exportersOf([account]).some(isBackEnd));
  }

  /** Gives an outline to those of the accounts that alert. False if it cannot become spans. */
  async tell(outline: RunRecord, accounts: Account[]): Promise<boolean> {
    try {
      await this.#pipeline.submit(outline, { to: this.#exportersOf(this.alerting(accounts)) }).accepted;
      return true;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      const id = outline.dagster_run.run_id;
      log.error(`No alert can be made of run ${id}: ${error.message}`, { run_id: id });
      return false;
    }
  }

  alerting(accounts: Account[]): Account[] {
    return accounts.filter((account) => this.exporterOf(account)?.wantsNotices);
  }

  exporterOf({ destination }: Account): Exporter | undefined {
    return this.#exporters.get(destination);
  }

  /** One at a time, so that a destination that is still sick costs the webserver one reading for each interval. */
  nextRetry(held: readonly DueRun[]): DueRun | undefined {
    if (performance.now() < this.#retryAt || held.some(({ delivery }) => delivery === "in flight")) return undefined;
    return held.find(({ delivery }) => delivery === "failed");
  }

  #exportersOf(accounts: Account[]): Exporter[] {
    return accounts.flatMap((account) => this.exporterOf(account) ?? []);
  }

  #fail(due: DueRun, error: unknown): void {
    due.delivery = undefined;
    if (error instanceof InputError) throw error;
    [due.delivery, this.fault, this.#retryAt] = ["failed", error, performance.now() + this.#retryMs];
  }
}
