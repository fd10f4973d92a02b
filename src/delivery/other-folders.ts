import { dirname } from "node:path";
import type { Log } from "../platform/log.js";
import type { Delivery } from "./delivery.js";
import { SpoolFolder } from "./spool-folder.js";
import { holdingsOf, waits } from "./status.js";

/** The folders of one exporter's kind of destination that were filled under other addresses or keys. */
async function otherFolders(deliveries: readonly Delivery[]): Promise<SpoolFolder[]> {
  const own = deliveries.flatMap(({ folder }) => folder ?? []);
  const all = own[0] ? await SpoolFolder.allIn(dirname(own[0].path)) : [];
  return all.filter(
    ({ id, destinationName }) => destinationName === own[0]?.destinationName && !own.some((ours) => ours.id === id),
  );
}

/** Another address, or another key for this one, may well be another account, so only a person moves what waits. */
export async function pointOutOtherFolders(deliveries: readonly Delivery[], log: Log): Promise<void> {
  for (const other of await otherFolders(deliveries)) {
    const { waiting } = holdingsOf((await other.list()).batches);
    if (waiting === 0) continue;
    const { label = "another address", unit = "item" } = (await other.description()) ?? {};
    const owner = deliveries.some(({ folder }) => folder?.hasAddressOf(other)) ? "another key" : label;
    log.warn(
      `${waits(waiting, unit)} in the spool for ${owner}. If that setting was wrong or has been replaced, run \`dagspan spool flush --from ${other.id}\`.`,
      { folder: other.id },
    );
  }
}
