import { describe, expect, it, vi } from "vitest";
import { readAlertSettings } from "../../alerts/settings.js";
import { CONDITION_KINDS } from "../../src/pipeline/conditions.js";
import { copySpan } from "../../src/spans/span.js";
import { MAIN, standInApprise, tick, told, watchingAlerts } from "../support/conditions.js";

describe("NOTIFICATION_EVENTS", () => {
  it.each([
    "tick,failure",
    " Failure, TICK, ",
    "failure tick",
    "failure;tick",
    '["tick", "failure"]',
    "tick\r\nfailure",
  ])("reads %j", (value) => {
    vi.stubEnv("NOTIFICATION_EVENTS", value);
    expect(readAlertSettings().events).toEqual(["failure", "tick"]);
  });

  it("points to an unknown word without quoting it, and refuses an empty list", () => {
    vi.stubEnv("NOTIFICATION_EVENTS", "failure,daemons");
    expect(readAlertSettings).toThrow(/^NOTIFICATION_EVENTS: word 2 is no event; .*Did you mean daemon\?$/);
    expect(() => readAlertSettings({ events: ["PLANTED"] })).toThrow(/^option events: (?!.*planted)/i);
    expect(() => readAlertSettings({ events: [] })).toThrow("expected one or more of failure, recovery");
  });

  it("decides what a watcher need look for", () => {
    const wanted = (options) => {
      const { pipeline } = watchingAlerts({ urls: MAIN, apprisePath: standInApprise(), ...options });
      return CONDITION_KINDS.filter((kind) => pipeline.wantsConditions(kind));
    };
    expect([{}, { events: "slow" }, { urls: [] }].map(wanted)).toEqual([
      ["webserver", "daemon", "location", "tick"],
      ["slow"],
      [],
    ]);
  });
});

describe("a condition's text", () => {
  const bodyOf = async (error, options) =>
    (await told((survey) => survey("tick", [tick("a", error)]), options))[0].body;

  it.each([[undefined], [[]]])("is masked before it is cut (processors: %j)", async (processors) => {
    const body = await bodyOf(`OSError: ${"x ".repeat(230)}postgres://ann:PLANTEDpass9Zq${"7".repeat(40)}@db/a`, {
      processors,
    });
    expect(body).toContain("postgres://ann:***");
    expect(body).not.toContain("PLANTED");
  });

  it.each([
    ["psycopg2.errors.UndefinedTable: of ann\nValueError: of ann", "Error: UndefinedTable\n"],
    ["Ann: a word that is no class", "Code location: shop\n"],
  ])("keeps only the type with DAGSPAN_SEND_ERROR_TEXT off (%#)", async (error, start) => {
    vi.stubEnv("DAGSPAN_SEND_ERROR_TEXT", "false");
    const body = await bodyOf(error);
    expect([body.slice(0, start.length), /ann/i.test(body)]).toEqual([start, false]);
  });

  it("is changed by a user's processor, and one that throws neither tells nor ends it", async () => {
    const processors = [{ process: (span) => copySpan(span, { events: [] }) }];
    expect(await bodyOf("ValueError: private", { processors })).not.toContain("private");
    const broken = () => {
      throw new Error("broken");
    };
    for (const processor of [{ process: broken }, { process: (span) => span, forRun: broken }]) {
      expect(await told((survey) => survey("tick", [tick("a"), tick("b")]), { processors: [processor] })).toEqual([]);
    }
  });
});
