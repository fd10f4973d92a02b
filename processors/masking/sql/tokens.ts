import type { Dialect } from "./dialects.js";

export interface Token {
  /** `quoted` is text or a name, as its place decides. */
  kind: "text" | "quoted" | "number" | "name" | "word" | "symbol";
  start: number;
  end: number;
  /** A word in lower case, or a symbol. Empty for the other kinds. */
  word: string;
  /** For text: what stands between its quotes. */
  body?: [start: number, end: number];
}

const SPACE = /\s+/y;
/** Most tokens are one of these two, which every dialect reads alike. */
const LONE_WORD = /[A-Za-z_]\w*(?=[\s(),.;=]|$)/y;
const PUNCTUATION = /[(),;]|\.(?!\d)/y;
const LINE_COMMENT = /--/y;
const REST_OF_LINE = /[^\r\n]*/y;
const COMMENT_MARK = /\/\*|\*\//g;
const QUOTE = /(n?q|[benrx]|br|rb|u&|_[a-z\d]{1,12})?('''|"""|['"])/iy;
const DOLLARS = /\$(?:[\p{L}_][\p{L}\d_]*)?\$/uy;
/** Markdown puts backticks round a whole statement, and brackets also make lists. */
const BACKTICKS = /(?<!`)`(?!`|(?:select|insert|update|delete|merge|with)\s)[^`\n]{1,256}`/iy;
const BRACKETS = /(?<![\w\])])\[(?!['"\d])(?:[^[\]\n]|\]\]){1,128}\]/y;
const NUMBER = /0x[\da-f]+|(?:\d[\d_]*(?:\.\d*)?|(?<![\w.])\.\d+)(?:e[+-]?\d+)?/iy;
/** Also variables and placeholders, such as `@name`, `$1`, `:1` and `?1`. */
const WORD = /(?:[\p{L}_]|@+|[$?]|(?<!:):(?=\d))[\p{L}\d_$]*/uy;
const SYMBOL = /->>?|#>>?|=>|:=|::|<=>|[<>!=]=|<>|[@&]>|<@|!?~~?\*?|./sy;
const CLOSERS: Record<string, string> = { "[": "]", "(": ")", "{": "}", "<": ">" };

/** All but spaces and comments. Text that is never closed reaches to the end. */
export function tokensOf(sql: string, dialect: Dialect): Token[] {
  const tokens: Token[] = [];
  let start = 0;
  const endOf = (pattern: RegExp): number | undefined => {
    pattern.lastIndex = start;
    return pattern.test(sql) ? pattern.lastIndex : undefined;
  };
  const plain = (kind: Token["kind"], pattern: RegExp): Token | undefined => {
    const end = endOf(pattern);
    if (end === undefined) return undefined;
    return { kind, start, end, word: kind === "word" || kind === "symbol" ? sql.slice(start, end).toLowerCase() : "" };
  };
  while (start < sql.length) {
    start = endOf(SPACE) ?? start;
    const usual = plain("word", LONE_WORD) ?? plain("symbol", PUNCTUATION);
    const skipped = usual
      ? undefined
      : ((endOf(dialect.lineComment ?? LINE_COMMENT) && endOf(REST_OF_LINE)) ?? endOfComment(sql, start, dialect));
    const token = skipped
      ? undefined
      : (usual ??
        quotedAt(sql, start, dialect) ??
        plain("name", BACKTICKS) ??
        (dialect.brackets ? plain("name", BRACKETS) : undefined) ??
        plain("number", NUMBER) ??
        plain("word", WORD) ??
        plain("symbol", SYMBOL));
    if (token) tokens.push(token);
    start = skipped ?? token?.end ?? sql.length;
  }
  return tokens;
}

function endOfComment(sql: string, start: number, { nestedComments }: Dialect): number | undefined {
  // MySQL runs what stands in `/*! … */`.
  if (!sql.startsWith("/*", start) || sql[start + 2] === "!") return undefined;
  let depth = 1;
  COMMENT_MARK.lastIndex = start + 2;
  for (let mark = COMMENT_MARK.exec(sql); mark; mark = COMMENT_MARK.exec(sql)) {
    if (mark[0] === "*/") depth--;
    else if (nestedComments) depth++;
    else COMMENT_MARK.lastIndex--;
    if (depth === 0) return COMMENT_MARK.lastIndex;
  }
  return sql.length;
}

function quotedAt(sql: string, start: number, dialect: Dialect): Token | undefined {
  const until = (closer: string, from: number, found = sql.indexOf(closer, from)): Token => {
    const [last, end] = found < 0 ? [sql.length, sql.length] : [found, found + closer.length];
    return { kind: "text", start, end, word: "", body: [from, last] };
  };
  DOLLARS.lastIndex = QUOTE.lastIndex = start;
  const [tag] = (dialect.dollars && DOLLARS.exec(sql)) || [];
  if (tag) return until(tag, start + tag.length);

  const [, letters = "", quotes] = QUOTE.exec(sql) ?? [];
  if (!quotes) return undefined;
  const prefix = letters.toLowerCase();
  const quote = dialect.tripleQuotes ? quotes : quotes.charAt(0);
  const from = start + prefix.length + quote.length;
  if (prefix.endsWith("q")) {
    const opener = sql.charAt(from);
    return dialect.chosenQuotes ? until((CLOSERS[opener] ?? opener) + quote, from + 1) : undefined;
  }
  const escapes = prefix === "e" || (dialect.backslash && !(dialect.raw && prefix === "r"));
  const text = until(quote, from, indexOfCloser(sql, from, quote, escapes));
  if (quote !== '"' || dialect.doubleQuotes === "text") return text;
  return { ...text, kind: dialect.doubleQuotes ? "quoted" : "name" };
}

function indexOfCloser(sql: string, from: number, quote: string, escapes = false): number {
  for (let index = from; index < sql.length; index++) {
    if (escapes && sql[index] === "\\") index++;
    else if (!sql.startsWith(quote, index)) continue;
    else if (quote.length === 1 && sql[index + 1] === quote) index++;
    else return index;
  }
  return -1;
}
