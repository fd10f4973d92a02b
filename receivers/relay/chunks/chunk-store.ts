import pLimit, { type LimitFunction } from "p-limit";
import type { Observation } from "../../../src/convalesce/envelope.js";
import { InputError, LIMITS, tooLarge } from "../../../src/input/limits.js";
import { count } from "../../../src/platform/counters.js";
import { log, messageOf } from "../../../src/platform/log.js";
import type { GaugeSource } from "../../../src/service/metrics.js";
import type { RelayLimits } from "../limits.js";
import { weigh } from "../memory-budget.js";
import { Refusal } from "../refusal.js";
import { bytesOf, ChunkFolder, type ChunkName, type Held } from "./chunk-folder.js";
import { ChunkSealer, type ChunkSealing, type InHand } from "./chunk-sealer.js";
import { forgetDone, setAside } from "./expiry.js";
import type { StoredChunk } from "./stored-chunk.js";

/** Records the observation that `join` gives. It is a function so that the caller can first reserve memory for it. */
export type TakeWhole = (join: () => Promise<Observation>) => Promise<void>;

/** The least that a file takes, which also bounds their number. */
const BLOCK_BYTES = 4096;

/** A listed chunk has proved unreadable or gone, so the listing no longer holds. */
class MissingChunk extends Error {}

/**
 * Keeps chunks on disk, encrypted, until their run is whole. Relays may share the folder, so it alone says what is held.
 * Each lists it after storing a chunk, so the last to store sees them all. No lock is needed, and none outlives a kill:
 * at worst two relays record one run, under the same ids.
 */
export class ChunkStore {
  readonly #sealer: ChunkSealer;
  readonly #mutexes = new Map<string, LimitFunction>();
  /** The latest listing. */
  #held = new Map<string, Held>();
  /** Counted apart, or writes that overlap could pass the limit together. */
  #writingBytes = 0;
  readonly #folder: ChunkFolder;
  readonly #limits: RelayLimits;

  constructor(path: string, sealing: ChunkSealing, limits: RelayLimits) {
    this.#folder = new ChunkFolder(path);
    this.#sealer = new ChunkSealer(sealing);
    this.#limits = limits;
  }

  /**
   * Resolves once the chunk is on disk or, if it is the one that its run lacked, once `take` has. That one need not be
   * stored: until it is acknowledged its sender has it, and sends it again after a refusal or a crash.
   */
  add(key: string, chunk: Observation, senderKey: string | undefined, take: TakeWhole): Promise<void> {
    const bytes = Math.max(weigh(chunk), BLOCK_BYTES);
    const name = { key, index: chunk.chunk_index ?? 0, total: chunk.chunk_count ?? 1, bytes };
    return this.#exclusively(key, async () => {
      for (let isFirstLook = true; ; isFirstLook = false) {
        const held = (await this.#list()).get(key) ?? { key, names: [], done: false, aside: false };
        const others = held.names.filter(({ index }) => index !== name.index);
        if (!held.done && held.names.some(({ total }) => total !== name.total))
          throw new InputError("the chunks of one observation disagree about their number");
        if (!held.done && isWhole([...others, name])) {
          if (bytesOf({ ...held, names: [...others, name] }) > LIMITS.uncompressedBytes) throw tooLarge();
          if (await this.#record(held, take, { name, chunk, senderKey })) return;
        } else if (held.done || others.length < held.names.length) {
          if (isFirstLook) count("skipped", "relay", "repeat");
          return held.done ? this.#discard(held) : undefined;
        } else await this.#store(held, { name, chunk, senderKey });
      }
    });
  }

