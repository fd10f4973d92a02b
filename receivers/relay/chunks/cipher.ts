import { createCipheriv, createDecipheriv, randomBytes, scrypt } from "node:crypto";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { LRUCache } from "lru-cache";
import { documentsIn } from "../../../src/input/documents.js";
import { type Json, stringifyJson } from "../../../src/platform/json.js";

const CIPHER = "aes-256-gcm";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

// A token can be a chosen word, so each guess at it is made slow, and good for one run only.
const derive = promisify<string, string, number, Buffer>(scrypt);
const compress = promisify(gzip);

/** Encrypts JSON under a key that is made from a credential and a run. */
export class Cipher {
  readonly #keys = new LRUCache<string, Promise<Buffer>>({ max: 256 });

  async encrypt(run: string, credential: string, value: object): Promise<string> {
    const bytes = await compress(stringifyJson(value), { level: 1 });
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, await this.#key(credential, run), nonce);
    return Buffer.concat([nonce, cipher.update(bytes), cipher.final(), cipher.getAuthTag()]).toString("base64");
  }

  /** Undefined if no credential fits. */
  async decrypt(run: string, credentials: readonly string[], text: string): Promise<Json | undefined> {
    const bytes = Buffer.from(text, "base64");
    for (const credential of text ? credentials : []) {
      const key = await this.#key(credential, run);
      try {
        const cipher = createDecipheriv(CIPHER, key, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
        cipher.setAuthTag(bytes.subarray(-TAG_BYTES));
        const [document] = documentsIn(
          Buffer.concat([cipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), cipher.final()]),
        );
        return document?.parse();
      } catch {
        // It was encrypted under another.
      }
    }
    return undefined;
  }

  #key(credential: string, run: string): Promise<Buffer> {
    const id = `${run} ${credential}`;
    const key = this.#keys.get(id) ?? derive(credential, `dagspan chunks ${run}`, 32);
    this.#keys.set(id, key);
    return key;
  }
}
