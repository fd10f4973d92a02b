import { expect, it, onTestFinished } from "vitest";
import { definitionsReader } from "../../receivers/webserver/definitions.js";
import { DagsterWebserver } from "../../src/dagster/webserver.js";
import { passed } from "../support/made-runs.js";
import { ago, standIn } from "./watching.js";

it("gives a run the groups of the code that was just deployed, and asks for them once for each deployment", async () => {
  const dagster = await standIn();
  const webserver = new DagsterWebserver(dagster.url);
  onTestFinished(() => webserver.close());
  const read = definitionsReader(webserver);
  for (const [updateTimestamp, groupName] of ["sales", "finance"].entries()) {
    dagster.replies.Loads = { loads: { entries: [{ name: "shop", updateTimestamp }] } };
    dagster.replies.Assets = {
      repository: { assetNodes: [{ assetKey: { path: ["orders"] }, groupName, metadataEntries: [] }] },
    };
    for (const at of [ago(-200), ago(-200), ago(200)])
      expect((await read(passed({ at }))).asset_group_names).toEqual({ orders: groupName });
  }
  expect(dagster.queries).toEqual({ Assets: 2, Loads: 4 });
});
