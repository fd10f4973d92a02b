import { z } from "zod";

/** One thing to deliver, already processed. It is delivered, or set aside, as a whole. */
export interface Item {
  /** Usually one. Several, such as a run's chunks, go in order and may take several requests. */
  readonly parts: readonly Buffer[];
  /** How many of the destination's units it holds. */
  readonly count: number;
}

/** A `cause` is whole sentences. It is logged and stored, so it must hold no secret. */
export type SendResult =
  // `unwanted` is why the destination takes no data of this kind. That is told once, and is no failure.
  | { status: "success"; rejected?: Rejected; unwanted?: string }
  | Retryable
  // The data itself is at fault: the request is split, and what is still refused is set aside.
  | { status: "refused"; cause: string };

/** Units that the destination says it threw away, in an answer that must not be retried. */
export type Rejected = { count: number; cause: string };

/** The data is kept and sent again. */
export interface Retryable {
  status: "retryable";
  cause: string;
  retryAfterMs?: number;
  /** What a person must do first, such as `fix CONVALESCE_INGEST_KEY`. A flush does not wait for that. */
  fix?: string;
  /** The credential is wrong. A new one may be another account's, so what waits follows it only when a person says so. */
  keyRefused?: boolean;
  /** The protocol calls for no retry, so an item that keeps getting this answer while others pass is set aside. */
  mayBeData?: boolean;
}

export interface Limits {
  /** The most parts in one request. */
  readonly maxItems: number;
  /** The most bytes of parts in one request. A larger part goes alone. */
  readonly maxBytes: number;
}

/** What a spool folder says of its destination. */
export const Description = z.object({
  /** As after `--to`. Also the component in the counters. */
  name: z.string(),
  /** Tells a person which one this is, such as the host. It holds no secret. */
  label: z.string(),
  /** What an item's count counts, in the singular: `run`, `span`, `alert`. */
  unit: z.string(),
  /** How the parts are encoded. Data never moves between folders of different formats. */
  format: z.string(),
});
export type Description = Readonly<z.infer<typeof Description>>;

export interface Destination extends Description, Limits {
  /** With the credential, decides the spool folder. Only a short hash of each is stored. */
  readonly address: string;
  readonly credential?: string;
  /** One request at a time, oldest first. Otherwise several go at once, and one that fails steps aside. */
  readonly inOrder?: boolean;
  /** Sends one request, within a time-out of its own. A throw, such as an HttpFault, is retryable and gives the cause. */
  send(parts: Buffer[], signal: AbortSignal): Promise<SendResult>;
  close?(): Promise<void>;
}

export function requestsAtOnce({ inOrder }: Destination): number {
  return inOrder ? 1 : 4;
}

export function totalCount(items: readonly { count: number }[]): number {
  return items.reduce((sum, item) => sum + item.count, 0);
}
