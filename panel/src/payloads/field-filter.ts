import type { Node } from 'jsonc-parser';
import { ANY, formatCondition, type Path } from '../../../src/core/dlq/condition.ts';
import { type JsonPath, sourceOf } from './json-node.ts';

/** A longer value would make a condition that the API refuses, so only its start is looked for. */
const LONGEST_VALUE = 150;

/** The path in any element of each list, since other payloads may have the same value at another position. */
export function inAnyElement(path: JsonPath): Path {
  return path.map((step) => (typeof step === 'number' ? ANY : step));
}

/** The `where` condition that finds the payloads in which this field is the same. */
export function conditionFor(field: JsonPath, node: Node, text: string): string {
  const path = inAnyElement(field);
  if (node.type !== 'string' && node.type !== 'number' && node.type !== 'boolean')
    return formatCondition({ path, operator: ':', value: node.type as 'null' | 'object' | 'array' });
  const value: string = node.type === 'string' ? node.value : sourceOf(text, node);
  if (value.length <= LONGEST_VALUE) return formatCondition({ path, operator: '=', value });
  return formatCondition({ path, operator: '~', value: value.slice(0, LONGEST_VALUE).replace(/\p{Surrogate}$/u, '') });
}
