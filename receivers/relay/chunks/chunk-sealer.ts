import { randomUUID } from "node:crypto";
import { z } from "zod";
import type { Observation } from "../../../src/convalesce/envelope.js";
import type { Masker } from "../../../src/masking/masker.js";
import { log } from "../../../src/platform/log.js";
import type { ChunkName } from "./chunk-folder.js";
import { Cipher } from "./cipher.js";
import { asSent, joinStored, masked, outlineOf, type StoredChunk, storedChunk } from "./stored-chunk.js";

export interface ChunkSealing {
  /** The pipeline's. */
  masker: Masker;
  /** Credentials that are not in the state folder. The first encrypts, and each is tried for decrypting. */
  sealWith?: readonly string[];
}

/** A chunk that its sender still has. */
export interface InHand {
  name: ChunkName;
  chunk: Observation;
  /** The key that it came with, and that the rest of its run will come with. */
  senderKey: string | undefined;
}

const opened = z.union([storedChunk, z.array(z.string())]);

/** Only the whole run shows what must be masked in a chunk, so until then a chunk is kept encrypted. */
export class ChunkSealer {
  readonly #cipher = new Cipher();
  readonly #masker: Masker;
  readonly #credentials: readonly string[];
  readonly #lastResort = randomUUID();

  constructor({ masker, sealWith = [] }: ChunkSealing) {
    this.#masker = masker;
    this.#credentials = sealWith;
  }

  async seal({ name, chunk, senderKey }: InHand): Promise<StoredChunk> {
    const credential = this.#credentials[0] ?? senderKey ?? this.#keyless(chunk);
    const original = await this.#cipher.encrypt(name.key, credential, asSent(chunk));
    return { ...outlineOf(asSent(chunk), this.#masker), original };
  }

  /** `stored` is by index, and lacks only `last`. */
  async join(key: string, stored: ReadonlyMap<number, StoredChunk>, last?: InHand): Promise<Observation> {
    const credentials = [...this.#credentials, last?.senderKey ?? [], "", this.#lastResort].flat();
    const [chunks, secrets, closed]: [StoredChunk[], string[][], number[]] = [[], [], []];
    if (last) chunks[last.name.index] = asSent(last.chunk);
    for (const [index, chunk] of stored) {
      const sealed = chunk.original ?? chunk.sealed;
      const value =
        sealed === undefined ? chunk : opened.safeParse(await this.#cipher.decrypt(key, credentials, sealed)).data;
      if (Array.isArray(value)) secrets.push(value);
      else if (!value) closed.push(index);
      chunks[index] = value && !Array.isArray(value) ? value : chunk;
    }
    if (closed.length > 0) {
      // A run that is whole on disk has a chunk that was not acknowledged, so its sender comes again, with its key.
      if (!last) throw new Error("they are encrypted under a key that this relay lacks.");
      log.warn(
        "A stored chunk is encrypted under a key that this relay lacks, so its run goes without its text. " +
          "Give all relays on one folder the same CONVALESCE_FINGERPRINT_KEY.",
      );
    }
    const masker = this.#masker.knowing(secrets.flat());
    const safe = (chunk: StoredChunk): StoredChunk => {
      // Any text could hold a secret that only a closed chunk names.
      if (closed.some((index) => !chunk.masked_for?.includes(index))) return outlineOf(chunk, masker);
      return secrets.length > 0 ? masked(chunk, masker) : chunk;
    };
    return joinStored(key, chunks.map(safe));
  }

  /** A key that only this process has costs the run its text after a restart, so it is spent only on a secret. */
  #keyless({ payload }: Observation): string {
    return this.#masker.secretsIn(payload).length > 0 ? this.#lastResort : "";
  }
}
