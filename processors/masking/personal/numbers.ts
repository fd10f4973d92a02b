import { MASK } from "../../../src/masking/masker.js";
import { isCard, isIban, isIdentityCard, isLuhn, isPossiblePhone, isTaxId } from "./libraries.js";

const compact = (text: string): string => text.replace(/[^A-Z\d]/g, "");
const isPhone = (text: string): boolean =>
  !/^[^.]*\.\d{1,2}$|^\+\d+\.\d{1,6}$/.test(text) &&
  isPossiblePhone(`+${compact(text.replace(/^%2B|^00|\(0\)|x\d+/g, ""))}`);

/** Each kind's shape, and the check that it must pass. A bare run of digits could be any id, unless it is a card's. */
const KINDS: [shape: RegExp, check?: (text: string) => boolean][] = [
  // Phones: international, North American, British, French and Brazilian
  [/(?:\+|%2B|00(?=[1-9]\d{0,2} ))[1-9](?:[ .-]?\(\d{1,4}\)|[ .-]?\d){7,16}(?:x\d{1,5})?/, isPhone],
  [
    /(?:(?:00)?1[ .-])?(?:\([2-9]\d\d\) ?\d{3}[ .-]?|[2-9]\d\d-\d{3}-|[2-9]\d\d\.\d{3}\.|[2-9]\d\d [2-9]\d\d )\d{4}(?:x\d{1,5})?/,
  ],
  [/0[1-37]\d{3} \d{3} ?\d{3}|0[12]\d{1,2} \d{3,4} \d{4}|0[1-9](?:[ .]\d\d){4}|\([1-9]\d\) ?9?\d{4}-\d{4}/],
  [/[2-6]\d{13,15}|[2-6]\d{3}(?:[ -]\d{4}){3}(?:[ -]\d{3})?|3\d{3}[ -]\d{6}[ -]\d{4,5}/, (text) => isCard(text)],
  [/[A-Z]{2}\d\d(?:[A-Z\d]{11,30}|(?: [A-Z\d]{4}){2,7}(?: [A-Z\d]{1,3})?)/, (text) => isIban(text)],
  // National ids: US, UK, Brazil, Canada, Spain, Italy, India, China, Sweden, Finland, France, Switzerland, Mexico
  [/(?!000)\d{3}(?:-(?!00)\d\d-| (?!00)\d\d )\d{4}/],
  [/[A-Z]{2}(?:\d{6}|(?: \d\d){3} )[A-D]/],
  [/\d{3}\.\d{3}\.\d{3}-\d\d/],
  [/\d{3}-\d{3}-\d{3}/, (text) => isLuhn(text)],
  [/(?:\d{8}|[XYZ]-?\d{7})-?[A-Z]/, (text) => isIdentityCard(compact(text), "ES")],
  [/[A-Z]{6}\d\d[A-EHLMPRST]\d\d[A-Z]\d{3}[A-Z]|[A-Z]{3}P[A-Z]\d{4}[A-Z]/],
  [/(?<!\d )[2-9]\d{3} \d{4} \d{4}(?! \d)/, (text) => isIdentityCard(text, "IN")],
  [/[1-8]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dX]/, (text) => isIdentityCard(text, "zh-CN")],
  [/(?:19\d\d|\d\d)[01]\d[0-3]\d-\d{4}/, (text) => isTaxId(text, "sv-SE")],
  [/[0-3]\d[01]\d{3}[A-]\d{3}[\dA-Y]/, (text) => isIdentityCard(text, "FI")],
  [/[12] \d\d [01]\d \d[\dAB] \d{3} \d{3} \d\d|756\.\d{4}\.\d{4}\.\d\d|[A-Z]{4}\d{6}[HM][A-Z]{5}[A-Z\d]\d/],
];

// A part of a longer name, path, version or decimal is none of these. An escaped line end is no letter.
const START = String.raw`(?:(?<![\w+]|\w[.-])|(?<=\\[nrt]|%2[0C]|%3[AD]))`;
const END = String.raw`(?!\w|-\w|\.\d)`;
/** How every kind begins. It is tested first, as that is quicker than looking behind each character. */
const LIKELY = String.raw`(?=[\d+%(A-Z][\dA-Z .()-]{6})`;
const bounded = (shape: string, flags: string): RegExp => new RegExp(`${LIKELY}${START}(?:${shape})${END}`, flags);
const SHAPES = KINDS.map(([shape, check]) => ({ pattern: bounded(shape.source, "g"), check }));

export const NUMBER_HINT = bounded(KINDS.map(([shape]) => shape.source).join("|"), "");

/** One id in ten passes a check digit, so what stands before it decides: a name, a path or a mapped step. */
const NAMES_AN_ID =
  /(?:(?:(?:\b|_)(?:ids?|run|job|task|offset|snapshot|version|bytes|rows|size|order|sku|invoice)|[a-z]Id)\W{1,5}|\w[/[])$/;
const NAMES_A_PERSON = /card|national|tax|phone|ssn|person|contact|iban/i;
const CONTEXT_CHARS = 24;

export function maskNumbers(text: string): string {
  if (!NUMBER_HINT.test(text)) return text;
  return SHAPES.reduce(
    (result, { pattern, check }) =>
      result.replace(pattern, (match, start: number) => {
        const before = result.slice(Math.max(0, start - CONTEXT_CHARS), start);
        if (/^\w+$/.test(match) && NAMES_AN_ID.test(before) && !NAMES_A_PERSON.test(before)) return match;
        const length = check ? validLength(match, check) : match.length;
        return length > 0 ? MASK + match.slice(length) : match;
      }),
    text,
  );
}

/** A number that is written in groups may have run on into the next words. */
function validLength(match: string, check: (text: string) => boolean): number {
  for (let end = match.length; end >= 9; end = match.lastIndexOf(" ", end - 1)) {
    if (check(match.slice(0, end)) && !/^ \d+\.\d\d?$/.test(match.slice(end))) return end;
  }
  return 0;
}
