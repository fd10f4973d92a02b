import { count } from "../platform/counters.js";
import type { Log } from "../platform/log.js";
import { plural } from "../platform/terminal.js";
import { DeliveryError, NeverFitsError } from "./delivery-error.js";
import type { Destination, Item } from "./destination.js";
import { directRoute } from "./direct-route.js";
import { Sender } from "./sender.js";
import type { DeliverySettings } from "./settings.js";
import { assertWritable, SpoolFolder } from "./spool-folder.js";
import { SpooledRoute } from "./spooled-route.js";
import { type DeliveryStatus, describeWaiting, holdingsOf } from "./status.js";

/** Gets items to one destination, at least once. It starts by itself on what earlier processes left. */
export class Delivery<Target extends Destination = Destination> {
  readonly destination: Target;
  /** Undefined when the spool is off. */
  readonly folder: SpoolFolder | undefined;
  readonly #sender: Sender;
  readonly #spooled: SpooledRoute | undefined;
  readonly #direct: ReturnType<typeof directRoute>;
  readonly #shutdownTimeoutMs: number;
  readonly #accepting = new Set<Promise<unknown>>();
  /** A flush has just given up, so a shutdown need not wait to learn the same. */
  #hopeless = false;
  #shutdown: Promise<void> | undefined;
  #deadlineMs = Number.POSITIVE_INFINITY;
  #cutOff: NodeJS.Timeout | undefined;
  #whyBypassed: string | undefined;

  constructor(destination: Target, settings: DeliverySettings, log: Log) {
    this.destination = destination;
    this.#shutdownTimeoutMs = settings.shutdownTimeoutMs;
    this.#sender = new Sender(destination, log);
    if (settings.spool) {
      this.folder = SpoolFolder.of(settings.spoolDir, destination);
      assertWritable(this.folder.path);
      this.#spooled = new SpooledRoute(this.folder, this.#sender, settings, () => this.#tellWhatWaits());
    }
    this.#direct = directRoute(this.#sender, settings.maxRetries);
  }

  /** Resolves once every item is on disk or, without a spool, delivered. Rejects with a DeliveryError. */
  async accept(items: readonly Item[]): Promise<void> {
    this.#hopeless = false;
    const outcomes = Promise.allSettled(items.map((item) => this.#acceptOne(item)));
    this.#accepting.add(outcomes);
    const failure = (await outcomes).find((outcome) => outcome.status === "rejected");
    this.#accepting.delete(outcomes);
    if (failure) throw failure.reason;
  }

  /** Sends what waits, for as long as that gets anywhere. Never rejects: what is left is safe, and in the status. */
  async flush(): Promise<void> {
    await Promise.all(this.#accepting);
    await this.#spooled?.flush(Number.POSITIVE_INFINITY);
    this.#hopeless = this.#sender.fault !== undefined;
  }

  /** Sets and gives a shutdown's deadline. Items are still accepted, but after it only if they can be stored at once. */
  beginShutdown(limitMs = Number.POSITIVE_INFINITY): number {
    const withinMs = Math.min(limitMs, this.#shutdownTimeoutMs, 2 ** 31 - 1);
    if (performance.now() + withinMs >= this.#deadlineMs) return this.#deadlineMs;
    this.#deadlineMs = performance.now() + withinMs;
    clearTimeout(this.#cutOff);
    this.#cutOff = setTimeout(() => this.#sender.stop(), withinMs);
    return this.#deadlineMs;
  }

  /** Like a flush, but ends within `shutdownTimeoutMs`, and logs what is left. */
  shutdown(): Promise<void> {
    this.#shutdown ??= this.#close();
    return this.#shutdown;
  }

  /** Takes what another folder holds. Only a person can know that it is meant for this destination. */
  async takeOver(other: SpoolFolder): Promise<void> {
    if (this.folder) await other.moveTo(this.folder, this.destination);
  }

  async requeueRefused(): Promise<void> {
    await this.folder?.requeueRefused();
  }

  status(): DeliveryStatus {
    const { name, label, unit } = this.destination;
    const { delivered, rejected, fault } = this.#sender;
    const holdings = this.#spooled?.holdings() ?? { ...holdingsOf([]), failed: 0 };
    return { name, label, unit, ...holdings, delivered, failed: holdings.failed + rejected, fault };
  }

  async #acceptOne(item: Item): Promise<void> {
    try {
      if (this.#shutdown)
        throw new DeliveryError("unavailable", `Delivery to ${this.destination.label} has been shut down.`);
      await this.#route(item);
    } catch (error) {
      const reason = error instanceof DeliveryError ? error.reason : "unavailable";
      count("refused", this.destination.name, reason, item.count);
      throw error;
    }
  }

  /** What the spool will never have room for goes around it, so that nothing is held up and nothing deleted. */
  async #route(item: Item): Promise<void> {
    if (!this.#spooled) return this.#direct.accept(item);
    try {
      await this.#spooled.accept(item);
    } catch (error) {
      if (!(error instanceof NeverFitsError)) throw error;
      if (error.message !== this.#whyBypassed)
        this.#sender.log.warn(`${error.message} What does not fit is accepted only once it is delivered.`);
      this.#whyBypassed = error.message;
      await this.#direct.accept(item, error.message);
    }
  }

  #tellWhatWaits(): void {
    const status = this.status();
    if (status.waiting > 0) this.#sender.log.warn(describeWaiting(status, this.folder?.id));
  }

  async #close(): Promise<void> {
    this.beginShutdown();
    await Promise.all(this.#accepting);
    if (!(this.#hopeless && this.#sender.fault)) await this.#spooled?.flush(this.#deadlineMs);
    clearTimeout(this.#cutOff);
    this.#sender.stop();
    await this.#spooled?.stop();
    await this.destination.close?.();

    this.#tellWhatWaits();
    const status = this.status();
    if (status.failed > 0 && status.refused > 0) {
      const refused = plural(status.refused, `refused ${status.unit}`);
      this.#sender.log.warn(
        `The spool holds ${refused}; \`dagspan spool\` says why, and \`dagspan spool flush --refused\` tries again.`,
      );
    }
  }
}
