import { LRUCache } from "lru-cache";
import type { Json } from "../platform/json.js";
import { REASON } from "../spans/withheld.js";
import { mayBeJson, namesErrorText, someErrorTextIn } from "./error-texts.js";
import { textOfTree, treeOfText, treeOfValue, valueOfTree } from "./json-tree.js";
import { asCredential, isDistinctive, KnownValues, knownValuesOf } from "./known-values.js";
import { maskPlain } from "./plain-text.js";
import { type MaskingOptions, Policy, wordsOf } from "./policy.js";
import { rules } from "./rules.js";
import { MASK, type Masked, type ReadText, StructureWalk } from "./structure.js";

export { MASK, type MaskingOptions };

export type OnMask = (path: string, reason: string) => void;

/** Shorter text is tested faster than it is looked up. */
const WORTH_CACHING_CHARS = 1500;
const NAME_CHARS = 200;
const CACHE_ENTRIES = 4096;
const CACHE_CHARS = 2_000_000;

interface Name {
  kind: "plain" | "error text" | "suspect";
  /** The last short value under it that no rule changes. Many attributes keep their value from span to span. */
  cleared?: string;
}

const SUSPECT: Name = { kind: "suspect" };

/** What the maskers of all runs share. The cache holds only what the rules did, so no known value can make it stale. */
interface Shared {
  policy: Policy;
  cache: LRUCache<string, Masked | false>;
  errorCache: LRUCache<string, Masked | false>;
  names: Map<string, Name>;
  /** dagspan's own keys, each with the reason to declare for it. */
  keys: Map<string, string>;
  own: KnownValues;
}

/** Replaces secrets in text and in JSON with `***`. */
export class Masker {
  readonly #shared: Shared;
  #known: KnownValues[] = [];
  #weak: KnownValues[] = [];
  /** The texts that no rule changes, each with the last masker that found none of its values there. */
  #cleared: Map<string, Masker> | undefined;

