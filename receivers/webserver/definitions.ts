import { LRUCache } from "lru-cache";
import { z } from "zod";
import type { DagsterWebserver } from "../../src/dagster/webserver.js";
import { log, messageOf } from "../../src/platform/log.js";
import { originOf } from "../../src/run/origin.js";
import type { RunRecord } from "../../src/run/record.js";
import { unpacker } from "../debug-file/storage-format.js";
import { storedEntries, TABLE_ENTRIES } from "./metadata-entries.js";

const KEEP_MS = 5 * 60_000;
/** A code location that is being redeployed is soon back. */
const KEEP_MISSING_MS = 30_000;

const ASSETS = `query DagspanAssets($selector: RepositorySelector!) {
  repository: repositoryOrError(repositorySelector: $selector) { ... on Repository {
    assetNodes { assetKey { path } groupName metadataEntries { ${TABLE_ENTRIES} } } } } }`;

const LOADS = `query DagspanLoads {
  loads: locationStatusesOrError { ... on WorkspaceLocationStatusEntries { entries { name updateTimestamp } } } }`;
const load = z.object({ name: z.string(), updateTimestamp: z.number() });
const loadsAnswer = z.object({ loads: z.object({ entries: z.array(load) }) });

const unpack = unpacker(false);
/** An entry of a kind that was not asked for is empty. */
const metadataEntries = storedEntries.transform((entries) => {
  const known = entries.filter(({ entry_data }) => Object.keys(entry_data).length > 0);
  return Object.fromEntries(known.map(({ label, entry_data }) => [label, unpack(entry_data)]));
});

const asset = z.object({
  assetKey: z.object({ path: z.array(z.string()) }).transform(({ path }) => path.join(".")),
  groupName: z.string().nullable(),
  metadataEntries,
});
const assetsAnswer = z.object({ repository: z.object({ assetNodes: z.array(asset).optional() }) });

type Asset = z.output<typeof asset>;
type Definitions = Pick<RunRecord, "asset_group_names" | "asset_metadata">;

/** The groups and metadata of a code location's assets, as they are defined now. No debug file has them. */
export function definitionsReader(webserver: DagsterWebserver): (run: RunRecord) => Promise<Definitions> {
  const cache = new LRUCache<string, Definitions>({ max: 200, ttl: KEEP_MS });
  let loads: z.output<typeof load>[] = [];
  let loadsAt = 0;
  return async (run) => {
    const { location, repository = "__repository__" } = originOf(run);
    if (location === undefined) return {};
    // A run that began since the last look may be of code that was deployed since.
    if ((run.run_stats?.start_time ?? 0) > loadsAt) {
      loadsAt = webserver.now();
      loads =
        (await webserver.query(LOADS, {}, loadsAnswer, { timeoutMs: 3000 }).catch(() => undefined))?.loads.entries ??
        loads;
    }
    const key = `${repository}@${location} ${loads.find(({ name }) => name === location)?.updateTimestamp}`;
    const cached = cache.get(key);
    if (cached) return cached;
    const assets = await ask(webserver, location, repository);
    const definitions = definitionsOf(assets ?? []);
    cache.set(key, definitions, { ttl: assets ? KEEP_MS : KEEP_MISSING_MS });
    return definitions;
  };
}

/** Nothing, if the code location is gone or broken: the run matters more. */
async function ask(webserver: DagsterWebserver, location: string, repository: string): Promise<Asset[] | undefined> {
  const selector = { repositoryLocationName: location, repositoryName: repository };
  try {
    return (await webserver.query(ASSETS, { selector }, assetsAnswer)).repository.assetNodes;
  } catch (error) {
    webserver.signal?.throwIfAborted();
    log.warn(`Runs of ${location} go without asset groups and definition metadata for now. ${messageOf(error)}`);
    return undefined;
  }
}

function definitionsOf(assets: Asset[]): Definitions {
  const groups = assets.flatMap(({ assetKey, groupName }) => (groupName ? [[assetKey, groupName]] : []));
  const metadata = assets.flatMap(({ assetKey, metadataEntries: entries }) =>
    Object.keys(entries).length > 0 ? [[assetKey, entries]] : [],
  );
  return {
    ...(groups.length > 0 && { asset_group_names: Object.fromEntries(groups) }),
    ...(metadata.length > 0 && { asset_metadata: Object.fromEntries(metadata) }),
  };
}
