import { LIMITS } from "../../src/input/limits.js";

const MIB = 2 ** 20;
const HOUR_MS = 3_600_000;

/** Beside the LIMITS that hold for any input. docs/operations.md states them. */
export const RELAY_LIMITS = {
  observationsInRequest: 50,
  /** A request that is passed on to Convalesce, and its answer. */
  passedBytes: MIB,
  bodyMs: 60_000,
  bodySilenceMs: 10_000,
  /** The bodies of all requests in flight, as they came over the wire. */
  wireBytes: LIMITS.uncompressedBytes + 64 * MIB,
  /** Parsed bodies, and again the runs made from them. */
  memoryBytes: 32 * MIB,
  /** Under the 10 s after which Convalesce's client gives up, so that it hears why. */
  memoryWaitMs: 4000,
  rememberedIds: 20_000,
  /** Uncompressed, without those that were set aside. */
  chunkStoreBytes: 1024 * MIB,
  /** Convalesce's client sends what it has spooled only when another run ends, which may be after a weekend. */
  chunkExpiryMs: 72 * HOUR_MS,
};

export type RelayLimits = typeof RELAY_LIMITS;