  /** Records the runs that a relay left whole as it died, sets aside those that stay incomplete, and forgets old marks. */
  async sweep(take: TakeWhole): Promise<void> {
    const listing = [...(await this.#list()).values()];
    for (const { key } of listing.filter(({ names, done, aside }) => (names.length > 0 ? done || !aside : aside))) {
      await this.#exclusively(key, () => this.#settle(key, take)).catch(warnOfSweep);
    }
    await forgetDone(this.#folder, listing, this.#limits);
    await this.#folder.tidy();
  }

  gauges(): GaugeSource[] {
    const runs = (aside: boolean) => () => this.#incomplete().filter((held) => held.aside === aside).length;
    return [
      { name: "relay_incomplete_runs", help: "Runs that still lack a chunk.", read: runs(false) },
      { name: "relay_set_aside_runs", help: "Runs whose other chunks did not come.", read: runs(true) },
      {
        name: "relay_chunk_bytes",
        help: "The uncompressed size of the chunks of both.",
        read: () => bytesIn(this.#incomplete()),
      },
    ];
  }

  async #exclusively(key: string, task: () => Promise<void>): Promise<void> {
    const mutex = this.#mutexes.get(key) ?? pLimit(1);
    this.#mutexes.set(key, mutex);
    await mutex(() => task().finally(() => mutex.pendingCount === 0 && this.#mutexes.delete(key)));
  }

  async #store(held: Held, inHand: InHand): Promise<void> {
    const { name } = inHand;
    if (bytesOf(held) + name.bytes > LIMITS.uncompressedBytes) throw tooLarge();
    // What was set aside is never deleted, so it must not count, or in the end it would keep out every new run.
    const waiting = this.#incomplete().filter(({ aside }) => !aside);
    if (bytesIn(waiting) + this.#writingBytes + name.bytes > this.#limits.chunkStoreBytes)
      throw new Refusal("full", "The relay holds too many chunks of runs that are not whole yet.");
    this.#writingBytes += name.bytes;
    try {
      if (held.aside) await this.#folder.unmark(name.key, "aside");
      await this.#folder.write(name, await this.#sealer.seal(inHand));
      this.#held.set(name.key, { ...held, names: [...held.names, name], aside: false });
    } finally {
      this.#writingBytes -= name.bytes;
    }
  }

  async #settle(key: string, take: TakeWhole): Promise<void> {
    const held = (await this.#list()).get(key);
    if (!held) return;
    if (held.done || held.names.length === 0) return this.#discard(held);
    if (isWhole(held.names) && (await this.#record(held, take).catch(warnOfSweep)) !== undefined) return;
    if (held.aside || (await this.#folder.idleMs(held)) < this.#limits.chunkExpiryMs) return;
    await setAside(this.#folder, held);
    await this.#list();
  }

  /** False if the run was not whole after all. */
  async #record(held: Held, take: TakeWhole, last?: InHand): Promise<boolean> {
    const names = held.names.filter(({ index }) => index !== last?.name.index);
    try {
      await take(async () => {
        const stored = new Map<number, StoredChunk>();
        for (const name of names) stored.set(name.index, await this.#stored(name));
        return this.#sealer.join(held.key, stored, last);
      });
    } catch (error) {
      if (error instanceof MissingChunk) return false;
      throw error;
    }
    const finished = this.#folder.mark(held.key, "done").finally(() => this.#discard(held));
    await finished.catch((error: unknown) => log.warn(`Used chunks were not removed: ${messageOf(error)}.`));
    return true;
  }

  async #stored(name: ChunkName): Promise<StoredChunk> {
    const stored = await this.#folder.read(name);
    if (stored) return stored;
    await this.#folder.remove(name);
    if (!(await this.#list()).get(name.key)?.done) {
      count("dropped", "relay", "damaged_chunk");
      log.error(`A chunk in ${this.#folder.path} is damaged or gone. Its run waits in case it is sent again.`);
    }
    throw new MissingChunk();
  }

  async #discard(held: Held): Promise<void> {
    await this.#folder.discard(held);
    this.#held.delete(held.key);
  }

  async #list(): Promise<Map<string, Held>> {
    this.#held = await this.#folder.list();
    return this.#held;
  }

  #incomplete(): Held[] {
    return [...this.#held.values()].filter(({ names, done }) => names.length > 0 && !done);
  }
}

function bytesIn(runs: Held[]): number {
  return runs.reduce((sum, held) => sum + bytesOf(held), 0);
}

function isWhole(names: ChunkName[]): boolean {
  return new Set(names.map(({ index }) => index)).size === names[0]?.total;
}

export function warnOfSweep(error: unknown): void {
  log.warn(`Stored chunks could not be dealt with, and are tried again in a minute: ${messageOf(error)}`);
}
