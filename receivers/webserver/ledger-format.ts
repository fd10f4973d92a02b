import { z } from "zod";
import type { JournalLines } from "../../src/platform/journal.js";
import { entry } from "./account.js";
import { origin, position } from "./position.js";

export const FORMAT = { version: 2, versionKey: "format", slackBytes: 64 * 1024 };
/** Format 1 did not say whose its one account was. The destinations of the next start inherit it. */
export const HEIRLESS = "";

/** What is known of an open run, whoever it is owed to. Times are Unix seconds by this machine's clock. */
const note = z.object({
  /** How often reading it has failed. */
  failed: z.number().optional(),
  /** Since when its instance has lacked it. */
  missing: z.number().nullish(),
  heard: z
    .object({
      /** When it last wrote an event, and that event's own time. */
      time: z.number(),
      event: z.number().optional(),
      /** How far its log has been read, and when that was last its end. */
      cursor: z.string().optional(),
      checked: z.number().optional(),
    })
    .optional(),
});
export type Note = z.output<typeof note>;

const change = entry.extend({
  /** The accounts that the entry is for. */
  to: z.array(z.number()).optional(),
  /** These accounts are now the last that were used. */
  used: z.array(z.number()).optional(),
  close: z.array(z.number()).optional(),
  /** Since when, by this machine's clock, the webserver has listed no runs. Null once it does. */
  downSince: z.number().nullish(),
  /** Each is merged into its run's note. */
  notes: z.array(z.tuple([z.string(), note])).optional(),
});
export type Change = z.output<typeof change>;

const format2 = z
  .tuple([z.object({ format: z.literal(2), url: z.string() })], change)
  .transform(([{ url }, ...changes]) => ({ url, changes }));

const change1 = entry.extend({ failed: z.array(z.tuple([z.string(), z.number()])).optional() });
const format1 = z
  .tuple([change1.extend({ format: z.literal(1), url: z.string(), origin, position })], change1)
  .transform(([{ url, origin, ...first }, ...rest]) => ({
    url,
    changes: [{ ...first, begin: { destination: HEIRLESS, origin } }, ...rest].map(
      ({ failed = [], ...line }): Change => ({ ...line, to: [0], notes: failed.map(([id, n]) => [id, { failed: n }]) }),
    ),
  }));

/** Undefined if the file is damaged. */
export function parseLedger({ header, changes, torn }: JournalLines): { url: string; changes: Change[] } | undefined {
  // A power cut can also leave a hole in the last change. Without it, that one piece of work is done again.
  const whole = !torn && typeof changes.at(-1) === "string" ? changes.slice(0, -1) : changes;
  return z.union([format2, format1]).safeParse([header, ...whole]).data;
}
