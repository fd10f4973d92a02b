import { type Reading, withoutValues } from "./statement.js";

/** A statement may hold `]` at the end of a line, so the lines that SQLAlchemy writes after it are looked for first. */
const SQLALCHEMY = String.raw`(?:(?:(?!\[SQL: )[^])*?(?=\](?:\r?\n|\\n)(?:\[(?:SQL )?parameters|\(Background))|[^]*?(?=\]\r?\n|\]?$))`;
const STATEMENT = new RegExp(String.raw`(?<=\[SQL: )${SQLALCHEMY}`, "g");
const PARAMETERS = /(?<=\[parameters: ).*?(?=\]\r?\n|\]?$)/gs;
/** Postgres and DuckDB show a part of one line, and point into it on the next. */
const LINE = /\b(LINE (\d+): )(.*)(?:(\r?\n)( *)(\^+)$)?/gm;
/** MySQL shows 80 characters from the fault on, and Postgres the token there. */
const NEAR = /(?<=near \\?')[\s\S]{0,400}?(?=\\?' at line \d)|(?<=to use near \\?').*|(?<=at or near ")'.*?(?="?$)/gm;
/** Each of the four above needs one of these, which are found far sooner than a look behind every character. */
const ANNOUNCED = /\[SQL: |\[parameters: |LINE \d|near /;

const NAME = String.raw`[\w.$"\x60[\]\\-]{1,200}`;
const CONDITION = String.raw`\bwhere\s{1,40}[\w."\x60()]{1,100}\s{0,9}(?:[=<>]|!=|(?:not )?(?:i?like|in|is|between)\b)`;
const START = [
  String.raw`(?:insert|replace)\s(?:\w{1,9}\s){0,2}into\s+${NAME}\s*(?:\(|values|select|set)`,
  String.raw`update\s+${NAME}\s+(?:\w{1,30}\s+){0,2}set\s+${NAME}\s*=`,
  String.raw`merge\s+into\s+${NAME}\s+(?:\w{1,30}\s+){0,2}using\b`,
  String.raw`(?:select|delete)\s(?=[\s\S]{0,600}?${CONDITION})`,
].join("|");
const VERB = /(?:insert|replace|update|merge|select|delete)\s/i;
const GOES_ON = String.raw`\r?\n(?![ \t]*(?:File "|at |\^))(?=[ \t(),']|(?:values|select|from|where|set|and|or|on|join|left|inner|when|using)\b)`;
/** A traceback's frame, whose lines are source code, and SQLAlchemy's statement, whose end is known. */
const PASSED_OVER = String.raw`File "[^"\n]*", line \d.*(?:\n {4}.*)*|\[SQL: ${SQLALCHEMY}`;
/** A statement that nothing announces, and the quote before it. */
const BARE = new RegExp(String.raw`${PASSED_OVER}|(["'\x60]?)\b(?=${START})(.*(?:${GOES_ON}.*)*)`, "gi");

/** An error's or a log's text, with `?` for the values of the statements that it quotes. */
export function withoutQuotedValues(text: string, reading: Reading): string {
  return ANNOUNCED.test(text) ? withoutAnnouncedValues(text, reading) : text;
}

export function withoutAnnouncedValues(text: string, reading: Reading): string {
  const whole = (sql: string) => withoutValues(sql, reading);
  return (reading.all ? text.replace(PARAMETERS, whole) : text)
    .replace(STATEMENT, whole)
    .replace(NEAR, (sql) => withoutValues(sql, { ...reading, system: reading.system || "mysql", isFragment: true }))
    .replace(LINE, (match, label: string, number: string, sql: string, newline?: string, indent = "", carets = "") => {
      const line = { ...reading, isFragment: number !== "1" || sql.startsWith("...") };
      const result = withoutValues(sql, line);
      if (result === sql) return match;
      if (!newline) return label + result;
      const before = sql.slice(0, Math.max(0, indent.length - label.length));
      const moved = before.length - withoutValues(before, line).length;
      return `${label}${result}${newline}${indent.slice(moved)}${carets.slice(0, result.length)}`;
    });
}

/** The same for statements that stand in the text unannounced, as in a line that logs one. */
export function withoutBareValues(text: string, reading: Reading): string {
  if (!VERB.test(text)) return text;
  return text.replace(BARE, (match, quote: string, rest?: string) => {
    if (rest === undefined) return match;
    const closer = quote ? Math.max(rest.lastIndexOf(`${quote}: `), 0) || rest.lastIndexOf(quote) : -1;
    // With an odd number of quotes before it, that quote closes a value, and the text was cut.
    const isClosed = closer > 0 && (quote !== "'" || rest.slice(0, closer).split("'").length % 2 === 1);
    const end = isClosed ? closer : rest.length;
    return quote + withoutValues(rest.slice(0, end), reading) + rest.slice(end);
  });
}
