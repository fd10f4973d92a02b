import { BasicTracerProvider } from "@opentelemetry/sdk-trace-base";
import fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { MaskingProcessor } from "../../processors/masking/masking-processor.js";
import { stringifyJson } from "../../src/platform/json.js";
import { copySpan } from "../../src/spans/span.js";
import { CORPUS } from "../support/masking-cases.js";
import { sent } from "../support/runs.js";

const blank = new BasicTracerProvider().getTracer("test").startSpan("work");
blank.end();
const usual = new MaskingProcessor();
const cleaned = (attributes, by = usual) => by.process(copySpan(blank, { attributes })).attributes;
const statement = (text, system, by) =>
  cleaned({ "db.query.text": text, ...(system && { "db.system.name": system }) }, by)["db.query.text"];
const error = (text) => cleaned({ "exception.message": text })["exception.message"];

/** One case a line. What stands in «» becomes `?`, and all else stays. */
const cases = ({ raw }) =>
  raw[0]
    .trim()
    .split("\n")
    .map((line) => line.trim().replaceAll("⏎", "\n").replaceAll("´", "`"))
    .map((marked) => [marked.replace(/[«»]/g, ""), marked.replace(/«.*?»/gs, "?")]);

describe("a statement", () => {
  it.each(cases`
    insert into patients values («7», «'Jane Roe'», «'HIV positive'»), (-«1.5e3», NULL, upper(«'x'»))
    INSERT INTO t (a, b) VALUES ($1, :2, %(b)s, ?, DATE «'1985-05-19'», CAST(«'1'» AS DECIMAL(10, 2)), «'a'»::varchar(9))
    INSERT INTO t VALUES (trim(both «' '» from «'Jane'»), ARRAY[«1», «2»], {«'a'»: «'b'»}) RETURNING id + 1
    INSERT INTO t VALUES («1») ON CONFLICT ("id") DO UPDATE SET "a" = «'x'», b = excluded."b" WHERE t.n < 5
    INSERT INTO t VALUE («1») ON DUPLICATE KEY UPDATE a = «2», b = VALUES(b) + «1», c = «3»
    INSERT INTO t SET a = «2», b = «"Jane"»
    INSERT INTO t SELECT «7», «'Jane'» AS name, CAST(«'1985-05-19'» AS date) UNION ALL SELECT «8», «'Joe'», NULL LIMIT 5
    INSERT INTO t SELECT date_trunc('day', at), round(a * 100, 2), b / 60 FROM s WHERE EXISTS (SELECT 1 FROM u WHERE n = 3)
    INSERT INTO t SELECT * FROM unnest(ARRAY[«'Jane'»], ARRAY[«7»])
    WITH r AS (SELECT «'Jane'» AS name) INSERT INTO t SELECT * FROM r
    WITH u AS (UPDATE t SET a = «1» WHERE id = 2 RETURNING a) SELECT a FROM u
    MERGE INTO t USING (SELECT «7» id) s ON t.id = 7 WHEN MATCHED AND t.n > 1 THEN UPDATE SET n = «2» WHEN NOT MATCHED THEN INSERT (n) VALUES («3»)
    UPDATE t SET born = «'1985-05-19'», pay = «72000», (a, b) = («1», «'x'») WHERE id = 7 AND day >= '2026-01-01'
    UPDATE t SET tier = CASE WHEN total > 100 THEN «'gold'» ELSE «0» END, n = (SELECT max(n) FROM s WHERE k = 4), m = «5»
    UPDATE t SET limit = «7», check = «8» WHERE a = «'x'»order by 1
    ALTER TABLE t UPDATE pay = «5» WHERE id = 7
    SELECT * FROM (VALUES («1», «'Jane'»)) v(id, name) WHERE id > 0
    SELECT 'label', 1 FROM t WHERE a = «'x'» AND «'y'» <> b OR c NOT LIKE «'%z%'» ESCAPE '!' AND d IN («'p'», «'q'», 3)
    SELECT * FROM t WHERE (a, b) IN ((«'p'», 1)) AND c = ANY(ARRAY[«'q'»]) AND «'r'» IN (d, e) AND f BETWEEN «'a'» AND «'b'»
    SELECT * FROM t WHERE lower(a) = lower(«'Jane'») AND b = «'x'»::citext AND c IS DISTINCT FROM «'y'» AND d LIKE «'%'» || «'z'»
    SELECT CASE a WHEN «'x'» THEN 'yes' END, count_if(b = «'y'») FROM t JOIN u ON u.c = «'z'» HAVING max(d) ~ «'^J'»
    SELECT * FROM t WHERE doc->>'name' = «'Jane'» AND m['key'] = «'x'» AND ssn = «'123456'»
    SELECT * FROM t WHERE at > '2026-01-01 10:00:00+00' AND at < now() - INTERVAL '1 day' AND to_char(at, 'YYYY') = y
    SELECT * FROM read_csv('/srv/in.csv', delim = ';', header => 'true') JOIN 's3://lake/a.parquet' USING (id)
    COPY t TO 's3://lake/t' (FORMAT 'csv'); CREATE TABLE t (a varchar(9)) WITH (format = 'parquet')
    CREATE TABLE p PARTITION OF t FOR VALUES FROM ('2026-01-01') TO ('2026-02-01')
    SET search_path = 'shop'; SET statement_timeout = 500; SET @name = «'Jane'»; ALTER TABLE t SET (fillfactor = 70)
    SELECT "a" FROM "t" WHERE "t"."b" = "u"."b" AND "c" = $1 AND d = «"Jane"» AND «"Joe"» = e AND f IN («"x"»)
    DO $$ BEGIN INSERT INTO t VALUES («'Jane'»); END $$
    EXECUTE IMMEDIATE «'insert into t values (''Jane'')'»; SELECT dblink('shop', 'select 1')
    ´´´sql⏎SELECT ´a´ FROM t WHERE b = «'Jane'»⏎´´´
    INSERT INTO t VALUES («1», «'O'Brien', 'HIV positive')»
    INSERT INTO t VALUES («'the boys' room', 'HIV positive')»
    INSERT INTO t VALUES («1», «'Jane Ro»
  `)("%s", (text, expected) => {
    expect(statement(text)).toBe(expected);
    expect(statement(expected)).toBe(expected);
  });

  it.each(cases`
    postgresql a = «'D:\in\'» AND b = «E'it\'s'» AND c = «$x$ it's $$ $x$» /* /* it's */ it's */ AND d = «U&'x'» AND "e" = "f"
    mysql a = «'it\'s'» # it's⏎AND ´b's´ = «"say \"x\""» AND c = 1--1 AND d = «_utf8mb4'x'»
    microsoft.sql_server [a's] = «N'it''s \'» AND b = «'x'»
    oracle.db a = «q'[it's]'» AND b = «nq'!it's!'» AND c = «'x'»
    bigquery a = «'''it's⏎x'''» AND b = «"""say "x" """» AND c = «r'\d'» # it's⏎AND d = «'x'»
    snowflake a = «'it\'s'» // it's⏎AND b = «$$it's$$»
    databricks a = «r'D:\'» AND b = «"x"»
  `)("is read as %s", (line, expected) => {
    const [system] = line.split(" ");
    const [text, result] = [line, expected].map((each) => each.replace(system, "SELECT 1 FROM t WHERE"));
    expect(statement(text, system)).toBe(result);
  });

  it("is read anew when it comes again for another system", () => {
    const sql = 'SELECT 1 FROM t WHERE a = "Jane"';
    const results = ["postgresql", "mysql", "postgresql"].map((system) => statement(sql, system));
    expect(results).toEqual([sql, "SELECT 1 FROM t WHERE a = ?", sql]);
  });

  it("of an unknown dialect loses any value, in any dialect's quotes, wherever it is cut", () => {
    const value = fc
      .array(fc.constantFrom(..."'\"\\ ,()#$;[]a1\n", "--", "/*", "*/", " from "), { maxLength: 5 })
      .map((middle) => `Zq${middle.join("")}Zq`);
    const quote = fc.constantFrom(
      (text) => `'${text.replaceAll("'", "''")}'`,
      (text) => `'${text.replace(/['\\]/g, "\\$&")}'`,
      (text) => `"${text.replace(/["\\]/g, "\\$&")}"`,
      (text) => `$v$${text}$v$`,
    );
    const property = fc.property(quote, value, value, fc.boolean(), fc.nat(30), (write, a, b, inserts, cut) => {
      const [first, second] = [write(a), write(b)];
      const sql = inserts
        ? `INSERT INTO t VALUES (${first}, ${second})`
        : `DELETE FROM t WHERE a = ${first} OR b = ${second}`;
      const result = statement(sql.slice(0, sql.length - cut));
      expect(result).not.toContain("Zq");
      expect(statement(result)).toBe(result);
    });
    fc.assert(property, { seed: 15, numRuns: 600 });
  });

  it.each([
    ["redis", "SET a 'b' = 1"],
    ["mongodb", `{"find":"t","filter":{"$where":"a = 'b'"}}`],
    [undefined, `{"update":"t","set":{"a":1}}`],
  ])("that is not SQL stays: %s", (system, text) => expect(statement(text, system)).toBe(text));

  it.each([
    ["", "SELECT f('a', 1) WHERE b = ?"],
    ["true", "SELECT f(?, ?) WHERE b = ?"],
    ["false", "SELECT f('a', 1) WHERE b = 'c'"],
  ])("obeys DAGSPAN_MASK_SQL_LITERALS=%s", (value, expected) => {
    vi.stubEnv("DAGSPAN_MASK_SQL_LITERALS", value);
    expect(statement("SELECT f('a', 1) WHERE b = 'c'", "duckdb", new MaskingProcessor())).toBe(expected);
  });
});

