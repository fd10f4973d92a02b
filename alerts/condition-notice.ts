import { NAMED_BY } from "../src/pipeline/condition-span.js";
import type { ConditionKind } from "../src/pipeline/conditions.js";
import { durationInWords } from "../src/platform/duration.js";
import { ATTR } from "../src/spans/names.js";
import { numberOf } from "../src/spans/span.js";
import { errorOf } from "../src/trace/cause.js";
import { exceptionOf } from "../src/trace/run-trace.js";
import { errorText } from "./failure-cause.js";
import { inertLink } from "./quote.js";
import type { Report } from "./report.js";
import type { AlertSettings } from "./settings.js";
import type { Notice } from "./state.js";

/** Where the pages of Dagster's UI begin, after any prefix. */
const PAGE = /\/(?:deployment|health|locations)(?:\/.*)?$/;
const LACKS: Record<string, string> = { daemon: "No heartbeat", webserver: "No word of runs or their failures" };

/** What a message says of a condition. `report` is on its span, which reads as a run that has no steps. */
export function conditionNotice(about: ConditionKind, report: Report, settings: AlertSettings): Notice {
  const { run, quote } = report;
  const notice = { ...report.notice, about, titlePrefix: settings.titlePrefix };
  const [seconds, usual] = [ATTR.conditionSeconds, ATTR.usualSeconds].map((key) => numberOf(run.span.attributes, key));
  const lasting = (words: string) => (seconds === undefined ? undefined : `${words} for ${durationInWords(seconds)}.`);
  // The figures stand in the error's place, which even the shortest form of a message keeps.
  if (about === "queue" || about === "slow") {
    const figures = [
      lasting(about === "queue" ? "Queued" : "Running"),
      usual !== undefined && `Usually takes ${durationInWords(usual)}.`,
    ];
    return { ...notice, kind: "stuck", error: figures.filter(Boolean).join(" "), isNamed: true };
  }
  const error = errorText(errorOf(exceptionOf(run.span)).text, quote, settings.errorDetail) || undefined;
  const name = [run.text(ATTR.triggerType), run.text(NAMED_BY[about]) ?? "(name withheld)"].filter(Boolean).join(" ");
  const lack = LACKS[about];
  return {
    ...notice,
    name: quote.name(name),
    jobName: undefined,
    place: about === "location" ? undefined : notice.place,
    link: linkOf(report, settings.dagsterUiBaseUrl),
    error,
    ...(lack && { error: lasting(lack), isNamed: true, note: error && `Last error: ${error}` }),
  };
}

function linkOf({ run, masker }: Report, base: string | undefined): string | undefined {
  const given = run.text(ATTR.conditionUrl) ?? "";
  const root = base?.replace(/\/*(?:[?#].*)?$/, "");
  const page = root && !given.startsWith(`${root}/`) && PAGE.exec(URL.parse(given)?.pathname ?? "")?.[0];
  return inertLink(masker.text(page ? root + page : given));
}
