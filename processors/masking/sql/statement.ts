import { type Dialect, dialectsOf } from "./dialects.js";
import { type Token, tokensOf } from "./tokens.js";
import { valuesAmong } from "./values.js";

export interface Reading {
  /** A `db.system.name`, or empty. */
  system: string;
  /** Every literal goes, and not only those that are data. */
  all: boolean;
  /** The text starts somewhere in a statement, perhaps between two quotes. */
  isFragment?: boolean;
}

type Range = { start: number; end: number };

/** Taking text out can change which readings of the rest make sense. */
const MAX_PASSES = 4;
/** Of statements in the text of statements. */
const MAX_DEPTH = 2;
const HOLDS_LITERAL = /['"\d$]/;
/** In a whole statement, a number is data only where something is written. */
const MAY_HOLD_DATA = /['"]|\$(?!\d)|(?:values|set|insert|update|upsert|merge|replace)\b/i;
const STATEMENT = /^\s*(?:select|insert|update|delete|merge|with|begin|declare)\s/i;
/** The words that people write without a space before or after a quote. Any other shows that a quote was misread. */
const MAY_TOUCH =
  /^(?:and|or|as|in|like|from|where|when|then|else|end|select|order|group|limit|union|date|timestamp|interval|escape)$/;

/** A first look, false only for a statement that `withoutValues` leaves as it is. */
export function mayHoldValues(sql: string, { all, isFragment }: Reading): boolean {
  return all || isFragment || MAY_HOLD_DATA.test(sql);
}

/** The statement with `?` for its values. */
export function withoutValues(sql: string, reading: Reading): string {
  if (!mayHoldValues(sql, reading)) return sql;
  let text = sql;
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const ranges = HOLDS_LITERAL.test(text) ? rangesIn(text, reading) : [];
    if (ranges.length === 0) return text;
    text = replaced(text, ranges);
  }
  return "?";
}

/** What any sound reading takes for a value. If none is sound, all count, and each gives up the text from its fault on. */
function rangesIn(sql: string, reading: Reading): Range[] {
  const results = dialectsOf(reading.system, sql).flatMap((dialect) => {
    const outside = read(sql, dialect, reading);
    if (!reading.isFragment || !sql.includes("'")) return outside;
    const inside = read(`'${sql}`, dialect, reading);
    const ranges = inside.ranges.map(({ start, end }) => ({ start: Math.max(0, start - 1), end: end - 1 }));
    return [outside, { ranges, isSound: inside.isSound && (inside.isClosed || !outside.isClosed || isCut(sql)) }];
  });
  const sound = results.filter(({ isSound }) => isSound);
  return (sound.length > 0 ? sound : results).flatMap(({ ranges }) => ranges);
}

function isCut(sql: string): boolean {
  return sql.endsWith("...");
}

function read(sql: string, dialect: Dialect, reading: Reading, depth = 0) {
  const tokens = tokensOf(sql, dialect);
  const values = new Set(valuesAmong(tokens, sql, reading.isFragment ?? false));
  const literals = tokens.filter(({ kind }) => kind === "text" || kind === "quoted" || kind === "number");
  const ranges = literals.flatMap((token): Range | Range[] => {
    if (values.has(token) || (reading.all && token.kind !== "quoted")) return token;
    // As in DO and EXECUTE IMMEDIATE. Between dollars nothing is escaped, so there the values alone can go.
    const body = token.kind === "text" && token.body ? sql.slice(...token.body) : "";
    if (!STATEMENT.test(body)) return [];
    if (depth === MAX_DEPTH) return token;
    const offset = sql[token.start] === "$" ? token.body?.[0] : undefined;
    const unquoted = offset ? body : body.replace(/['\\]'/g, "'");
    const inner = read(unquoted, dialect, { ...reading, isFragment: false }, depth + 1).ranges;
    if (offset) return inner.map(({ start, end }) => ({ start: start + offset, end: end + offset }));
    return inner.length > 0 ? token : [];
  });
  const fault = faultAmong(tokens);
  if (fault !== undefined) ranges.push({ start: fault, end: sql.length });
  return { ranges, isSound: fault === undefined, isClosed: tokens.at(-1)?.body?.[1] !== sql.length };
}

/** Where the quotes stop pairing up, as in `'O'Brien'`. From there on, what looks like SQL may be a value. */
function faultAmong(tokens: readonly Token[]): number | undefined {
  const isBare = (token?: Token) => token?.kind === "number" || (token?.kind === "word" && !MAY_TOUCH.test(token.word));
  let previous: Token | undefined;
  for (let index = 0; index < tokens.length; index++) {
    const token = tokens[index];
    if (token?.kind !== "text" && token?.kind !== "quoted") continue;
    const [before, after] = [tokens[index - 1], tokens[index + 1]];
    if (before?.end === token.start && isBare(before)) return (previous ?? token).start;
    if (after?.start === token.end && isBare(after)) return token.start;
    if (token.kind === "text") previous = token;
  }
  return undefined;
}

function replaced(sql: string, ranges: Range[]): string {
  let [result, copied] = ["", 0];
  for (const { start, end } of ranges.sort((a, b) => a.start - b.start)) {
    if (start >= copied) result += `${sql.slice(copied, start)}?`;
    copied = Math.max(copied, end);
  }
  return result + sql.slice(copied);
}
