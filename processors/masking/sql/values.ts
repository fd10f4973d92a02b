import type { Token } from "./tokens.js";

/**
 * What literals mean at some point of a statement. In `values` all are data. In a `query`, compared text is. The same
 * holds for `options`, but that `=` compares nothing there. `constants` is the select list of a statement that writes,
 * and `unknown` the start of a fragment, which may be a part of a row.
 */
type Clause = "values" | "query" | "options" | "constants" | "unknown";

/** The statement, or a pair of brackets in it. */
interface Group {
  clause: Clause;
  /** The word before the bracket. */
  opener: string;
  /** Its literals stand for the group in the expression around it, as in a list or a cast. */
  passes: boolean;
  hasSelect: boolean;
  /** Its clause is the rows of a VALUES, which end where no comma follows one. */
  listsRows: boolean;
  /** The clause that each open CASE gives its results to. */
  cases: Clause[];
  /** Where the current expression's literals start among the undecided ones, and what it has shown so far. */
  first: number;
  compares: boolean;
  awaitsAnd: boolean;
}

const words = (list: string) => new Set(list.split(" "));
const COMPARES = words(
  "= == <> != < > <= >= <=> ~ ~* !~ !~* ~~ ~~* !~~ !~~* @> <@ like ilike rlike regexp glob similar match in between is",
);
const STARTS_QUERY = words("where prewhere on having qualify returning check order group limit union");
const ENDS_EXPRESSION = words(", and or as then else end");
const HAS_OPTIONS = words("create alter copy set attach pragma export unload load put get exec execute call backup");
const PASSES = words(
  "in any all some array row not and or where on when then else select like ilike between having as against " +
    "cast try_cast safe_cast convert lower upper trim ltrim rtrim unaccent concat coalesce ifnull nullif nvl unnest md5 sha256",
);
const TYPE = /^(?:n?(?:var)?(?:char|binary)2?|varying|decimal|numeric|number|datetime2)$/;
/** What follows is a field's name or a manner, wherever it stands. */
const BEFORE_SYNTAX = words("-> ->> #> #>> zone escape collate");
const BEFORE_TIME = words("date time timestamp timestamptz datetime interval");
/** What may stand between a comparison and its text. */
const JOINS = words("when and || + to from binary");
const WRITES = words("insert update upsert merge");
const ARITHMETIC = words("* / %");
const TIME = String.raw`\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?))?`;
const DAY = String.raw`[12]\d{3}[-/][01]?\d(?:[-/][0-3]?\d)?|(?:19|20)\d\d[01]\d[0-3]\d`;
/** A date that masking has replaced stays too, or a second pass would change it. */
const DATE = new RegExp(String.raw`^(?:(?:${DAY})(?:[T -]${TIME})?|${TIME}|\*{3})$`);
const PATH = /^(?:[a-z\d]+:\/)?\//;

