import { type Node, textOfTree, treeOfText } from "../../../src/masking/json-tree.js";
import { MASK } from "../../../src/masking/masker.js";
import { pathStep } from "../../../src/spans/withheld.js";
import { ECHO_HINTS, maskEchoes } from "./echoes.js";
import { EMAIL_HINT, maskEmails } from "./emails.js";
import { FIELD_HINT, isPersonalField, maskFields, PERSONAL_WORD } from "./fields.js";
import { maskNumbers, NUMBER_HINT } from "./numbers.js";
import { maskTables, TABLE_HINT } from "./tables.js";

/** The text, and the path of each change inside it. */
export interface Masked {
  text: string;
  paths: string[];
}

/** A mask shortens the text, which can bring a telling word within reach of another value. */
const MAX_PASSES = 8;
/** The secrets' stage has masked whole what is nested deeper. */
const MAX_DEPTH = 200;
const PATH_CHARS = 1000;
const HINTS = [EMAIL_HINT, FIELD_HINT, NUMBER_HINT, ...ECHO_HINTS, TABLE_HINT];

/** Members and tags by which Dagster tells one thing from another. */
export const IDENTIFYING =
  /^(?:(?:step|mapping|asset)_keys?(?:_to_execute)?|(?:\w+_)?run_id|(?:job|op|location|repository)_name|(?:dagster\/)?(?:asset_)?partition(?:_keys?|_range_\w+|\/.*)?|\.dagster\/repository|dagster\/code_location)$/;

function untilSettled(text: string, mask: (text: string) => string): string {
  let result = text;
  for (let pass = 0, last = ""; pass < MAX_PASSES && result !== last; pass++) [last, result] = [result, mask(result)];
  return result;
}

const byShape = (text: string): string => maskNumbers(maskEmails(text));

/** Only what is personal by its shape. */
export const maskShapes = (text: string): string => untilSettled(text, byShape);

// Tables come first, since any other mask puts their columns out of line.
export const maskProse = (text: string): string =>
  untilSettled(text, (current) => maskFields(byShape(maskEchoes(maskTables(current)))));

/** A first look, false only when the JSON text holds nothing to mask. It need not be valid. */
export function mayBePersonal(json: string): boolean {
  const plain = json.includes("\\") ? json.replace(/\\[nrt]/g, "\n").replaceAll("\\", "") : json;
  return HINTS.some((hint) => hint.test(plain));
}

/** JSON text is read by structure and stays valid. `name` is what the text stands under. */
export function maskText(text: string, name = ""): Masked {
  const paths: string[] = [];
  if (text.startsWith('{"') && text.endsWith("}") && !mayBePersonal(text)) return { text, paths };
  return { text: read(text, { name, path: "", depth: 0, paths }), paths };
}

interface Place {
  name: string;
  path: string;
  depth: number;
  paths: string[];
  isOfPerson?: () => boolean;
}

function read(text: string, place: Place): string {
  const tree = treeOfText(text);
  if (tree) {
    visit(tree, place);
    return textOfTree(tree, text);
  }
  const masked = isPersonalField(place.name, text, place.isOfPerson) ? MASK : maskProse(text);
  if (masked !== text) place.paths.push(place.path);
  return masked;
}

function visit(node: Node, place: Place): void {
  const { keys, children, value } = node;
  const depth = place.depth + 1;
  if (depth > MAX_DEPTH) return;
  if (keys && children) visitObject(keys, children, { ...place, depth });
  else if (children) {
    for (const [index, item] of children.entries()) visit(item, { ...place, depth, path: `${place.path}[${index}]` });
  } else if (typeof value === "string") {
    // A number under `run_id` is told from a card's by its name alone.
    if (/^\d+$/.test(value) && /(?:^|_)ids?$/.test(place.name) && !PERSONAL_WORD.test(place.name)) return;
    const masked = read(value, { ...place, depth });
    if (masked !== value) node.masked = masked;
  }
}

function visitObject(keys: Node[], children: Node[], place: Place): void {
  const names = keys.map(({ value }) => String(value));
  const label = children[names.indexOf("name")]?.value;
  let hasPersonalField: boolean | undefined;
  const isOfPerson = (): boolean => (hasPersonalField ??= names.some((name) => PERSONAL_WORD.test(name)));
  for (const [index, child] of children.entries()) {
    const [key, name = ""] = [keys[index], names[index]];
    if (!key || IDENTIFYING.test(name)) continue;
    const shown = maskShapes(name);
    // Two addresses must not become one key.
    if (shown !== name) key.masked = `${shown} (${index})`;
    const path = place.path.length > PATH_CHARS ? place.path : place.path + pathStep(key.masked ?? name);
    if (shown !== name) place.paths.push(path);
    const isJson = name.endsWith("_json_str");
    const isLabelled = typeof label === "string" && (isJson || name === "value");
    visit(child, { ...place, name: isLabelled ? label : name, path, isOfPerson });
    // Dagster parses a default again, so a masked number becomes JSON text.
    if (isJson && child.masked === MASK) child.masked = JSON.stringify(MASK);
  }
}
