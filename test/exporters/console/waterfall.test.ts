import fc from "fast-check";
import stringWidth from "string-width";
import { beforeEach, expect, it, vi } from "vitest";
import { madeSpan } from "../../support/made-spans.js";
import { attempt, drawn, run, step } from "./drawing.js";

const UNUSABLE = ["RuntimeError", "the price list is not usable"];
const FAILED_RUN = [
  step("fetch_prices", 0, 1.2, {
    events: [
      { name: "db.query", attributes: { "dagster.query.count": 2, "dagspan.withheld": ["credential masked: a"] } },
    ],
  }),
  step("fetch_rates", 0, 0.4, {
    events: [
      {
        name: "dagster.materialization",
        attributes: { "dagster.metadata_withheld": 3, "dagspan.withheld": ["sample redacted: dagster.metadata"] },
      },
    ],
  }),
  step("parse_prices", 1.3, 4.2, { after: ["fetch_rates", "fetch_prices"], error: UNUSABLE }),
  run("FAILURE", 4.2, {
    error: UNUSABLE,
    attributes: {
      "dagster.run.queue_seconds": 0.8,
      "dagster.run.steps_not_started": ["publish_prices"],
      "dagspan.withheld": ["secret redacted: dagster.config.password", "internal tag not sent: dagster.tag.user"],
    },
  }),
];

const lineWith = (text, part) => text.split("\n").find((line) => line.includes(part));

beforeEach(() => {
  vi.stubEnv("NO_COLOR", "1");
});

it.each([
  ["one after another", [step("a", 0, 1), step("slow", 1, 9), step("check", 9, 10, { after: ["a"] })], "a slow check"],
  [
    "two at a time",
    [step("slow", 0, 8), step("a", 0, 1), step("b", 1, 9), step("waiting", 8, 10, { after: ["a"] })],
    "slow waiting",
  ],
  [
    "as soon as they can",
    [
      step("a", 0, 4),
      step("other", 0, 6),
      step("b", 7, 10, { after: ["a"], attributes: { "dagster.startup_seconds": 3 } }),
    ],
    "a b",
  ],
])("marks the critical path of steps that run %s", async (_, steps, path) => {
  const text = await drawn([...steps, run("SUCCESS", 10)]);
  expect([...text.matchAll(/✓ (\w+) .*\*$/gm)].map(([, name]) => name).join(" ")).toBe(path);
});

it("shows what failed, where the time went and what was withheld", async () => {
  expect(await drawn(FAILED_RUN)).toBe(`\
✗ update_prices  FAILURE  4.2s  queued 800ms  run 5e33ede8
├─ ✓ fetch_prices    ██████░░░░░░░░░░░░░░   1.2s *  2 queries
├─ ✓ fetch_rates     ██░░░░░░░░░░░░░░░░░░  400ms
├─ ✗ parse_prices    ░░░░░░██████████████   2.9s *  RuntimeError: the price list is not usable
└─ · publish_prices  not started
* critical path: 4.1s of 4.2s in 2 steps
withheld: 2 secrets, 3 metadata entries, 1 tag
`);
});

it("repeats an error below the waterfall when the terminal cuts it", async () => {
  const text = await drawn(FAILED_RUN, { columns: 50 });
  expect(text).toContain("✗ parse_prices\n  │ RuntimeError: the price list is not usable\n");
});

it("gives each attempt its line and its own error", async () => {
  const text = await drawn([
    attempt("flaky", 1, 0, 1, ["TimeoutError", "no answer"]),
    attempt("flaky", 2, 2, 3),
    step("flaky", 0, 3, { attributes: { "dagster.step.attempts": 2 } }),
    run("SUCCESS", 3),
  ]);
  expect(text).toMatch(/✓ flaky .* 2 attempts\n {3}├─ ✗ attempt 1 .* TimeoutError: no answer\n {3}└─ ✓ attempt 2/);
});

it("shows a run that is still going as unfinished, and neither it nor its open step as passed", async () => {
  const open = { attributes: { "dagster.end_inferred": true } };
  const text = await drawn([step("load", 0, 90, open), run("STARTED", 90, open)]);
  expect(text).toMatch(
    /^… update_prices {2}STARTED \(unfinished\) {2}1m30s so far.*\n└─ … load .* 1m30s\+ .*running\n$/,
  );
});

it("shows a suspended run as unfinished", async () => {
  expect(await drawn([run("SUSPENDED", 90)])).toMatch(/^… update_prices {2}SUSPENDED \(unfinished\)/);
});

it("names each failed check with its asset, severity and description", async () => {
  const check = {
    "dagster.check.name": "no_nulls",
    "dagster.check.passed": false,
    "dagster.check.severity": "WARN",
    "dagster.asset.key": "orders",
    "dagster.description": "3 ids are null",
  };
  const text = await drawn([
    step("orders", 0, 1, { events: [{ name: "dagster.check", attributes: check }] }),
    run("SUCCESS", 1),
  ]);
  expect(lineWith(text, "└─")).toMatch(/! orders .* 1 check failed/);
  expect(text).toContain("! check no_nulls failed on orders (WARN): 3 ids are null");
});

