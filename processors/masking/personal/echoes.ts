import {
  input,
  key,
  keyRecord,
  type MaskEcho,
  namedKey,
  parameters,
  record,
  row,
  unconverted,
  unconvertedList,
  validationInput,
} from "./echoed-values.js";
import { PERSONAL_WORD } from "./fields.js";

/** The rest of the line, or up to `end`. It always matches, so no text is read twice and a cut one is covered. */
const until = (end = /$/): string => `.*?(?=${end.source}|$)`;
/** Up to the quote that the echo began with. */
const QUOTED = String.raw`.*?(?=\k<quote>(?!\w)|$)`;
const nested = (depth: number): string =>
  String.raw`[[({](?:[^[\](){}\n]+${depth > 0 ? `|${nested(depth - 1)}` : ""})*[\])}]?`;
const BRACKETED = nested(4);

/** What stands before an echo, the echo, and what to do with it. */
const ECHOES: [before: RegExp, echo: string, mask: MaskEcho][] = [
  // Rows: Postgres, DuckDB, Arrow, Redshift, ClickHouse, Spark, Snowflake, pandera, Polars and SQLAlchemy
  [/[Ff]ailing row contains (?:\([^()\n]{1,200}\) = )?\(/, String.raw`[^]{0,1000}?(?=\)\.(?:$|\\n|["' ]))|.*`, row],
  [/COPY [\w."]{1,130}, line \d+: "/, until(/"$|"\\n/), row],
  [/Original Line: ?\n?|Expected \d+ columns, got \d+: |JSON data, line \d+: |[Ff]ailure cases: /, until(), row],
  [/raw_(?:line|field_value)["']? ?[:=|] ?(?<quote>["'])/, QUOTED, row],
  [/Cannot parse input: expected '[^\n]{1,4}' before: (?<quote>')|, parsed text: "/, until(/'(?!\w)|"$/), row],
  [/[Mm]alformed (?:CSV record: |records are detected in record parsing: \[)/, until(/\]\.?$/), row],
  [/Row Values: |\b(?:Row|Pandas)(?=\(\w+=)|<Record(?= \w+=)/, `${BRACKETED}|${until(/>/)}`, record],
  [/["'](?:op|input|(?:partial_)?unexpected_list)["']: ?/, BRACKETED, record],
  [/^Series: .{0,200}\n\[\n/, String.raw`(?:\t.*\n?)+`, record],
  [/\[parameters: /, until(/\](?:\\n|\s\(Background)/), parameters],

  // Keys: Postgres, MySQL, SQL Server, DuckDB, Oracle and MongoDB
  [/[Kk]ey \([^=\n]{1,200}\)=\(/, until(/\) (?:already|is |conflicts)|\)\.(?!\w)/), key],
  [/Duplicate entry \\?'/, until(/\\?' for key/), input],
  [/duplicate key value is \(/, until(/\)\.(?!\w)/), key],
  [/(?:[Dd]uplicate|because) key \\?(?<quote>")/, QUOTED, namedKey],
  [/row with column values \(/, until(/\) already/), namedKey],
  [/dup key: |["']keyValue["']: ?/, BRACKETED, keyRecord],

  // Rejected inputs: Pydantic, jsonschema, Postgres, SQL Server, Snowflake and Elasticsearch
  [/input_value=/, until(/, input_type=/), validationInput],
  [/On instance[^\n:]{0,200}:\n/, String.raw`(?: {4}.*\n?)+`, record],
  [
    /(?:^|Error: )(?=[[{'].{0,2000}[\]}'] (?:is not (?:of type|valid under|an? '|one of)|is too (?:long|short)|does not match '))/,
    until(/ (?:is not|is too|does not match) /),
    validationInput,
  ],
  [
    /(?:COPY [\w."]{1,130}, line \d+, column [\w ]{1,64}:|parameter \$\d+ =|query argument \$\d+:) (?<quote>["'])/,
    QUOTED,
    input,
  ],
  [/(?:Truncated value:|field's value:|String(?= '.{0,500}' is too long)) \\?(?<quote>')/, QUOTED, input],

  // Values that would not convert, in the words of most databases and parsers
  [
    /(?:(?:[Cc]ould ?not|[Cc]annot|[Cc]an't|[Uu]nable to|[Ff]ailed to|when) (?:convert|parse|cast)|[Ii]nvalid (?:input|literal|value|date|time|isoformat)|[Ii]ncorrect \w+ value|\b(?:Date|Timestamp)(?= ')|time data|input string|string format|out of range:|[Vv]alue(?= ["'])|adding(?= `))[^"'`\n]{0,50}?(?<!(?:column|field|key|table|type|sheet|file|for):? \\?)(?<quote>["'`])/,
    QUOTED,
    unconverted,
  ],
  [
    /Bad \w+ value: |[Ii]nvalid (?:\w+ value|digit): (?!["'])|Error parsing JSON: |(?:unable to parse|Unknown string format): /,
    until(/;|, at position/),
    unconverted,
  ],
  [/\d values: |duplicate keys: Index/, BRACKETED, unconvertedList],
  [/(?:^|Error: )(?<quote>')(?=[^'\n]{1,200}' (?:should be|is not a valid|does not appear))/, QUOTED, unconverted],
];

const PATTERNS = ECHOES.map(([before, echo, mask]) => ({
  pattern: new RegExp(`(?<before>${before.source})(?<echo>${echo})`, "gm"),
  mask,
}));

const BEFORE = ECHOES.map(([before]) => before.source.replaceAll("?<quote>", ""));
const opensGroup = (source: string): boolean => /^[(^]/.test(source);
/** Two searches are quicker than one: the engine skips ahead only among choices that begin with plain characters. */
export const ECHO_HINTS = [true, false].map(
  (kind) => new RegExp(BEFORE.filter((source) => opensGroup(source) === kind).join("|"), "m"),
);

const CONTEXT_CHARS = 200;

/** Masks the rows, keys and inputs that databases, parsers and validators repeat in their errors. */
export function maskEchoes(text: string): string {
  if (!ECHO_HINTS.some((hint) => hint.test(text))) return text;
  return PATTERNS.reduce((whole, { pattern, mask }) => {
    // Most find nothing, and `matchAll` would first copy each.
    if (whole.search(pattern) < 0) return whole;
    let result = "";
    let copied = 0;
    for (const { index, groups: { before = "", echo = "" } = {} } of whole.matchAll(pattern)) {
      const start = index + before.length;
      result += whole.slice(copied, start) + mask(echo, PERSONAL_WORD.test(lineAround(whole, start)));
      copied = start + echo.length;
    }
    return result + whole.slice(copied);
  }, text);
}

/** An indented line comes with the one above it, where a validator names the field. */
function lineAround(text: string, index: number): string {
  const before = text.slice(Math.max(0, index - CONTEXT_CHARS), index).split(/\n(?! )/);
  return `${before.at(-1)} ${text.slice(index, index + CONTEXT_CHARS).split("\n", 1)[0]}`;
}