it.each(cases`
  (psycopg.errors.X) no 7⏎[SQL: INSERT INTO [t]⏎(a) VALUES («'x]⏎'», «2»)]⏎(Background on this error at: https://sqlalche.me/e/21/gkpj)
  [SQL: UPDATE t SET a = «'Jane R»
  LINE 1: INSERT INTO t VALUES («7», «'Jane R...»
  LINE 1: «...ne Roe'», «72000», «'HIV positive'», «'Lond...»
  LINE 1: ..., «7», «'Jane Roe'») ON CONFLICT (id) WHERE n > 5
  LINE 3:   («7», «'Jane Roe'», «'1985-05-19'»),
  LINE 4:   and day > '2026-01-01' and name like «'%a%'» and n = 5
  LINE 18:     t.duration_seconds / 60 as minutes,⏎             ^^^^^^^^^^^^^^^^^^
  LINE 1: select * from read_json('/srv/lake/snap-47...⏎                      ^^^^^
  LINE 1: ...ad_json('/srv/lake/a.json')
  LINE 1: ... as select date '2026-06-03' as day from (values («'12'»), ...
  (1064, "check the manual for the right syntax to use near '«Vexley'», «'Leeds'», «44»)' at line 1")
  the right syntax to use near '«"Jane"», «7»)' at line 1
  insert into "t" ("a") values («'Jane'») - null value in column "b" of relation "t", row 2
  the right syntax to use near 'FORM t' at line 1
  syntax error at or near "«'Jane Roe'»"
  Execution failed on sql 'INSERT INTO t VALUES («'Jane'», :b)': column "c" can't be null in row 2
  running insert into t values⏎  («7», «'Jane'»)⏎took 3 s
  query "SELECT a FROM t WHERE n > 5 AND b = «'Jane'»" failed 3 times
  File "/srv/a.py", line 3, in load⏎    db.execute("insert into t values (7, 'Jane')")
  could not select a host from the pool: it's empty, and update isn't set
`)("an error or a log line: %s", (text, expected) => {
  expect(error(text)).toBe(expected);
  expect(error(expected)).toBe(expected);
});

