import type { RunTrace } from "../src/trace/run-trace.js";
import type { Uncleaned } from "./changes.js";
import type { ReportData } from "./data.js";
import { Details } from "./details.js";
import { Checks } from "./findings/checks.js";
import { failuresIn } from "./findings/failures.js";
import { flakinessOf } from "./findings/flaky.js";
import { type Outcome, outcomeOf } from "./findings/outcomes.js";
import { rank } from "./findings/ranking.js";
import { RowCounts } from "./findings/rows.js";
import { Slowdowns } from "./findings/slower.js";
import { Interner } from "./interner.js";
import { historiesOf } from "./jobs.js";
import { Series } from "./series.js";
import { opsOf, type StepName } from "./steps.js";
import { byEnd, isPartial, type RunSummary, summaryOf } from "./summary.js";
import { TimeTally } from "./time-use.js";
import { waterfallOf } from "./waterfall.js";
import { WithheldTally } from "./withheld.js";

/** Sources round the end of one run differently. */
const SAME_END_SECONDS = 0.001;

/** Reads cleaned runs one at a time and in any order, and keeps none of them. */
export class ReportCollector {
  readonly #runs = new Map<string, RunSummary>();
  readonly #interner = new Interner();
  readonly #outcomes = new Series<StepName, Outcome>();
  readonly #slowdowns = new Slowdowns();
  readonly #rows = new RowCounts();
  readonly #checks = new Checks();
  readonly #time = new TimeTally();
  readonly #withheld = new WithheldTally();
  readonly #details = new Details();

  /** A run that is given twice counts once, with its last ending. `uncleaned` only tells whether a masked value changed. */
  add(run: RunTrace, uncleaned: Uncleaned): void {
    const known = this.#runs.get(run.id);
    if (known && !replaces(run, known)) return;
    const summary = summaryOf(run, uncleaned, this.#interner);
    if (known) known.isReplaced = true;
    this.#runs.set(summary.id, summary);
    this.#details.add(summary, waterfallOf(run));
    if (!known) this.#withheld.add(run);
    if (summary.isPartial) return;

    for (const [name, steps] of opsOf(run, summary.scope)) {
      const outcome = outcomeOf(run, steps);
      if (outcome) this.#outcomes.add(name, summary, this.#interner.of(outcome));
    }
    for (const series of [this.#slowdowns, this.#rows, this.#checks]) series.add(run, summary);
    if (!known || known.isPartial) this.#time.add(run, summary);
  }

  /** `gaps` say why runs are missing. */
  finish(gaps: string[]): ReportData {
    const runs = [...this.#runs.values()].sort(byEnd);
    const [from, to] = [runs[0]?.endedAt, runs.at(-1)?.endedAt];
    const found = {
      failures: failuresIn(runs, this.#outcomes),
      flaky: this.#outcomes.flatMap(flakinessOf),
      slower: this.#slowdowns.finish(),
      rows: this.#rows.finish(),
      checks: this.#checks.finish(),
    };
    const findings = rank(found, to ?? 0);
    return {
      runs: runs.length,
      from,
      to,
      gaps,
      ...findings,
      time: this.#time.finish(),
      withheld: this.#withheld.finish(),
      jobs: historiesOf(runs),
      details: this.#details.finish(findings.ranked.map(({ runId }) => runId)),
    };
  }
}

function replaces(run: RunTrace, known: RunSummary): boolean {
  return isPartial(run) === known.isPartial ? run.endedAt > known.endedAt + SAME_END_SECONDS : known.isPartial;
}
