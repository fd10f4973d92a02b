// What Dagster's log tells of dbt's nodes.
import { isObject } from "../../platform/json.js";
import { DBT_FAILED, type DbtStep } from "../../run/dbt.js";
import { dbtFailuresIn } from "../../run/dbt-errors.js";
import { chainOf, isErrorInfo } from "../../run/error.js";
import { ATTR, EVENT, PREFIX } from "../names.js";
import { numberOf, textOf } from "../span.js";
import { blank, type DbtNode, hasFailed } from "./dbt-node.js";
import type { LoggedEvents } from "./event-log.js";
import type { Interval } from "./span-builder.js";

const INPUT_TAG = "dagster/input_data_version/";
/** How long after a node's end Dagster may hear of it. */
const LAG_SECONDS = 10;

/** Gives each event of a node to that node, and returns the nodes that only these events tell of. */
export function loggedNodes(logged: LoggedEvents[], byId: Map<string, DbtNode>): DbtNode[] {
  const nodes: DbtNode[] = [];
  const builders = new Map<string, DbtNode>();
  for (const item of logged) {
    const { name: kind, attributes: facts } = item.events[0] ?? {};
    const text = (label: string) => textOf(facts, PREFIX.metadata + label);
    const number = (label: string) => numberOf(facts, PREFIX.metadata + label);
    const [asset, check] = [textOf(facts, ATTR.assetKey), textOf(facts, ATTR.checkName)];
    const id = text("invocation_id") && text("unique_id");
    // The second is dbt Cloud's, and too common a name to go by alone.
    const seconds = number("Execution Duration") ?? (id ? (number("execution_duration") ?? 0) : undefined);
    const end = item.entry.timestamp;
    if (asset === undefined || seconds === undefined || seconds < 0 || seconds > end) continue;

    const key = `${text("invocation_id")} ${id}`;
    let node = id ? byId.get(key) : undefined;
    if (!node) {
      const [type, , name] = id?.split(".") ?? [];
      const status = text("status") ?? statusOf(facts?.[ATTR.checkPassed], facts?.[ATTR.checkSeverity]);
      node = { ...blank(name ?? check ?? asset, end - seconds, end), id, type, status };
      node.failures = number("dagster_dbt/failed_row_count");
      nodes.push(node);
      byId.set(key, node);
    }
    node.asset ??= asset;
    node.check ??= check;
    node.logged.push(item);
    if (node === nodes.at(-1)) {
      for (const input of kind === EVENT.materialization ? inputsOf(item) : [asset]) {
        const parent = builders.get(input);
        if (parent && parent !== node) node.parents.push(parent);
        else node.inputs.push(input);
      }
    }
    if (kind === EVENT.materialization) builders.set(asset, node);
  }
  return nodes;
}

function statusOf(passed: unknown, severity: unknown): string {
  if (passed === undefined) return "success";
  if (passed) return "pass";
  return severity === "WARN" ? "warn" : "fail";
}

function inputsOf({ entry }: LoggedEvents): string[] {
  const materialization = entry.dagster_event.event_specific_data?.materialization;
  const tags = isObject(materialization) && isObject(materialization.tags) ? Object.keys(materialization.tags) : [];
  return tags.filter((tag) => tag.startsWith(INPUT_TAG)).map((tag) => tag.slice(INPUT_TAG.length));
}

export function failureIn(logged: LoggedEvents[]): { message: string; time: number } | undefined {
  const entry = logged.findLast(({ events }) => events[0]?.name === EVENT.failure)?.entry;
  const error = entry?.dagster_event.event_specific_data?.error;
  const own = isErrorInfo(error) ? chainOf(error).find((link) => link.cls_name === DBT_FAILED) : undefined;
  return entry && own && { message: own.message, time: entry.timestamp };
}

/** Gives the failed nodes their words from the step's error, and returns those that only it tells of. */
export function failedNodes(logged: LoggedEvents[], nodes: DbtNode[]): DbtNode[] {
  const failure = failureIn(logged);
  if (!failure) return [];
  const byName = new Map(nodes.filter(hasFailed).map((node) => [node.name, node]));
  return dbtFailuresIn(failure.message).flatMap(({ name, type, status, message, seconds = 0 }) => {
    const node = byName.get(name);
    if (!node) return { ...blank(name, failure.time - seconds, failure.time), type, status, message };
    node.message ??= message;
    return [];
  });
}

/** An event comes late, so a node ended by the time that it came, and also by the time that its first child began. */
export function keepOrder(nodes: DbtNode[], step: Interval): void {
  const endBy = (node: DbtNode, time: number) => {
    if (node.estimated && node.end > time) [node.start, node.end] = [node.start - (node.end - time), time];
  };
  // The log does not say what an errored node was built from, so it may be any that ended about when this began.
  const errored = nodes.reduce((first, node) => (node.logged.length ? first : Math.min(first, node.start)), Infinity);
  for (const node of nodes.toReversed()) {
    if (node.logged.length > 0 && node.end < errored + LAG_SECONDS) endBy(node, errored);
    for (const parent of node.parents) endBy(parent, node.start);
  }
  for (const node of nodes) [node.start, node.end] = [Math.max(node.start, step.start), Math.max(node.end, step.start)];
}

const lastPart = (asset: string): string => asset.slice(asset.lastIndexOf("/") + 1);

export function skippedNodes(ran: DbtNode[], planned: string[], known: DbtStep | undefined, time: number): DbtNode[] {
  const built = new Set(
    ran.filter((node) => node.logged[0]?.events[0]?.name === EVENT.materialization).map((node) => node.asset),
  );
  const errored = new Set(ran.filter((node) => node.logged.length === 0).map((node) => node.name));
  const checked = new Set(ran.map((node) => `${node.asset} ${node.check ?? node.name}`));
  // The log does not say whether an asset is a model, a seed or a snapshot.
  const models = planned
    .filter((asset) => !built.has(asset) && !errored.has(lastPart(asset)))
    .map((asset) => ({ ...blank(lastPart(asset), time), asset }));
  const tests = (known?.checks ?? [])
    .filter(({ asset, name }) => !checked.has(`${asset} ${name}`) && !errored.has(name))
    .map(({ asset, name }) => ({ ...blank(name, time), type: "test", asset, check: name }));
  // Ids follow from the order, which must not depend on how the run was read.
  const sorted = (nodes: DbtNode[]) => nodes.sort((a, b) => (`${a.asset} ${a.name}` < `${b.asset} ${b.name}` ? -1 : 1));
  return [...sorted(models), ...sorted(tests)].map((node) => ({ ...node, status: "skipped" }));
}

/** Works out the asset, id and parent of nodes that left no event. A test's id ends in a hash, which nothing tells. */
export function identify(silent: DbtNode[], nodes: DbtNode[], planned: string[], known?: DbtStep): void {
  const [project, another] = new Set(nodes.flatMap((node) => node.id?.split(".")[1] ?? []));
  const assets = new Map(planned.map((asset) => [lastPart(asset), asset]));
  const tested = new Map(known?.checks.map(({ name, asset }) => [name, asset]));
  const isTest = (node: DbtNode) => node.type?.endsWith("test");
  for (const node of silent) {
    node.asset ??= (isTest(node) ? tested : assets).get(node.name);
    if (project && !another && node.type && !isTest(node)) node.id = `${node.type}.${project}.${node.name}`;
  }
  const builders = new Map(nodes.filter((node) => node.asset && !isTest(node)).map((node) => [node.asset, node]));
  for (const test of silent.filter(isTest)) {
    const parent = builders.get(test.asset);
    if (parent) test.parents.push(parent);
  }
}
