import { createHash } from "node:crypto";
import { accessSync, constants, existsSync, statSync } from "node:fs";
import { readdir, readFile, rename, rm } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { z } from "zod";
import { errorCode, syncFolder, UNFINISHED, unlessMissing, writeDurably } from "../platform/durable-file.js";
import { jsonOrText } from "../platform/json.js";
import { SettingError } from "../platform/settings.js";
import { type BatchFile, type BatchState, FORMAT_VERSION, parseBatchName, type StatedBatch } from "./batch-file.js";
import { Description, type Destination } from "./destination.js";
import { forEachYielding } from "./yielding.js";

const DESCRIPTION_FILE = "destination.json";
const FAULT_FILE = "fault.json";
const FOLDER_NAME = /^[a-z]+-[0-9a-f]{8}-[0-9a-f]{8}$/;

const Versioned = z.object({ version: z.literal(FORMAT_VERSION) });
const Fault = z.object({ cause: z.string(), fix: z.string().optional(), keyRefused: z.boolean().optional() });
export type Fault = z.infer<typeof Fault>;

/** The files of one destination: one address, with one credential. docs/delivery.md describes them. */
export class SpoolFolder {
  readonly path: string;
  readonly id: string;

  constructor(path: string) {
    this.path = resolve(path);
    this.id = basename(path);
  }

  static of(root: string, { name, format, address, credential = "" }: Destination): SpoolFolder {
    const hash = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 8);
    return new SpoolFolder(join(root, `${name}-${hash(`${format}\0${address}`)}-${hash(`${address}\0${credential}`)}`));
  }

  static async allIn(root: string): Promise<SpoolFolder[]> {
    const names = (await unlessMissing(readdir(root))) ?? [];
    return names.filter((name) => FOLDER_NAME.test(name)).map((name) => new SpoolFolder(join(root, name)));
  }

  get destinationName(): string {
    return this.id.slice(0, this.id.indexOf("-"));
  }

  hasAddressOf(other: SpoolFolder): boolean {
    return this.id.slice(0, -8) === other.id.slice(0, -8);
  }

  file(name: string): string {
    return join(this.path, name);
  }

  /** The batches come oldest first. */
  async list() {
    const listing = { batches: [] as BatchFile[], unfinished: [] as string[], described: false };
    const names = (await unlessMissing(readdir(this.path))) ?? [];
    await forEachYielding(names.sort(), (name) => {
      const batch = parseBatchName(name);
      if (batch) listing.batches.push(batch);
      else if (name.endsWith(UNFINISHED)) listing.unfinished.push(name);
      else if (name === DESCRIPTION_FILE) listing.described = true;
    });
    return listing;
  }

  /** False if the file has gone, which means that another process came first. */
  async rename(from: string, to: string, into: SpoolFolder = this): Promise<boolean> {
    return (await unlessMissing(rename(this.file(from), into.file(to)).then(() => true))) ?? false;
  }

  async moveTo(other: SpoolFolder, description: Description): Promise<void> {
    await other.describe(description);
    for (const { file } of (await this.list()).batches) await this.rename(file, file, other);
    await syncFolder(other.path);
    await this.setFault(undefined);
  }

  async requeueRefused(): Promise<void> {
    for (const { file, stem } of inState((await this.list()).batches, "refused"))
      await this.rename(file, `${stem}.waiting`);
  }

  description(): Promise<Description | undefined> {
    return this.#read(DESCRIPTION_FILE, Description);
  }

  describe({ name, label, unit, format }: Description): Promise<void> {
    return this.#write(DESCRIPTION_FILE, { name, label, unit, format });
  }

  /** Why the last attempt failed, whichever process made it. */
  fault(): Promise<Fault | undefined> {
    return this.#read(FAULT_FILE, Fault);
  }

  setFault(fault: Fault | undefined): Promise<void> {
    if (!fault) return rm(this.file(FAULT_FILE), { force: true });
    return this.#write(FAULT_FILE, { cause: fault.cause, fix: fault.fix, keyRefused: fault.keyRefused });
  }

  #write(name: string, fields: object): Promise<void> {
    return writeDurably(this.file(name), `${JSON.stringify({ version: FORMAT_VERSION, ...fields })}\n`);
  }

  /** These files only inform, so one that cannot be read counts as absent. */
  async #read<Value>(name: string, schema: z.ZodType<Value>): Promise<Value | undefined> {
    const text = await readFile(this.file(name), "utf8").catch(() => "");
    return schema.and(Versioned).safeParse(jsonOrText(text)).data;
  }
}

/** Finds out at start-up, without making anything, what the first write would find out later. */
export function assertWritable(folder: string): void {
  let nearest = resolve(folder);
  while (!existsSync(nearest) && nearest !== dirname(nearest)) nearest = dirname(nearest);
  let code: string | undefined = "ENOTDIR";
  try {
    accessSync(nearest, constants.W_OK);
    if (statSync(nearest).isDirectory()) return;
  } catch (error) {
    code = errorCode(error);
  }
  throw new SettingError(
    `The spool cannot be kept in ${folder} (${code}). Set DAGSPAN_STATE_DIR or the spool's folder to a writable place, or DAGSPAN_SPOOL=false on a host with no disk.`,
  );
}

export function inState<Batch extends StatedBatch>(batches: readonly Batch[], ...states: BatchState[]): Batch[] {
  return batches.filter(({ state }) => states.includes(state));
}
