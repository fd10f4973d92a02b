import { join, resolve } from "node:path";
import { Command } from "commander";
import { setAsideReport } from "../../receivers/relay/chunks/expiry.js";
import type { Delivery } from "../../src/delivery/delivery.js";
import { defaultSpoolDir } from "../../src/delivery/settings.js";
import { SpoolFolder } from "../../src/delivery/spool-folder.js";
import { waits } from "../../src/delivery/status.js";
import { type FolderReport, survey } from "../../src/delivery/survey.js";
import { durationInWords } from "../../src/platform/duration.js";
import { logTo } from "../../src/platform/log.js";
import { readVariable, SettingError, stateDir } from "../../src/platform/settings.js";
import { plural, printable, printableJson } from "../../src/platform/terminal.js";
import { addToOption, type DestinationName, type OpenDestinations, openDestinations } from "../destinations/open.js";
import { commandMasker } from "../masker.js";
import { progress, say } from "../stderr.js";

interface FlushOptions {
  to?: DestinationName[];
  refused?: boolean;
  from?: string;
  into?: string;
}

const EXAMPLES = `
Examples:
  dagspan spool                    what waits, what was refused, and why
  dagspan spool flush              send what waits
  dagspan spool flush --refused    also try again what was refused
  dagspan spool flush --from convalesce-1a2b3c4d-5e6f7a8b
                                   send what waits for a wrong address or key to the one set now`;

export function command(): Command {
  const flushCommand = addToOption(new Command("flush"))
    .description("Send what waits on disk")
    .option("--refused", "also try again what was refused")
    .option("--from <folder>", "take over a folder that was filled under another address or key")
    .option("--into <folder>", "which destination takes it over, when several could")
    .addHelpText("after", EXAMPLES)
    .action(flush);
  return new Command("spool")
    .description("Show or send what waits on disk")
    .option("--json", "print the folders as JSON")
    .addHelpText("after", EXAMPLES)
    .addCommand(flushCommand)
    .action(show);
}

function roots(): Set<string> {
  return new Set([defaultSpoolDir(), readVariable("CONVALESCE_SPOOL_DIR") ?? []].flat().map((root) => resolve(root)));
}

async function show({ json }: { json?: boolean }): Promise<void> {
  const reports = await survey(roots());
  if (json) console.log(printableJson(JSON.stringify(reports, null, 2)));
  else if (reports.length === 0) console.log(printable(`Nothing waits in ${[...roots()].join(" or ")}.`));
  else console.log(reports.map((report) => linesOf(report).map(printable).join("\n")).join("\n\n"));
  if (!json) for (const line of await setAsideReport(join(stateDir(), "chunks"))) console.log(printable(line));
}

function linesOf(report: FolderReport): string[] {
  const { unit, waiting, fault } = report;
  const lines = [`${report.label}  (${report.path}, ${plural(report.bytes, "byte")})`];
  if (waiting > 0) lines.push(`  ${waits(waiting, unit)}, the oldest for ${durationInWords(report.oldestAgeSeconds)}`);
  if (waiting > 0 && fault)
    lines.push(`    last try: ${fault.cause}`, ...(fault.fix ? [`    to do: ${fault.fix}`] : []));
  for (const { cause, count } of report.refusals) lines.push(`  ${plural(count, unit)} refused: ${cause}`);
  if (report.damaged > 0) lines.push(`  ${plural(report.damaged, unit)} lost in files that end in .damaged`);
  return lines;
}

async function flush(options: FlushOptions): Promise<void> {
  if (options.into && !options.from) throw new SettingError("--into needs --from.");
  const source = options.from === undefined ? undefined : await folderNamed(options.from);
  // An exporter that starts points out the folders of other settings. Here that is done at the end, for what is left.
  logTo((_level, message, fields) => (fields.folder ? undefined : say(message)), "info");
  const out = await openDestinations(options.to, { command: "spool" }, commandMasker());
  const ticker = setInterval(() => progress(tally(out).join(" ") || "Sending…"), 100).unref();
  try {
    if (source) await (await heirOf(source, out.deliveries, options.into)).takeOver(source);
    if (options.refused) await Promise.all(out.deliveries.map((delivery) => delivery.requeueRefused()));
    await out.pipeline.flush();
  } finally {
    await out.pipeline.shutdown();
    clearInterval(ticker);
  }

  const left = (await survey(roots())).filter(
    ({ name }) => options.to?.some((chosen) => name.startsWith(chosen)) ?? true,
  );
  const lines = [...tally(out), ...left.flatMap((report) => unsent(report, out))];
  // What a running relay has added to our own folders since the flush is the relay's to send.
  const others = left.filter(({ path }) => !out.deliveries.some(({ folder }) => folder?.path === path));
  const allSent = out.allDelivered() && others.every(({ waiting }) => waiting === 0);
  for (const line of lines.length === 0 && allSent ? ["Nothing waits."] : lines) say(line);
  if (!allSent) process.exitCode = 1;
}

function tally(out: OpenDestinations): string[] {
  const active = out.statuses().filter(({ delivered }) => delivered > 0);
  return active.map(({ delivered, unit, label }) => `Sent ${plural(delivered, unit)} to ${label}.`);
}

/** What the deliveries have not already said of themselves. */
function unsent({ id, path, name, label, unit, waiting, refused }: FolderReport, out: OpenDestinations): string[] {
  const own = out.deliveries.find(({ folder }) => folder?.path === path);
  if (own && refused > 0 && own.status().failed === 0)
    return [`Add --refused to try ${plural(refused, `refused ${unit}`)} again.`];
  if (own || waiting === 0) return [];
  const hasHeir = out.deliveries.some(({ destination }) => destination.name === name);
  const cure = hasHeir ? `, or run \`dagspan spool flush --from ${id}\` if those were wrong or have been replaced` : "";
  return [`${waits(waiting, unit)} for ${label}; flush with the settings of the process that left them${cure}.`];
}

async function folderNamed(typed: string): Promise<SpoolFolder> {
  const report = (await survey(roots())).find(({ id, path }) => id === typed || path === resolve(typed));
  if (!report)
    throw new SettingError("--from: no spool folder of that name holds anything. `dagspan spool` lists them.");
  return new SpoolFolder(report.path);
}

async function heirOf(source: SpoolFolder, deliveries: Delivery[], into: string | undefined): Promise<Delivery> {
  const format = (await source.description())?.format;
  const able = deliveries.filter(
    ({ destination, folder }) =>
      folder && destination.name === source.destinationName && destination.format === (format ?? destination.format),
  );
  const [heir, rival] = able.filter(({ folder }) => into === undefined || folder?.id === into);
  if (heir && !rival) return heir;
  if (able.length === 0)
    throw new SettingError(
      `--from: no ${source.destinationName} destination that takes the format ${format} is configured.`,
    );
  const choices = able.map(({ destination, folder }) => `${folder?.id} (${destination.label})`);
  throw new SettingError(`--into: choose from ${choices.join(", ")}.`);
}
