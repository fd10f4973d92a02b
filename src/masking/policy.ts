import { LRUCache } from "lru-cache";
import type { Hit } from "./hit.js";
import { rules } from "./rules.js";
import { Triggers } from "./triggers.js";

export interface MaskingOptions {
  /** More names whose values are secret. `pin` also covers `card_pin`, `cardPin` and `card.PIN`. */
  keys?: readonly string[];
  /** More shapes of secret. The first group is masked, or the whole match if there is none. */
  patterns?: readonly (RegExp | string)[];
  /** Secrets to mask wherever they occur. */
  values?: readonly string[];
  /** Names that do not make a value secret, matched as `keys` are. Credentials inside the value are still masked. */
  exemptKeys?: readonly string[];
  /** Values that are never secret. */
  exemptValues?: readonly string[];
}

/** Tells whether a value under some name is secret. What it matches, such as `Bearer `, stays. */
export type ValueTest = RegExp;

export const ANY_VALUE: ValueTest = /^/;
const NAME_TAIL_CHARS = 120;
const PLACEHOLDER_CHARS = 400;

const wordsByName = new LRUCache<string, string>({ max: 4096, memoMethod: splitWords });

/** `clientSecret`, `Client-Secret` and `CLIENT_SECRET` all give `client_secret`. */
export function wordsOf(name: string): string {
  const tail = name.slice(-NAME_TAIL_CHARS);
  return wordsByName.get(tail) ?? wordsByName.memo(tail);
}

function splitWords(name: string): string {
  // A mask counts as a word, or masking the end of a name could turn it into a secret's.
  return name
    .replaceAll("***", "x")
    .replace(/([a-z0-9])(?=[A-Z])|([A-Z])(?=[A-Z][a-z]{2})/g, "$1$2_")
    .replace(/[^A-Za-z0-9\u0080-\uffff]+/g, "_")
    .replace(/^_|_$/g, "")
    .toLowerCase();
}

/** The rules and a user's options together: which names and values are secret. */
export class Policy {
  readonly patterns: RegExp[];
  readonly triggers: Triggers;
  /** A text that holds a credential is searched again once its secrets are known, and once masked it often repeats. */
  readonly searched = new LRUCache<string, { inError: boolean; hits: readonly Hit[] }>({
    max: 512,
    maxSize: 1_000_000,
    sizeCalculation: (_, text) => text.length + 1,
  });
  readonly #nameWords: string[];
  readonly #keys: string[];
  readonly #exemptKeys: string[];
  readonly #exemptValues: Set<string>;
  readonly #tests = new LRUCache<string, ValueTest | false>({ max: 4096 });

  constructor({ keys = [], patterns = [], exemptKeys = [], exemptValues = [] }: MaskingOptions) {
    this.#keys = keys.map((key) => `_${wordsOf(key)}`);
    this.#exemptKeys = exemptKeys.map((key) => `_${wordsOf(key)}`);
    this.#exemptValues = new Set(exemptValues);
    this.patterns = patterns
      .map((pattern) => new RegExp(pattern))
      .map(({ source, flags }) => new RegExp(source, `${flags.replace(/[dgy]/g, "")}dg`));
    const ownWords = this.#keys.map((key) => key.slice(key.lastIndexOf("_") + 1));
    this.#nameWords = [...rules().nameWords, ...rules().wordsInAnyName, ...ownWords];
    this.triggers = new Triggers(ownWords, (name, value) => {
      const test = this.testFor(name);
      return test !== undefined && (value === undefined || this.secretStart(value, test) >= 0);
    });
  }

  /** False only for text, JSON or not, that no rule can change. */
  suspects(text: string): boolean {
    return this.patterns.length > 0 || this.triggers.find(text) !== undefined;
  }

  /** The test for values under this name, if the name is a secret's. */
  testFor(name: string): ValueTest | undefined {
    const tail = name.slice(-NAME_TAIL_CHARS);
    let test = this.#tests.get(tail);
    if (test === undefined) {
      const lowered = tail.toLowerCase();
      test = (this.#nameWords.some((word) => lowered.includes(word)) && this.#classify(wordsOf(tail))) || false;
      this.#tests.set(tail, test);
    }
    return test || undefined;
  }

  /** Where the secret starts in a value, or -1 if the value is a placeholder or fails the test. */
  secretStart(value: string, test: ValueTest = ANY_VALUE): number {
    const start = test.exec(value)?.[0].length;
    return start === undefined || this.#isHarmless(value) || this.#isHarmless(value.slice(start)) ? -1 : start;
  }

  exempts(value: string): boolean {
    return this.#exemptValues.has(value);
  }

  #isHarmless(value: string): boolean {
    if (this.exempts(value)) return true;
    return value.length <= PLACEHOLDER_CHARS && (rules().placeholder.test(value) || rules().keyword.test(value));
  }

  #classify(words: string): ValueTest | undefined {
    const ends = (key: string): boolean => `_${words}`.endsWith(key);
    if (this.#exemptKeys.some(ends)) return undefined;
    if (this.#keys.some(ends)) return ANY_VALUE;
    return rules().kinds.find(({ match }) => match.test(words))?.value;
  }
}
