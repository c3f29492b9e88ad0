import { ANY } from '../../../../src/core/dlq/condition.ts';
import { parsePath } from '../../../../src/core/dlq/parse-condition.ts';
import { isJsonNumber } from '../../../../src/core/text/json-number.ts';
import { jsonProblem } from '../entry/json-problem.ts';

/** What a rule can do to a field, and what the form calls it. */
export const FIX_ACTIONS = {
  text: 'Set to text',
  number: 'Set to number',
  json: 'Set to JSON',
  copy: 'Copy from',
  move: 'Rename to',
  remove: 'Remove',
} as const;

/** One change, as it is typed in the form. `value` is another field for `copy` and `move`. */
export interface FixRule {
  readonly field: string;
  readonly action: keyof typeof FIX_ACTIONS;
  readonly value: string;
}

/** Why a field of a rule cannot be used, if it cannot. */
export function fieldProblem(field: string): string | undefined {
  try {
    const path = parsePath(field);
    if (path.length === 0) return 'Name a field, such as order.currency.';
    return path.includes(ANY)
      ? 'A patch changes one element of a list: write its position, as in items.0.sku.'
      : undefined;
  } catch (error) {
    return (error as Error).message.replace(/^a/, 'A');
  }
}

/** Why the value of a rule cannot be used, if it cannot. */
export function valueProblem({ action, value }: FixRule): string | undefined {
  if (action === 'number') return isJsonNumber(value.trim()) ? undefined : 'Write a number, such as 100 or -0.5.';
  if (action === 'json') return jsonProblem(value);
  return action === 'copy' || action === 'move' ? fieldProblem(value) : undefined;
}

export function isComplete(rule: FixRule): boolean {
  return !fieldProblem(rule.field) && !valueProblem(rule);
}

/**
 * The patch for complete rules, as JSON text, so that numbers stay as they were typed. It is a merge patch wherever one
 * means the same, since that also works on payloads that lack the field or the object around it.
 */
export function patchOf(rules: readonly FixRule[]): string {
  const changes = rules.map((rule) => ({ rule, path: stepsOf(rule.field), json: jsonOf(rule) }));
  const canMerge = changes.every(({ rule: { action }, path, json }) => {
    // In a merge patch, null removes a field, an object is merged into the old one, and a list has no positions.
    const isPlainValue = action === 'remove' || (json !== undefined && !/^(null|\{)/.test(json));
    const around = changes.filter((other) => other.path.every((step, index) => step === path[index]));
    return isPlainValue && !path.some(isPosition) && around.length === 1;
  });
  if (canMerge) return mergePatch(changes.map(({ path, json = 'null' }) => ({ path, json })));
  return `[${changes.map(({ rule, path, json }) => operation(rule, path, json)).join(',')}]`;
}

function mergePatch(changes: readonly { path: readonly string[]; json: string }[]): string {
  if (changes[0]?.path.length === 0) return changes[0].json;
  const members = [...new Set(changes.map(({ path }) => path[0]))].map((name) => {
    const inside = changes.flatMap(({ path: [first, ...path], json }) => (first === name ? [{ path, json }] : []));
    return `${JSON.stringify(name)}:${mergePatch(inside)}`;
  });
  return `{${members.join(',')}}`;
}

function operation({ action, value }: FixRule, steps: readonly string[], json: string | undefined): string {
  const path = pointerTo(steps);
  if (action === 'remove') return `{"op":"remove","path":${path}}`;
  if (action === 'move') return `{"op":"move","from":${path},"path":${pointerTo(stepsOf(value))}}`;
  if (action === 'copy') return `{"op":"copy","from":${pointerTo(stepsOf(value))},"path":${path}}`;
  // At a position in a list, `add` would insert an element.
  return `{"op":"${isPosition(steps.at(-1) ?? '') ? 'replace' : 'add'}","path":${path},"value":${json}}`;
}

function jsonOf({ action, value }: FixRule): string | undefined {
  if (action === 'text') return JSON.stringify(value);
  return action === 'number' || action === 'json' ? value.trim() : undefined;
}

function stepsOf(field: string): string[] {
  return parsePath(field).map(String);
}

function isPosition(step: string): boolean {
  return /^\d+$/.test(step);
}

/** A JSON Pointer (RFC 6901), in quotes. */
function pointerTo(steps: readonly string[]): string {
  return JSON.stringify(steps.map((step) => `/${step.replaceAll('~', '~0').replaceAll('/', '~1')}`).join(''));
}
