import { LRUCache } from "lru-cache";
import { looksGenerated } from "./generated.js";
import type { Hit } from "./hit.js";
import { marksIn } from "./marks.js";
import { ANY_VALUE, type Policy, type ValueTest } from "./policy.js";
import { matchFrom, type Rule, rules } from "./rules.js";
import { findInTables } from "./table-cells.js";
import type { Triggered } from "./triggers.js";

/** How many times over a rule may read a text again, to look inside values that proved harmless. */
const REREADS = 4;

/** The rules with no words of their own that can match a text with these marks. */
const rulesAboutNames = new LRUCache<number, readonly Rule[]>({
  max: 1024,
  memoMethod: (marks) => rules().rules.filter((rule) => !rule.needs && rule.mayMatch()(marks)),
});

/** Every credential that a rule or a user's pattern finds in plain text. Hits may overlap. */
export function findCredentials(text: string, policy: Policy, inError: boolean): readonly Hit[] {
  const earlier = policy.searched.get(text);
  if (earlier?.inError === inError) return earlier.hits;
  const hits = search(text, policy, inError);
  policy.searched.set(text, { inError, hits });
  return hits;
}

function search(text: string, policy: Policy, inError: boolean): Hit[] {
  const hits: Hit[] = [];
  const triggered = policy.triggers.find(text);
  for (const rule of rulesFor(triggered, text)) if (inError || !rule.inErrors) applyRule(rule, text, policy, hits);
  if (triggered?.named) findInRows(text, policy, hits);
  if (triggered?.named && inError) for (const hit of findInTables(text, policy)) hits.push(hit);
  for (const pattern of policy.patterns) {
    for (const match of text.matchAll(pattern)) {
      const [start, end] = match.indices?.[1] ?? [match.index, match.index + match[0].length];
      if (!/^\**$/.test(text.slice(start, end)) && !policy.exempts(text.slice(start, end))) hits.push({ start, end });
    }
  }
  return hits;
}

/** Credentials in a command whose arguments are joined by NUL. */
export function findInCommand(command: string, policy: Policy): Hit[] {
  const hits: Hit[] = [];
  for (const rule of rulesFor(policy.triggers.find(command), command))
    if (rule.command) applyRule(rule, command, policy, hits);
  return hits;
}

function rulesFor(triggered: Triggered | undefined, text: string): readonly Rule[] {
  if (!triggered) return [];
  const marks = triggered.named ? marksIn(text) : 0;
  const named = triggered.named ? (rulesAboutNames.get(marks) ?? rulesAboutNames.memo(marks)) : [];
  if (triggered.rules.size === 0) return named;
  return [...named, ...triggered.rules].sort((a, b) => a.order - b.order);
}

function applyRule(rule: Rule, text: string, policy: Policy, hits: Hit[]): void {
  const { after, unless, secret } = rule.patterns();
  let rereadable = REREADS * text.length;
  let from = 0;
  for (let lead = matchFrom(after, text, from); lead; lead = matchFrom(after, text, from)) {
    let at = lead.index + lead[0].length;
    from = Math.max(at, lead.index + 1);
    const name = lead.find((group, index) => index > 0 && group !== undefined);
    const test = name === undefined ? ANY_VALUE : policy.testFor(name);
    if (!test) continue;
    let value = unless && matchFrom(unless, text, at) ? null : matchFrom(secret, text, at);
    if (!rule.strict) value ??= keyAt(text, at);
    for (; value?.[0]; value = rule.repeat ? matchFrom(secret, text, at) : null) {
      at += value[0].length;
      const hit = hitIn(value, test, policy);
      // Text built to be read over and over is masked instead, so that time stays linear.
      if (!hit) rereadable -= value[0].length;
      if (hit) hits.push({ start: hit.start, end: hit.end, guess: rule.guess });
      else if (rereadable < 0) hits.push({ start: value.index, end: at, guess: true });
      if (hit || rereadable < 0 || rule.repeat) from = at;
    }
  }
}

/** What spares code, paths and prose must not spare a key that happens to start like them. */
function keyAt(text: string, at: number): RegExpExecArray | null {
  const key = matchFrom(rules().key, text, at);
  return key && looksGenerated(key[1] ?? "") ? key : null;
}

/** The values of an INSERT that stand in a secret's column. */
function findInRows(text: string, policy: Policy, hits: Hit[]): void {
  const { insert, rowPart } = rules();
  let at = 0;
  for (let lead = matchFrom(insert, text, at); lead; lead = matchFrom(insert, text, at)) {
    at = lead.index + lead[0].length;
    const tests = (lead[1] ?? "").split(",").map((column) => policy.testFor(column));
    let [depth, column] = [0, 0];
    for (let part = matchFrom(rowPart, text, at); part; part = matchFrom(rowPart, text, at)) {
      const mark = part[1];
      if (depth === 0 && mark !== "(" && mark !== ",") break;
      at += part[0].length;
      if (mark === "(") depth++;
      else if (mark === ")") depth--;
      else if (mark === "," && depth < 2) column = depth === 0 ? 0 : column + 1;
      const test = mark ? undefined : tests[column];
      const hit = test && depth < 3 && hitIn(part, test, policy);
      if (hit) hits.push(hit);
    }
  }
}

function hitIn(match: RegExpExecArray, test: ValueTest, policy: Policy): Hit | undefined {
  const range = match.indices?.find((group, index) => index > 0 && group !== undefined);
  if (!range) return undefined;
  const kept = policy.secretStart(match.input.slice(...range), test);
  return kept < 0 ? undefined : { start: range[0] + kept, end: range[1] };
}

/** The text with each hit replaced. Hits that overlap or touch count as one. */
export function replaceHits(text: string, hits: Hit[], replace: (secret: string) => string): string {
  const merged: Hit[] = [];
  for (const { start, end } of hits.toSorted((a, b) => a.start - b.start)) {
    const last = merged.at(-1);
    if (last && start <= last.end) last.end = Math.max(last.end, end);
    else merged.push({ start, end });
  }
  let result = "";
  let copied = 0;
  for (const { start, end } of merged) {
    result += text.slice(copied, start) + replace(text.slice(start, end));
    copied = end;
  }
  return result + text.slice(copied);
}
