import { expect, it, onTestFinished } from "vitest";
import { endingOf } from "../../receivers/webserver/account.js";
import { Ledger } from "../../receivers/webserver/ledger.js";
import { reopenEndedAgain } from "../../receivers/webserver/recheck.js";
import { RunList } from "../../receivers/webserver/run-list.js";
import { DagsterWebserver } from "../../src/dagster/webserver.js";
import { ago, DAY, HOUR, sortedIds, standIn } from "./watching.js";

it.each([1, 2, 3, 4])(
  "reopens only the runs that ended again, though sent runs push others out of memory during query %i",
  async (busyQuery) => {
    const dagster = await standIn();
    const webserver = new DagsterWebserver(dagster.url);
    const ledger = await Ledger.open(dagster.url);
    onTestFinished(() => Promise.all([ledger.close(), webserver.close()]));
    const noteSent = (runs) => ledger.commit({ to: [1], ended: runs.map((run) => [run.runId, endingOf(run)]) });

    const origin = { time: ago(DAY), newest: { ids: [], created: ago(60) }, unfinished: [] };
    await ledger.commit({ to: [1], begin: { destination: "otlp", origin } });
    const forgotten = dagster.addMany(1001, { ago: 2 * HOUR });
    const remembered = dagster.addMany(1000, { ago: HOUR });
    await noteSent([...forgotten, ...remembered]);
    const twice = [forgotten[0], remembered[0], remembered.at(-1)];
    for (const run of twice) dagster.finish(run, "CANCELED");

    let queries = 0;
    dagster.intercept = async () => {
      if (++queries === busyQuery) await noteSent(dagster.addMany(3, { ago: 5 }));
    };
    const [account] = ledger.state.accounts;
    await reopenEndedAgain(new RunList(webserver), ledger, account);
    expect(queries).toBeGreaterThanOrEqual(busyQuery);
    expect([...account.open.keys()].sort()).toEqual(sortedIds(twice));
  },
);
