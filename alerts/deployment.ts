import { randomUUID } from "node:crypto";
import { withoutLocalhost } from "../src/platform/localhost.js";
import { hashOf } from "./hash.js";
import type { Marks, State } from "./state.js";

export function addressMark(address: string | undefined): string | undefined {
  return address && hashOf(withoutLocalhost(address).replace(/\/+$/, ""));
}

/** The id of the deployment with these marks. The first is "", and owns what was stored before there were ids. */
export function deploymentOf({ deployments }: State, marks: Marks): string {
  const sharing = (mark: keyof Marks) => deployments.where((row) => Boolean(marks[mark]) && row[mark] === marks[mark]);
  const [found] = [...sharing("instance"), ...deployments.where((row) => agree(row, marks)), ...sharing("relay")];
  const [id, known] = found ?? [deployments.size === 0 ? "" : hashOf(randomUUID())];
  const { instance = known?.instance, relay = known?.relay, address = known?.address, prefix } = marks;
  const latest = { instance, relay, address, prefix };
  if (hashOf(latest) !== hashOf(known)) deployments.set(id, latest);
  return id;
}

/** The name of something, such as a job, within a deployment. */
export function within(deployment: string, name: string): string {
  return deployment ? hashOf(deployment, name) : name;
}

function agree(a: Marks, b: Marks): boolean {
  return (["instance", "address", "prefix"] as const).every((mark) => !a[mark] || !b[mark] || a[mark] === b[mark]);
}
