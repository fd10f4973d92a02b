import { readdir, readFile, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { documentsIn } from "../../../src/input/documents.js";
import { checked, InputError } from "../../../src/input/limits.js";
import { isMissing, UNFINISHED, unlessMissing, writeDurably } from "../../../src/platform/durable-file.js";
import { isObject, stringifyJson } from "../../../src/platform/json.js";
import { type StoredChunk, storedChunk } from "./stored-chunk.js";

/** What a chunk's file name says, so that a listing reads no file. */
export interface ChunkName {
  /** The digest of the observation's id. */
  key: string;
  index: number;
  total: number;
  bytes: number;
}

/** What the folder has of one observation. */
export interface Held {
  key: string;
  names: ChunkName[];
  /** It was recorded whole. Without this mark, a repeated chunk would wait as a run of its own. */
  done: boolean;
  /** Its other chunks were given up on, and the user was told. */
  aside: boolean;
}

type Mark = "done" | "aside";

const CHUNK = /^([0-9a-f]{64})\.(\d+)-of-(\d+)\.(\d+)\.json\.gz$/;
const MARK = /^([0-9a-f]{64})\.(?:done|aside)$/;
/** A younger file may be one that another relay is writing. */
const ABANDONED_MS = 600_000;
const compress = promisify(gzip);

export const bytesOf = ({ names }: Held): number => names.reduce((sum, { bytes }) => sum + bytes, 0);

/** The files of the chunk store. Another relay may add or remove one at any moment. */
export class ChunkFolder {
  constructor(readonly path: string) {}

  async list(): Promise<Map<string, Held>> {
    const listing = new Map<string, Held>();
    for (const name of await this.#files()) {
      const [, key, index, total, bytes] = CHUNK.exec(name) ?? MARK.exec(name) ?? [];
      if (key === undefined) continue;
      const held = listing.get(key) ?? { key, names: [], done: false, aside: false };
      listing.set(key, held);
      if (index === undefined) held[name.endsWith(".done") ? "done" : "aside"] = true;
      else held.names.push({ key, index: Number(index), total: Number(total), bytes: Number(bytes) });
    }
    return listing;
  }

  /** Clears what a crash left half written. */
  async tidy(): Promise<void> {
    for (const name of (await this.#files()).filter((name) => name.endsWith(UNFINISHED))) {
      const path = join(this.path, name);
      if ((await ageOf(path)) > ABANDONED_MS) await rm(path, { force: true });
    }
  }

  /** The time since it was recorded, or else since it last gained a chunk. */
  async idleMs({ key, names, done }: Held): Promise<number> {
    const paths = done ? [join(this.path, `${key}.done`)] : names.map((name) => this.#pathOf(name));
    return Math.min(...(await Promise.all(paths.map(ageOf))));
  }

  /** Names a run for the user, as far as its chunks tell. */
  async describe({ key, names }: Held): Promise<string> {
    let title = "A run whose id was in a missing chunk";
    for (const name of names.toSorted((a, b) => a.index - b.index)) {
      const run = (await this.read(name))?.payload.dagster_run;
      if (!isObject(run) || typeof run.run_id !== "string") continue;
      title = `Run ${run.run_id.slice(0, 100)}`;
      break;
    }
    return `${title}, with ${names.length} of its ${names[0]?.total} chunks in ${join(this.path, key)}.*`;
  }

  async write(name: ChunkName, chunk: StoredChunk): Promise<void> {
    await writeDurably(this.#pathOf(name), await compress(stringifyJson(chunk), { level: 1 }));
  }

  /** Undefined if the file is gone or damaged, which gzip's checksum shows. */
  async read(name: ChunkName): Promise<StoredChunk | undefined> {
    try {
      const [document] = documentsIn(await readFile(this.#pathOf(name)));
      return checked(storedChunk, document?.parse(), "the chunk");
    } catch (error) {
      if (error instanceof InputError || isMissing(error)) return undefined;
      throw error;
    }
  }

  remove(name: ChunkName): Promise<void> {
    return rm(this.#pathOf(name), { force: true });
  }

  /** Removes all that it has of a run, but for the mark that it is done. */
  async discard({ key, names, aside }: Held): Promise<void> {
    for (const name of names) await this.remove(name);
    if (aside) await this.unmark(key, "aside");
  }

  mark(key: string, mark: Mark): Promise<void> {
    return writeDurably(join(this.path, `${key}.${mark}`), '{"format":1}\n');
  }

  unmark(key: string, mark: Mark): Promise<void> {
    return rm(join(this.path, `${key}.${mark}`), { force: true });
  }

  async #files(): Promise<string[]> {
    return (await unlessMissing(readdir(this.path))) ?? [];
  }

  #pathOf({ key, index, total, bytes }: ChunkName): string {
    return join(this.path, `${key}.${index}-of-${total}.${bytes}.json.gz`);
  }
}

async function ageOf(path: string): Promise<number> {
  const file = await unlessMissing(stat(path));
  return file ? Date.now() - file.mtimeMs : 0;
}
