import type { Watching } from "../../alerts/source.js";
import type { Delivery } from "../../src/delivery/delivery.js";
import type { Exporter } from "../../src/pipeline/exporter.js";

/** What a command knows that a destination may want. */
export interface DestinationContext {
  command: "demo" | "send" | "serve" | "watch" | "check" | "spool";
  /** `--verbose` */
  verbose?: boolean;
  /** `check --notify`: send a real test message. */
  notify?: boolean;
  /** The webserver that is being watched. */
  dagsterUrl?: string;
  watching?: Watching;
  /** The relay's, which tells it from others that share its state. */
  port?: number;
  /** The command serves `/metrics`, so its runs are counted. */
  metrics?: boolean;
}

/** One thing that `dagspan check` tried. A failure's message gives the cause and the cure. */
export interface CheckResult {
  ok: boolean;
  message: string;
  /** What is missing though nothing is wrong, and how to add it. */
  advice?: string;
}

/**
 * What `--to NAME` means: the file `<NAME>.ts` beside this one exports it as `destination`. The file is loaded to ask
 * whether it is configured, so it imports its exporter only when one is wanted. A bad setting is a SettingError.
 */
export interface Destination {
  /** Whether the environment asks for it, so that this command uses it without `--to`. Absent: it never does. */
  isConfigured?(context: DestinationContext): boolean;
  /** Why it would take runs and send them nowhere, as a sentence. It is then left out. */
  switchedOff?(): string | undefined;
  createExporter(context: DestinationContext): Promise<Exporter & { deliveries?: Delivery[] }>;
  /** The effective settings by variable name, secrets hidden. */
  settings?(context: DestinationContext): Promise<Record<string, string | number | boolean>>;
  /** Tries each address, and touches no spool. */
  check?(context: DestinationContext): Promise<CheckResult[]>;
}