  constructor(options: MaskingOptions = {}, shared?: Shared) {
    this.#shared = shared ?? {
      policy: new Policy(options),
      cache: newCache(),
      errorCache: newCache(),
      names: new Map(),
      keys: new Map(),
      own: new KnownValues([]),
    };
    if (options.values?.length) this.#known = [new KnownValues(options.values.map(asCredential))];
  }

  /** A new object whenever a key is added, so that what was masked before can be told to be stale. */
  get ownSecrets(): KnownValues {
    return this.#shared.own;
  }

  /** Masks some of dagspan's own keys from now on, wherever they occur. */
  protect(values: readonly (string | undefined)[], reason: string = REASON.credential): void {
    const { keys } = this.#shared;
    const added = values
      .map((value = "") => value.trim().replace(rules().scheme, ""))
      .filter((key) => key && isDistinctive(key) && keys.get(key) !== reason && keys.get(key) !== REASON.ingestKey);
    for (const key of added) keys.set(key, reason);
    if (added.length > 0) this.#shared.own = new KnownValues(keys);
  }

  /** JSON text is read by structure and stays valid. Text with nothing to mask comes back as it is. */
  text(text: string): string {
    return this.#read(text, 0, "")?.text ?? text;
  }

  /** The same for an error's or a log's text, where a secret can stand without its name. */
  errorText(text: string): string {
    return this.#readError(text, 0, "")?.text ?? text;
  }

  /** Never edits `value`, and gives it back if nothing changed. Paths read like `resources.db.hosts[0]`. */
  json<Value extends Json>(value: Value, onMask?: OnMask): Value {
    const tree = treeOfValue(value);
    const walk = new StructureWalk(this.#shared.policy, this.#read, tree);
    for (const { path, reason } of walk.changes) onMask?.(path[0] === "." ? path.slice(1) : path, reason);
    return valueOfTree(tree) as Value;
  }

  /** The values under secret keys, and the credentials found in text. */
  secretsIn(value: Json): string[] {
    return [...new Set(new StructureWalk(this.#shared.policy, this.#read, treeOfValue(value)).secrets)];
  }

  /**
   * A masker that also masks these values wherever they occur. One that is short, common or a part of `names` is masked
   * only in error text, as a word of its own.
   */
  knowing(values: Iterable<string>, names = ""): Masker {
    const [strong, weak] = knownValuesOf(values, names);
    if (strong.length + weak.length === 0) return this;
    const masker = new Masker({}, this.#shared);
    masker.#known = [...this.#known, ...strong];
    masker.#weak = [...this.#weak, ...weak];
    masker.#cleared = this.#cleared;
    return masker;
  }

  /** The same for the length of one run, whose texts are each met several times. The rules test each once. */
  remembering(): Masker {
    const masker = new Masker({}, this.#shared);
    [masker.#known, masker.#weak, masker.#cleared] = [this.#known, this.#weak, new Map()];
    return masker;
  }

  /** A quick test, false only when `json({ [name]: value })` would change nothing. */
  suspects(name: string, value: unknown): boolean {
    const about = this.#mayKnow(name) ? SUSPECT : this.#aboutName(name);
    const { kind } = about;
    if (kind !== "plain") return kind === "suspect" || typeof value !== "string" || this.#isMaskedError(value);
    if (Array.isArray(value) && value.every((item) => typeof item === "string")) {
      const command = `\0${value.join("\0")}`;
      return this.#mayKnow(command) || this.#shared.policy.suspects(command);
    }
    if (typeof value !== "string") return typeof value === "object" && value !== null;
    if (value === about.cleared) return this.#mayKnow(value);
    const clearedBy = this.#cleared?.get(value);
    if (clearedBy === this) return false;
    if (this.#mayKnow(value) || (!clearedBy && this.#byRules(value, 0))) return true;
    if (value.length < NAME_CHARS) about.cleared = value;
    this.#cleared?.set(value, this);
    return false;
  }

  #aboutName(name: string): Name {
    const { policy, names } = this.#shared;
    const known = names.get(name);
    if (known) return known;
    if (policy.testFor(name) || this.#byRules(name, 0)) return SUSPECT;
    const about: Name = { kind: namesErrorText(name) ? "error text" : "plain" };
    if (names.size >= CACHE_ENTRIES) names.clear();
    if (name.length < NAME_CHARS) names.set(name, about);
    return about;
  }

  readonly #read: ReadText = (text, depth, name) => {
    if (namesErrorText(name)) return this.#readError(text, depth, name);
    if (this.#mayKnow(text)) return this.#mask(text, depth, name, [this.ownSecrets, ...this.#known]);
    const masked = this.#byRules(text, depth);
    // A map of asset names is harmless only under its own name, which the cache does not know.
    return masked && rules().keyedByNames.test(wordsOf(name)) ? this.#mask(text, depth, name, []) : masked;
  };

  /** All that is inside error text is error text, too. */
  readonly #readError: ReadText = (text, depth, name) => {
    const label = namesErrorText(name) ? "" : name;
    const known = this.#mayKnow(text, true) ? [this.ownSecrets, ...this.#known, ...this.#weak] : [];
    if (known.length > 0 || label) return this.#mask(text, depth, label, known, true);
    const { errorCache } = this.#shared;
    let masked = errorCache.get(text);
    if (masked === undefined) {
      masked = this.#mask(text, depth, "", [], true) ?? false;
      errorCache.set(text, masked);
    }
    return masked || undefined;
  };

  /** For text that holds no known value. */
  #byRules(text: string, depth: number): Masked | undefined {
    const { cache } = this.#shared;
    const isShort = text.length < WORTH_CACHING_CHARS;
    if (isShort && !this.#rulesSuspect(text)) return undefined;
    let masked = cache.get(text);
    if (masked === undefined) {
      masked = ((isShort || this.#rulesSuspect(text)) && this.#mask(text, depth, "", [])) || false;
      cache.set(text, masked);
    }
    return masked || undefined;
  }

  #rulesSuspect(text: string): boolean {
    return this.#shared.policy.suspects(text) || someErrorTextIn(text, this.#isMaskedError);
  }

  readonly #isMaskedError = (text: string): boolean => this.#readError(text, 0, "") !== undefined;

  #mayKnow(text: string, inError = false): boolean {
    for (const known of this.#known) if (known.mayBeIn(text)) return true;
    for (const weak of this.#weak) if ((inError || mayBeJson(text)) && weak.mayBeIn(text)) return true;
    return this.#shared.own.mayBeIn(text);
  }

  #mask(text: string, depth: number, name: string, known: KnownValues[], inError = false): Masked | undefined {
    const { policy } = this.#shared;
    const tree = treeOfText(text);
    if (!tree) return maskPlain(text, policy, known, inError ? { name } : undefined);
    const { changes, secrets } = new StructureWalk(policy, inError ? this.#readError : this.#read, tree, depth, name);
    return changes.length === 0 ? undefined : { text: textOfTree(tree, text), changes, secrets };
  }
}

function newCache(): Shared["cache"] {
  return new LRUCache({ max: CACHE_ENTRIES, maxSize: CACHE_CHARS, sizeCalculation: (_, text) => text.length + 1 });
}
