import type { Attributes } from "@opentelemetry/api";
import { isObject, type Json, type JsonObject, setOwn } from "../../src/platform/json.js";
import { ATTR } from "../../src/spans/names.js";
import { isDefinitionMetadata } from "../../src/spans/parts/definitions.js";
import { metadataOf, putMetadata } from "../../src/spans/parts/named-values.js";
import { declared, pathStep, type Withheld } from "../../src/spans/withheld.js";
import { jsonEditor } from "../json-attribute.js";

type Filter = (attributes: Attributes, inSnapshot: boolean) => Attributes;

/** A job, its inputs and its outputs have `metadata`. A plan has the other names, for assets that were loaded from a cache. */
const METADATA = /^(?:extra_|reconstruction_)?metadata$/;
const METADATA_BY_NAME = "metadata_by_output_name";
/** Most snapshots have no entry under any of these, and are not parsed. An escape could spell one. */
const MAY_HOLD_ENTRIES = /metadata(?:_by_output_name)?"\s*:\s*\{\s*"|\\u00/;

/** Applies a filter for events' metadata to what rides as JSON: the snapshots, and the assets outside the run. */
export function definitionsEditor(filter: Filter): (attributes: Attributes) => Attributes {
  function editOne(parent: JsonObject, key: string, path: string, inSnapshot: boolean): Withheld[] {
    const metadata = parent[key];
    if (!isDefinitionMetadata(metadata)) return [];
    const attributes = {};
    putMetadata(attributes, metadata);
    const filtered = filter(attributes, inSnapshot);
    if (filtered !== attributes) setOwn(parent, key, metadataOf(filtered));
    return declared(filtered).map(({ reason }) => ({ path: path + pathStep(key), reason }));
  }
  const editEach = (map: Json | undefined, path: string, inSnapshot: boolean): Withheld[] =>
    isObject(map) ? Object.keys(map).flatMap((name) => editOne(map, name, path, inSnapshot)) : [];

  function editWithin(value: Json | undefined, path: string): Withheld[] {
    if (Array.isArray(value)) return value.flatMap((item, index) => editWithin(item, `${path}[${index}]`));
    if (!isObject(value)) return [];
    return Object.keys(value).flatMap((key) => {
      if (typeof value[key] !== "object" || value[key] === null) return [];
      if (METADATA.test(key)) return editOne(value, key, path, true);
      const below = path + pathStep(key);
      return key === METADATA_BY_NAME ? editEach(value[key], below, true) : editWithin(value[key], below);
    });
  }

  const [editAssets, editSnapshot] = [
    jsonEditor((map, path) => editEach(map, path, false)),
    jsonEditor(editWithin, MAY_HOLD_ENTRIES),
  ];
  return (attributes) =>
    editSnapshot(
      editSnapshot(editAssets(attributes, ATTR.restAssetMetadata), ATTR.restJobSnapshot),
      ATTR.restPlanSnapshot,
    );
}