/** The literals that are data: those that a statement writes, and text that it compares. */
export function valuesAmong(tokens: readonly Token[], sql: string, isFragment: boolean): Token[] {
  const wordAt = (index: number): string => (index < 0 ? "" : (tokens[index]?.word ?? ""));
  const bodyOf = ({ body }: Token): string => (body ? sql.slice(...body) : "");
  const writesAt = (index: number): boolean =>
    (WRITES.has(wordAt(index)) && !/^(?:for|on)$/.test(wordAt(index - 1))) ||
    (wordAt(index) === "replace" && wordAt(index + 1) === "into");
  // Known beforehand, since the rows may come first, in a WITH.
  const writes = tokens.some((_, index) => writesAt(index));

  const values: Token[] = [];
  const undecided: { token: Token; isDate: boolean }[] = [];
  const outer: Group[] = [];
  const open = (clause: Clause, opener = "", passes = false): Group => ({
    clause,
    opener,
    passes,
    hasSelect: false,
    listsRows: false,
    cases: [],
    first: undecided.length,
    compares: false,
    awaitsAnd: false,
  });
  let group = open(isFragment ? "unknown" : "query");
  let assigns = isFragment;

  function endExpression(next = group.clause): void {
    const { compares, clause, passes, first } = group;
    if (compares || clause === "constants" || !passes) {
      for (const { token, isDate } of undecided.splice(first)) {
        if (compares ? token.kind !== "number" && !isDate : clause === "constants") values.push(token);
      }
    }
    group.clause = next;
    group.first = undecided.length;
    group.compares = group.awaitsAnd = false;
  }

  function readLiteral(token: Token, index: number): void {
    const [before, after, { clause, opener }] = [wordAt(index - 1), wordAt(index + 1), group];
    if (BEFORE_SYNTAX.has(before) && !(before === "zone" && clause === "values")) return;
    if (token.kind === "quoted" && !isText(index)) return;
    const isFactor = token.kind === "number" && (ARITHMETIC.has(before) || ARITHMETIC.has(after));
    if (clause === "values") values.push(token);
    else if (isFactor) return;
    else if (clause !== "unknown")
      undecided.push({ token, isDate: BEFORE_TIME.has(before) || DATE.test(bodyOf(token)) });
    else if (PASSES.has(opener) || !/^\w/.test(opener) || !PATH.test(bodyOf(token))) values.push(token);
  }

  /** Double quotes make a name, unless they stand where a value would. */
  function isText(index: number): boolean {
    const [before, after] = [wordAt(index - 1), wordAt(index + 1)];
    if (before === "." || before === "as" || after === "." || after === "(") return false;
    if (!COMPARES.has(after)) {
      const isListed = group.passes && outer.at(-1)?.compares === true;
      return group.clause === "values" || isListed || COMPARES.has(before) || (group.compares && JOINS.has(before));
    }
    const other = tokens[index + 2];
    const isColumn = other?.kind === "word" && /^(?!true$|false$|null$)\p{L}/u.test(other.word);
    return after === "=" && isColumn && group.clause === "query" && !/^[.(]$/.test(wordAt(index + 3));
  }

  function openGroup(index: number): void {
    const opener = wordAt(index - 1);
    const previous = tokens[index - 1];
    const isCall = previous !== undefined && (previous.kind !== "symbol" || opener === "]");
    let { clause } = group;
    if (TYPE.test(opener) || clause === "constants") clause = "query";
    if (opener === "unnest" && writes && !group.compares) clause = "values";
    outer.push(group);
    group = open(clause, opener, !isCall || PASSES.has(opener));
  }

  function closeGroup(): void {
    endExpression();
    group = outer.pop() ?? open(isFragment ? "unknown" : "query");
  }

  /** The clause that starts at this word, if one does. */
  function clauseAt(index: number): Clause | undefined {
    const [before, word, after] = [wordAt(index - 1), wordAt(index), wordAt(index + 1)];
    // Not every database reserves every keyword, and none stands before `=`.
    if (after === "=") return undefined;
    if (word === "select") return writes && group.opener !== "exists" ? "constants" : "query";
    if (word === "values" && before !== "for" && after !== "less") return "values";
    if (word === "value" && writes && after === "(") return "values";
    if (word === "update" && (before === "key" || wordAt(index + 2) === "=")) return "values";
    if (word === "set" && before !== "character" && (assigns || /^@(?!@)|^variable$/.test(after))) return "values";
    if (HAS_OPTIONS.has(word) && (before === ";" || (index === 0 && !isFragment))) return "options";
    // A row holds no clause but in a subquery: `trim(' ' FROM 'text')`.
    if (group.clause === "values" && (group.cases.length > 0 || (outer.length > 0 && !group.hasSelect))) return;
    if (STARTS_QUERY.has(word) || (group.clause === "unknown" && /^(?:and|or)$/.test(word))) return "query";
    if (word === "join" || (word === "from" && before !== "distinct" && (group.hasSelect || outer.length === 0)))
      return "options";
    return undefined;
  }

  function readWord(word: string, index: number): void {
    const isWrite = writes && writesAt(index);
    assigns ||= isWrite;
    // A statement in brackets, as in a WITH, has clauses of its own.
    group.hasSelect ||= word === "select" || isWrite;
    const clause = clauseAt(index);
    if (clause) {
      // In an assignment, MySQL's `VALUES(column)` is a function.
      const listsRows = word === "values" && group.clause !== "values";
      endExpression(clause);
      group.listsRows = listsRows;
    } else if (group.listsRows && wordAt(index - 1) === ")" && word !== ",") {
      endExpression("query");
      group.listsRows = false;
    } else if (word === "case") group.cases.push(group.clause);
    else if (word === "when") {
      endExpression(group.clause === "unknown" && group.cases.length === 0 ? "unknown" : "query");
      group.compares = true;
    } else if (word === "then" || word === "else") endExpression(group.cases.at(-1));
    else if (word === "end") endExpression(group.cases.pop());
    else if (word === "and" && group.awaitsAnd) group.awaitsAnd = false;
    else if (ENDS_EXPRESSION.has(word)) endExpression();
    else if (COMPARES.has(word) && !(word === "=" && group.clause === "options")) {
      if (group.clause === "unknown" && word !== "=") group.clause = "query";
      group.compares = true;
      group.awaitsAnd ||= word === "between";
    }
  }

  function endStatement(): void {
    while (outer.length > 0) closeGroup();
    closeGroup();
    [group.clause, assigns] = ["query", false];
  }

  tokens.forEach((token, index) => {
    const { kind, word } = token;
    if (kind === "text" || kind === "quoted" || kind === "number") readLiteral(token, index);
    else if (word === "(" || word === "[" || word === "{") openGroup(index);
    else if (word === ")" || word === "]" || word === "}") closeGroup();
    else if (word === ";") endStatement();
    else if (wordAt(index - 1) !== ".") readWord(word, index);
  });
  endStatement();
  return values;
}
