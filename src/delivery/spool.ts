import { randomBytes } from "node:crypto";
import { readFile, rm, stat, unlink, utimes } from "node:fs/promises";
import { count } from "../platform/counters.js";
import { errorCode, unlessMissing, writeDurably } from "../platform/durable-file.js";
import { plural } from "../platform/terminal.js";
import { type BatchFile, decodeBatch, encodeBatch, newBatchName } from "./batch-file.js";
import { DeliveryError, NeverFitsError } from "./delivery-error.js";
import { type Item, totalCount } from "./destination.js";
import type { Sender } from "./sender.js";
import { inState, type SpoolFolder } from "./spool-folder.js";
import { type Batch, SpoolIndex } from "./spool-index.js";

export const RENEW_CLAIM_MS = 1000;
/** By time and not by process id, which means nothing in another container. A wrong guess costs only a repeat. */
export const STALE_CLAIM_MS = 5000;
const STALE_UNFINISHED_MS = 600_000;
const DISK_FULL = new Set(["ENOSPC", "EDQUOT", "EFBIG"]);

/** Batches on disk. A process claims one by renaming it, which only one can do, and holds it just while sending. */
export class Spool {
  readonly index = new SpoolIndex();
  readonly folder: SpoolFolder;
  /** Units that this process found damaged. */
  damaged = 0;
  readonly #sender: Sender;
  readonly #maxBytes: number;
  readonly #claimEnding = `.${randomBytes(4).toString("hex")}.sending`;
  #described = false;

  constructor(folder: SpoolFolder, sender: Sender, maxBytes: number) {
    this.folder = folder;
    this.#sender = sender;
    this.#maxBytes = maxBytes;
  }

  /** Resolves once the items are on disk. */
  async write(items: readonly Item[]): Promise<void> {
    const data = encodeBatch(items);
    if (this.index.bytes + data.length > this.#maxBytes) {
      const limit = `its limit of ${plural(this.#maxBytes, "byte")}`;
      if (data.length > this.#maxBytes)
        throw new NeverFitsError("full", `The spool cannot hold so much at ${limit}; raise DAGSPAN_SPOOL_MAX_BYTES.`);
      if (this.index.setAsideBytes + data.length > this.#maxBytes) {
        const cure = "run `dagspan spool flush --refused`, or delete those files";
        throw new NeverFitsError("full", `What was set aside fills the spool to ${limit}; ${cure}.`);
      }
      throw new DeliveryError("full", `The spool is at ${limit}.`);
    }
    try {
      await this.#store(data, items, "waiting");
    } catch (error) {
      const code = errorCode(error) ?? "";
      if (DISK_FULL.has(code)) throw new DeliveryError("full", `The disk is full at ${this.folder.path} (${code}).`);
      throw new DeliveryError("unavailable", `The spool cannot be written at ${this.folder.path} (${code}).`);
    }
  }

  /** May pass the limit for a moment: the items are about to leave the batch that they came in. */
  setAside(items: readonly Item[], cause: string): Promise<void> {
    return this.#store(encodeBatch(items, cause), items, "refused");
  }

  /** The items of a batch in flight. Undefined, and no longer in flight, if another process has it or it is damaged. */
  async claim(batch: Batch): Promise<readonly Item[] | undefined> {
    if (!(await this.folder.rename(`${batch.stem}.waiting`, this.#claimed(batch)))) {
      this.index.setState(batch, "sending");
      return undefined;
    }
    if (batch.cached) return batch.cached;
    const { items, damaged } = decodeBatch(await readFile(this.folder.file(this.#claimed(batch))));
    if (!damaged) return items;
    await this.#salvage(batch, items);
    return undefined;
  }

  /** Never rejects: a claim that cannot be renewed or released goes stale, and is then released by a scan. */
  async renew(batch: Batch): Promise<void> {
    const now = new Date();
    await utimes(this.folder.file(this.#claimed(batch)), now, now).catch(() => {});
  }

  async release(batch: Batch): Promise<void> {
    await this.folder.rename(this.#claimed(batch), `${batch.stem}.waiting`).catch(() => {});
  }

  async remove(batch: Batch): Promise<void> {
    await unlessMissing(unlink(this.folder.file(this.#claimed(batch))));
    this.index.remove(batch);
  }

  /** Learns what other processes have added, taken and abandoned. */
  scan(): Promise<void> {
    return this.index.update(async () => {
      const { batches, unfinished, described } = await this.folder.list();
      this.#described = described;
      for (const file of unfinished) {
        if (await this.#untouchedFor(STALE_UNFINISHED_MS, file)) await rm(this.folder.file(file), { force: true });
      }
      const freed = new Set<BatchFile>();
      for (const batch of inState(batches, "sending")) {
        const stale = await this.#untouchedFor(STALE_CLAIM_MS, batch.file);
        if (stale && (await this.folder.rename(batch.file, `${batch.stem}.waiting`))) freed.add(batch);
      }
      return batches.map((batch) => (freed.has(batch) ? { ...batch, state: "waiting" } : batch));
    });
  }

  async #store(data: Buffer, items: readonly Item[], state: "waiting" | "refused", origin?: Batch): Promise<void> {
    const name = newBatchName(totalCount(items), data.length, origin?.createdMs);
    const batch = this.index.add(name, state, state === "waiting" ? items : undefined);
    if (origin) batch.serial = origin.serial;
    try {
      if (!this.#described) await this.folder.describe(this.#sender.destination);
      this.#described = true;
      await writeDurably(this.folder.file(`${batch.stem}.${state}`), data);
      this.index.setState(batch, state);
    } catch (error) {
      this.index.remove(batch);
      throw error;
    }
  }

  /** Queues what is intact, and sets the file aside under a name that counts only what is not. */
  async #salvage(batch: Batch, intact: readonly Item[]): Promise<void> {
    if (intact.length > 0) await this.#store(encodeBatch(intact), intact, "waiting", batch);
    const name = newBatchName(Math.max(0, batch.count - totalCount(intact)), batch.bytes, batch.createdMs);
    const file = `${name.stem}.damaged`;
    const aside = this.index.add(name, "damaged");
    await this.folder.rename(this.#claimed(batch), file).finally(() => this.index.setState(aside, "damaged"));
    this.index.remove(batch);
    this.damaged += name.count;
    count("dropped", this.#sender.destination.name, "damaged_file", name.count);
    const lost = plural(name.count, this.#sender.destination.unit);
    this.#sender.log.error(`A damaged spool file cost ${lost}. It is set aside as ${this.folder.file(file)}.`);
  }

  #claimed({ stem }: Batch): string {
    return stem + this.#claimEnding;
  }

  /** Renaming and renewing both move a file's change time. One far in the future means that the clock was set back. */
  async #untouchedFor(ms: number, file: string): Promise<boolean> {
    const stats = await unlessMissing(stat(this.folder.file(file)));
    return stats !== undefined && Math.abs(Date.now() - stats.ctimeMs) > ms;
  }
}
