import { z } from "zod";
import { type Origin, origin, type Position, position } from "./position.js";

/** How many sent runs are remembered, so that a second ending is noticed. */
const REMEMBERED_ENDINGS = 1000;

/** Why a run is owed: it is `new`, or `history`, or has had its notice for being `silent`. */
const standing = z.enum(["new", "history", "silent"]);
export type Standing = z.output<typeof standing>;

export const entry = z.object({
  begin: z.object({ destination: z.string(), origin }).optional(),
  position: position.optional(),
  add: z.array(z.tuple([z.string(), standing])).optional(),
  steps: z.array(z.tuple([z.string(), z.array(z.string())])).optional(),
  remove: z.array(z.string()).optional(),
  ended: z.array(z.tuple([z.string(), z.string()])).optional(),
  forgotten: z.number().optional(),
});
export type Entry = z.output<typeof entry>;

/** What one destination has had of one Dagster instance, and what it is owed. */
export interface Account {
  readonly id: number;
  readonly destination: string;
  readonly origin: Origin;
  position: Position;
  /** The runs that have been seen and not yet sent. One that has been sent lies behind the watermark. */
  readonly open: Map<string, Standing>;
  /** Of those, the steps that have gone out live. */
  readonly steps: Map<string, Set<string>>;
  /** How the latest runs had ended when they were sent, the oldest first. */
  readonly ended: Map<string, string>;
  /** Unix seconds. The runs that have left `ended` had ended by then. */
  forgotten?: number;
}

export function newAccount(id: number, { destination, origin }: NonNullable<Entry["begin"]>): Account {
  const position = { watermark: origin.newest, gaps: [] };
  return { id, destination, origin, position, open: new Map(), steps: new Map(), ended: new Map() };
}

export function enter(account: Account, entry: Entry): void {
  const { position, add = [], steps = [], remove = [], ended = [] } = entry;
  account.forgotten ??= entry.forgotten;
  if (position) account.position = position;
  for (const [id, why] of add) account.open.set(id, why);
  for (const [id, keys] of steps) account.steps.set(id, new Set([...(account.steps.get(id) ?? []), ...keys]));
  for (const [id, ending] of ended) {
    const wasKnown = account.ended.delete(id);
    // A replay must not push out the runs that have only just ended.
    if (!wasKnown && account.open.get(id) === "history" && account.ended.size >= REMEMBERED_ENDINGS) continue;
    account.ended.set(id, ending);
    const [oldest] = account.ended;
    if (!oldest || account.ended.size <= REMEMBERED_ENDINGS) continue;
    // A ledger may have forgotten runs before it kept this time.
    account.forgotten ??= Math.max(account.origin.time, ...[...account.ended.values()].map(endTimeOf));
    account.forgotten = Math.max(account.forgotten, endTimeOf(oldest[1]));
    account.ended.delete(oldest[0]);
  }
  for (const id of remove) {
    account.open.delete(id);
    account.steps.delete(id);
  }
}

export function endingOf({ status, endTime }: { status: string; endTime: number | null }): string {
  return `${status} ${endTime}`;
}

function endTimeOf(ending: string): number {
  return Number(ending.split(" ")[1]) || 0;
}

/** The one entry that makes this account. */
export function wholeOf({ destination, origin, position, open, steps, ended, forgotten }: Account): Entry {
  const sent = [...steps].map(([id, keys]): [string, string[]] => [id, [...keys]]);
  return { begin: { destination, origin }, position, add: [...open], steps: sent, ended: [...ended], forgotten };
}
