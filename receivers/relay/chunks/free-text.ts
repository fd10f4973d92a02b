import { MASK } from "../../../src/masking/masker.js";
import { isObject, type Json, type JsonObject } from "../../../src/platform/json.js";

/** The fields in which Dagster keeps a name, an id or a word of its own. */
const STRUCTURAL =
  /^(?:\w+_(?:ids?|names?|keys?|type|to_execute)|name|key|kind|kind_value|step_kind_value|status|event_type_value|path|parts|severity|error_source|language|dialect|fingerprint|keyed_by)$/;
const IDENTIFIER = /^[\w.,[\]?/-]*$/;
/** Below these the user names the fields, so a name says nothing. */
const USER_MAPS = new Set([
  "tags",
  "metadata",
  "asset_metadata",
  "lineage",
  "cloud_environment",
  "run_config",
  "config",
]);
/** The tags that say where a run belongs, and whether it is the last try. */
const DAGSTER_TAG =
  /^\.?dagster\/(?:code_location|repository|partition|will_retry|\w*retr(?:y|ies)\w*|\w+_(?:name|id))$/;
/** Without its text, nothing can tell whether a hash is of a secret. */
const HASHES = new Set(["sha256", "file_sha256"]);

/** A part of a payload with `***` for all text but names, ids and statuses. Its shape, and so its references, stay. */
export function withoutFreeText(value: Json, field: string, isBelowUsers = false): Json {
  const isUsers = isBelowUsers || USER_MAPS.has(field);
  if (Array.isArray(value)) return value.map((item) => withoutFreeText(item, field, isUsers));
  if (isObject(value)) {
    const kept = Object.entries(value).filter(([name]) => !HASHES.has(name));
    return Object.fromEntries(kept.map(([name, item]) => [name, withoutFreeText(item, name, isUsers)])) as JsonObject;
  }
  if (value === null || value === "" || typeof value === "boolean" || field === "$id" || field === "$ref") return value;
  if (typeof value !== "string") return isUsers ? MASK : value;
  if (isUsers ? DAGSTER_TAG.test(field) : STRUCTURAL.test(field) && IDENTIFIER.test(value)) return value;
  return field.endsWith("_json_str") ? JSON.stringify(MASK) : MASK;
}