it("finds the cause deep in a long message, and leaves out its colours", async () => {
  const chatter = (from) => Array.from({ length: 40 }, (_, index) => `${from + index} of 90 OK created model`);
  const cause = ["\x1b[31mFailure in model stg_sales\x1b[0m", '  Binder Error: column "day" not found'];
  const message = ["The process failed.", "", ...chatter(1), ...cause, ...chatter(50)].join("\n");
  const text = await drawn([step("models", 0, 1, { error: ["CliError", message] }), run("FAILURE", 1)]);
  expect(lineWith(text, "└─")).toContain('Binder Error: column "day" not found');
  expect(text).toContain("│ CliError: The process failed.\n");
  expect(text).toContain("│ Failure in model stg_sales\n");
  expect(text.split("\n").length).toBeLessThan(25);
});

it("gives a line to each model of a failed step, built or not", async () => {
  const about = (name, key) => ({ name, attributes: { "dagster.asset.key": key } });
  const models = step("models", 0, 2, { error: UNUSABLE });
  models.events.push(about("dagster.asset", "sales"), about("dagster.asset", "margins"));
  const built = madeSpan("sales", {
    parent: "models",
    attributes: { "dagster.span.type": "asset" },
    events: [about("dagster.materialization", "sales")],
  });
  expect(await drawn([built, models, run("FAILURE", 2)])).toMatch(
    /├─ ✓ sales .* 1.0s\n {3}└─ · margins +not materialized\n$/,
  );
});

function largeRun(size) {
  const special = { 70: { end: 500 }, 99: { error: ["KeyError", "'sku'"] } };
  const loads = Array.from({ length: size }, (_, index) => {
    const { end = 3, error } = special[index] ?? {};
    return step(`load[${index}]`, 1, end, { after: ["split"], error });
  });
  return [step("split", 0, 1), ...loads, run("FAILURE", 500)];
}

it.each([150, 5000])("fits a run of %i steps on one screen, with its failure and its slowest step", async (size) => {
  const text = await drawn(largeRun(size), { columns: 80 });
  expect(text.split("\n").length).toBeLessThan(24);
  expect(lineWith(text, "load[99]")).toMatch(/✗.*KeyError: 'sku'/);
  expect(lineWith(text, "load[70]")).toContain("8m19s *");
  const folded = Number(text.match(/load ×([\d,]+)/)[1].replace(",", ""));
  expect(folded + text.match(/─ . load\[/g).length).toBe(size);
});

it("states an error once when many steps share it", async () => {
  const error = ["OSError", "the disk is full\nfree some space"];
  const steps = Array.from({ length: 500 }, (_, index) => step(`load[${index}]`, 0, 1, { error }));
  const text = await drawn([...steps, run("FAILURE", 1, { error })]);
  expect(text).toContain("✗ load[0] and 499 others\n  │ OSError: the disk is full\n  │ free some space\n");
  expect(text.match(/free some space/g)).toHaveLength(1);
});

it("folds nothing when verbose", async () => {
  expect((await drawn(largeRun(150), { verbose: true })).match(/─ . load\[/g)).toHaveLength(150);
});

it("lines up the bars beside wide and combining characters", async () => {
  const names = ["plain", "注文を読み込む", "cafe\u0301", "👩‍🔬 lab"];
  const text = await drawn([...names.map((name) => step(name, 0, 1)), run("SUCCESS", 1)], { columns: 80 });
  const starts = names.map((name) => stringWidth(lineWith(text, name).split("█")[0]));
  expect(new Set(starts).size).toBe(1);
});

it("never writes past the terminal's edge, nor a character that acts on the terminal", async () => {
  const parts = fc.constantFrom("注", "👩‍🔬", "\u0301", "\x1b[2J", "\x9b", "\r", "\n", "\u202e", " ", "long_name_");
  const text = fc.string({ unit: parts, maxLength: 40, size: "max" });
  const property = fc.asyncProperty(fc.integer({ min: 10, max: 140 }), text, text, async (columns, name, message) => {
    const spans = [
      step(name, 0, 1, { error: [name, message] }),
      step("b", 1, 9),
      run(name, 9),
      madeSpan(message, { id: "app" }),
    ];
    for (const line of (await drawn(spans, { columns })).split("\n"))
      expect(stringWidth(line)).toBeLessThanOrEqual(columns);
    expect((await drawn(spans, { columns, verbose: true })).replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
  });
  await fc.assert(property, { seed: 3, numRuns: 60 });
});

it("prints every attribute, event and link uncut when verbose", async () => {
  const long = "x".repeat(30_000);
  const text = await drawn(
    [
      step("b", 0, 1, {
        after: ["a"],
        attributes: {
          long,
          list: Array.from({ length: 300 }, (_, index) => index),
          nested: { a: { b: { c: { d: "deep" } } } },
        },
        events: [{ name: "db.query", attributes: { "db.query.text": "select 1\nfrom orders" } }],
      }),
    ],
    { columns: 40, verbose: true },
  );
  for (const part of [
    long,
    "298, 299 ]",
    "'deep'",
    "│ select 1\n      │ from orders",
    "dagster.link.type: upstream",
    "service.name: shop",
    "2023-11-14T22:13:20.000000Z",
  ]) {
    expect(text).toContain(part);
  }
});