it("keeps a caret under the word that it points at", () => {
  expect(error("LINE 1: UPDATE t SET a = 'Jane Roe' WERE\n                                    ^^^^")).toBe(
    "LINE 1: UPDATE t SET a = ? WERE\n                           ^^^^",
  );
});

it("reaches an application's span name and status", () => {
  const text = "UPDATE t SET a = 'Jane'";
  const span = usual.process(copySpan(blank, { name: text, status: { code: 2, message: `[SQL: ${text}]` } }));
  expect([span.name, span.status.message]).toEqual(["UPDATE t SET a = ?", "[SQL: UPDATE t SET a = ?]"]);
  expect(span.attributes["dagspan.withheld"]).toEqual(["sample redacted: name", "sample redacted: status.message"]);
});

it("reaches a run's statements and query metadata, leaves source and a model's SQL, and learns a credential", async () => {
  const sql = "SELECT a FROM t WHERE b = 'Jane'";
  const model = `#### Raw SQL:\n\`\`\`sql\n${sql}\n\`\`\``;
  const metadata = { query: { md_str: sql } };
  const materialization = { description: model, metadata };
  const dagster_event = { event_type_value: "ASSET_MATERIALIZATION", event_specific_data: { materialization } };
  const statements = [{ statement: "UPDATE users SET password = 'KelpBirch'" }];
  const { payload, excluded } = await sent({
    dagster_run: { run_id: "r", job_name: "j", status: "SUCCESS" },
    event_log: [{ event_log_entry: { timestamp: 1, dagster_event } }],
    steps: [{ step_key: "s", source: { text: sql }, sql: { statements }, output_tail: "tried KelpBirch" }],
    job_snapshot: { description: model, metadata },
    asset_metadata: { elsewhere: metadata },
  });
  const left = { description: model, metadata: { query: { md_str: "SELECT a FROM t WHERE b = ?" } } };
  expect(payload.event_log[0].event_log_entry.dagster_event.event_specific_data.materialization).toEqual(left);
  expect([payload.job_snapshot, payload.asset_metadata.elsewhere]).toEqual([left, left.metadata]);
  expect(payload.steps[0]).toMatchObject({ source: { text: sql }, output_tail: "tried ***" });
  expect(stringifyJson(payload)).not.toContain("KelpBirch");
  expect(excluded).toContainEqual({ path: "steps[0].sql.statements[0].statement", reason: "sample redacted" });
});

it("keeps all that the corpus keeps when SQL values are left on", () => {
  const processor = new MaskingProcessor({ sqlLiterals: false });
  for (const { text, keep = [] } of CORPUS.filter(({ text }) => /\b(select|insert|update)\b/i.test(text))) {
    expect(keep.filter((part) => !statement(text, undefined, processor).includes(part))).toEqual([]);
  }
});

it("gives away no secret of the corpus that masking alone would find", () => {
  for (const { text, secrets } of CORPUS) {
    const left = statement(text) + error(text);
    expect(secrets.filter((secret) => left.includes(secret))).toEqual([]);
  }
});
