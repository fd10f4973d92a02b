import { z } from "zod";
import type { Observation } from "../../../src/convalesce/envelope.js";
import { joinChunks } from "../../../src/convalesce/join.js";
import type { Masker } from "../../../src/masking/masker.js";
import type { JsonObject } from "../../../src/platform/json.js";
import { exclusions, userMap } from "../../../src/run/record.js";
import { withoutFreeText } from "./free-text.js";

export const storedChunk = z.object({
  format: z.literal(1),
  payload: userMap,
  tool_version: z.string().nullish(),
  /** What the sender declared, by path in the whole payload. */
  excluded: exclusions,
  /** What the relay took out, by path in this chunk's. */
  withheld: exclusions,
  /** The chunk as it was sent, encrypted. The rest is then only its outline. */
  original: z.string().optional(),
  /** Of a chunk that was stored masked, with no original: its secrets, encrypted, and the chunks whose secrets it lacks. */
  sealed: z.string().optional(),
  masked_for: z.array(z.number()).optional(),
});

/** A chunk as it is kept on disk. */
export type StoredChunk = z.output<typeof storedChunk>;

export function asSent({ payload, tool_version, excluded = [] }: Observation): StoredChunk {
  return { format: 1, payload, tool_version, excluded, withheld: [] };
}

/** What may be read without the key: names, ids, statuses and times. */
export function outlineOf(chunk: StoredChunk, masker: Masker): StoredChunk {
  const outline = { ...chunk, payload: withoutFreeText(chunk.payload, "") as JsonObject };
  const withheld = Object.keys(chunk.payload).map((path) => ({
    path,
    reason: "text not recovered from stored chunks",
  }));
  return masked({ ...outline, withheld }, masker.knowing(masker.secretsIn(chunk.payload)));
}

export function masked({ payload, tool_version, excluded, withheld }: StoredChunk, masker: Masker): StoredChunk {
  const declared = [...withheld];
  const maskAll = (items: StoredChunk["withheld"]): StoredChunk["withheld"] =>
    items.map(({ path, reason }) => ({ path: masker.text(path), reason: masker.text(reason) }));
  return {
    format: 1,
    payload: masker.json(payload, (path, reason) => declared.push({ path, reason })),
    tool_version: tool_version && masker.text(tool_version),
    excluded: maskAll(excluded),
    withheld: maskAll(declared),
  };
}

/** The whole observation from all of its chunks, in order. */
export function joinStored(id: string, chunks: readonly StoredChunk[]): Observation {
  const envelope = { tool: "dagster", event: "run_status", observation_id: id, chunk_count: chunks.length };
  // A list that was split starts again at 0 in each chunk.
  const before = new Map<string, number>();
  const shifted = (_: string, key: string, index: string) => `${key}[${(before.get(key) ?? 0) + Number(index)}]`;
  const inWhole = (path: string): string => path.replace(/^(\w+)\[(\d+)\]/, shifted);
  return joinChunks(
    chunks.map(({ payload, tool_version, excluded, withheld }, index) => {
      const own = withheld.map(({ path, reason }) => ({ path: inWhole(path), reason }));
      for (const [key, part] of Object.entries(payload)) {
        if (Array.isArray(part)) before.set(key, (before.get(key) ?? 0) + part.length);
      }
      return { ...envelope, chunk_index: index, payload, tool_version, excluded: [...excluded, ...own] };
    }),
  );
}
