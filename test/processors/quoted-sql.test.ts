import fc from "fast-check";
import { expect, it } from "vitest";
import { withoutAnnouncedValues, withoutQuotedValues } from "../../processors/masking/sql/quoted.js";
import { withoutValues } from "../../processors/masking/sql/statement.js";

const OPENINGS = ["[SQL: ", "[parameters: ", "LINE 1: ", "near '", "near \\'", "to use near '", 'at or near "', ""];
const PIECES = ["select 1 where a = 'Jane'", "'Jane'", "' at line 1", "]", '"', "\n", " "];

it("passes over only text in which no statement is announced", () => {
  const pieces = fc.array(fc.constantFrom(...PIECES), { maxLength: 5 });
  const same = fc.property(fc.constantFrom(...OPENINGS), pieces, fc.boolean(), (opening, rest, all) => {
    const [text, reading] = [opening + rest.join(""), { system: "", all }];
    expect(withoutQuotedValues(text, reading)).toBe(withoutAnnouncedValues(text, reading));
  });
  fc.assert(same, { seed: 1, numRuns: 500 });
});

it("passes over only a statement that holds no data", () => {
  const words =
    "SELECT INSERT Update upsert merge replace into value VALUES set updated_at @x key case when then unnest call";
  const pieces = fc.array(
    fc.constantFrom(...`${words} where in a = , ( ) ; 7 7 7 'Jane' $$Jane$$ $1 $1$$Jane$$`.split(" ")),
  );
  const SENDS_THE_LONG_WAY = "-- set\n";
  const same = fc.property(pieces, fc.boolean(), fc.boolean(), (parts, all, isFragment) => {
    const [sql, reading] = [parts.join(" "), { system: "postgresql", all, isFragment }];
    fc.pre(!isFragment || !sql.includes("'"));
    expect(SENDS_THE_LONG_WAY + withoutValues(sql, reading)).toBe(withoutValues(SENDS_THE_LONG_WAY + sql, reading));
  });
  fc.assert(same, { seed: 1, numRuns: 3000 });
});
