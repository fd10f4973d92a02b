import type { Attributes } from "@opentelemetry/api";
import { MASK, type Masker } from "../../src/masking/masker.js";
import { createMasker } from "../../src/masking/settings.js";
import { SpanTransform } from "../../src/pipeline/span-transform.js";
import { list, readOptions, text } from "../../src/platform/settings.js";
import { ATTR, PREFIX } from "../../src/spans/names.js";
import { mapAttributes, type SpanData } from "../../src/spans/span.js";
import { declare, REASON, type Withheld } from "../../src/spans/withheld.js";
import { matcher } from "../matcher.js";
import { fingerprinterFor } from "./fingerprint.js";
import { looksSecret } from "./looks-secret.js";

export interface SettingsFingerprintOptions {
  /** What fingerprints are keyed with. Default: `CONVALESCE_FINGERPRINT_KEY`, else `CONVALESCE_INGEST_KEY`. */
  key?: string;
  /** Settings to leave out. A name may end in `*`. Default: `CONVALESCE_SETTINGS_SKIP`. */
  skip?: string[];
  /** More settings to fingerprint. */
  secret?: string[];
  /** Settings that only look secret, and go as they are. Masking still sees them. */
  plain?: string[];
}

export const SETTINGS = {
  key: ["CONVALESCE_FINGERPRINT_KEY", text.optional()],
  ingestKey: ["CONVALESCE_INGEST_KEY", text.optional()],
  skip: ["CONVALESCE_SETTINGS_SKIP", list.default([])],
  secret: [null, list.default([])],
  plain: [null, list.default([])],
} as const;

/** Our own keys, whose hash would be made with themselves, and who wrote the commit and why. */
const NEVER_SENT =
  /^(?:(?:CUSTOMER_)?CONVALESCE_(?:INGEST|API|FINGERPRINT)_KEY|DAGSPAN_TOKEN|DAGSTER_CLOUD_GIT_(?:AUTHOR\w*|MESSAGE))$/;
const MAX_SETTINGS = 500;

interface Setting {
  key: string;
  name: string;
  value: string;
  hashed: boolean;
}

/** Replaces each secret environment variable by a fingerprint, which shows when it changes and not what it is. */
export class SettingsFingerprintProcessor extends SpanTransform {
  readonly #fingerprinter: ReturnType<typeof fingerprinterFor> | undefined;
  readonly #skips: (name: string) => boolean;
  readonly #isSecret: (name: string) => boolean;
  readonly #isPlain: (name: string) => boolean;
  readonly #key: string | undefined;
  /** For use outside a pipeline. */
  readonly #masker = createMasker();

  constructor(options: SettingsFingerprintOptions = {}) {
    super();
    const { key, ingestKey, skip, secret, plain } = readOptions(SETTINGS, options);
    const keyedWith = key || ingestKey;
    this.#key = key;
    this.useMasker(this.#masker);
    this.#fingerprinter = keyedWith ? fingerprinterFor(keyedWith) : undefined;
    this.#skips = matcher(skip);
    this.#isSecret = matcher(secret);
    this.#isPlain = matcher(plain);
  }

  /** @internal */
  useMasker(masker: Masker): void {
    masker.protect([this.#key]);
  }

  process(span: SpanData, masker: Masker = this.#masker): SpanData {
    return mapAttributes(span, (attributes) => this.#processAttributes(attributes, masker));
  }

  #processAttributes(attributes: Attributes, masker: Masker): Attributes {
    const settings = settingsIn(attributes);
    if (settings.length === 0) return attributes;
    const result = this.#rewrite(attributes, settings, masker);
    const [before, after] = [Object.keys(attributes), Object.keys(result)];
    return before.length === after.length && before.every((key, index) => key === after[index]) ? attributes : result;
  }

  #rewrite(attributes: Attributes, settings: Setting[], masker: Masker): Attributes {
    // Fingerprints under two keys could not be told apart.
    const keyedBy = attributes[ATTR.keyedBy];
    const fingerprinter =
      keyedBy === undefined || keyedBy === this.#fingerprinter?.keyedBy ? this.#fingerprinter : undefined;
    const kept: Attributes = {};
    const withheld: Withheld[] = [];
    let left = MAX_SETTINGS;
    let hashedAny = false;
    for (const { key, name, value, hashed } of settings.sort(byCodePoint)) {
      const leaveOut = (reason: string) => withheld.push({ path: key, reason });
      if (NEVER_SENT.test(name) || this.#skips(name)) leaveOut(REASON.environment);
      else if (left-- <= 0) leaveOut(`limited to ${MAX_SETTINGS} names`);
      else if (hashed || !this.#mustHash(name, value, masker)) kept[key] = attributes[key];
      // Its hash would say "unchanged" for ever.
      else if (value.includes(MASK)) leaveOut(REASON.secret);
      else if (!fingerprinter) leaveOut("no key to fingerprint with");
      else {
        kept[PREFIX.fingerprint + name] = fingerprinter.of(name, value);
        hashedAny = true;
      }
    }
    const keys = new Set(settings.map((setting) => setting.key));
    const others = Object.entries(attributes).filter(([key]) => !keys.has(key));
    const result = { ...kept, ...Object.fromEntries(others) };
    if (hashedAny) result[ATTR.keyedBy] = fingerprinter?.keyedBy;
    return declare(result, withheld);
  }

  #mustHash(name: string, value: string, masker: Masker): boolean {
    if (this.#isPlain(name)) return false;
    const pair = { [name]: value };
    return this.#isSecret(name) || looksSecret(name, value) || masker.json(pair) !== pair;
  }
}

function settingsIn(attributes: Attributes): Setting[] {
  const settings: Setting[] = [];
  for (const key in attributes) {
    const hashed = key.startsWith(PREFIX.fingerprint);
    if (!hashed && !key.startsWith(PREFIX.setting)) continue;
    const name = key.slice((hashed ? PREFIX.fingerprint : PREFIX.setting).length);
    const value = attributes[key];
    settings.push({ key, name, value: typeof value === "string" ? value : (JSON.stringify(value) ?? ""), hashed });
  }
  return settings;
}

// Python's order. JavaScript's own compares UTF-16 units, which puts an emoji before a full-width letter.
function byCodePoint(a: Setting, b: Setting): number {
  return Buffer.compare(Buffer.from(a.name), Buffer.from(b.name));
}
