import { ANY, type JsonType, type Path } from '../dlq/condition.ts';
import type { RowSet, Sample } from './sample.ts';

/** The values at one path, apart from null, each with its row. Inside a list, a row may have many. */
interface Values {
  readonly rows: number[];
  readonly values: unknown[];
}

/** One path, and what the sample's payloads have there. */
export interface Field extends Values {
  readonly path: Path;
  /** The rows that the condition `!path` matches. */
  readonly missing: RowSet;
}

const MOST_DEPTH = 10;
const LONGEST_NAME = 100;
/** A field that is rarer than this in both groups cannot be a clue. That also skips names that are really ids. */
const LEAST_SHARE = 0.1;

/** Every field that is common in the sample's failures or its successes, with the payload itself first. */
export function fieldsOf(sample: Sample): Generator<Field> {
  const root: Values = { rows: [], values: [] };
  const missing = new Uint8Array(sample.size);
  for (const [row, text] of sample.payloads.entries()) if (!add(root, row, JSON.parse(text))) missing[row] = 1;
  return fieldAndChildren(sample, { ...root, path: [], missing });
}

export function typeOf(value: unknown): JsonType {
  return Array.isArray(value) ? 'array' : (typeof value as JsonType);
}

function* fieldAndChildren(sample: Sample, field: Field): Generator<Field> {
  yield field;
  if (field.path.length >= MOST_DEPTH || !field.values.some((value) => typeof value === 'object')) return;
  const members = new Map<string, Values>();
  const elements: Field = { path: [...field.path, ANY], rows: [], values: [], missing: field.missing.slice() };
  const perRow = new Int32Array(sample.size);
  for (const [index, value] of field.values.entries()) {
    const row = field.rows[index] as number;
    perRow[row] = (perRow[row] as number) + 1;
    if (!Array.isArray(value) || value.length === 0) elements.missing[row] = 1;
    if (Array.isArray(value)) {
      for (const element of value) if (!add(elements, row, element)) elements.missing[row] = 1;
    } else if (typeof value === 'object') addMembers(members, row, value as Record<string, unknown>);
  }
  if (isCommon(sample, elements)) yield* fieldAndChildren(sample, elements);
  for (const [name, member] of members) {
    if (name.length > LONGEST_NAME || !isCommon(sample, member)) continue;
    const lacking = perRow.slice();
    for (const row of member.rows) lacking[row] = (lacking[row] as number) - 1;
    const missing = field.missing.map((above, row) => (above || lacking[row] ? 1 : 0));
    yield* fieldAndChildren(sample, { rows: member.rows, values: member.values, path: [...field.path, name], missing });
  }
}

function addMembers(members: Map<string, Values>, row: number, object: Record<string, unknown>): void {
  for (const name in object) {
    let member = members.get(name);
    if (!member) {
      member = { rows: [], values: [] };
      members.set(name, member);
    }
    add(member, row, object[name]);
  }
}

/** Returns false for null, which counts as missing. */
function add({ rows, values }: Values, row: number, value: unknown): boolean {
  if (value === null) return false;
  rows.push(row);
  values.push(value);
  return true;
}

function isCommon({ failed, failures, successes }: Sample, { rows }: Values): boolean {
  let [inFailures, inSuccesses] = [0, 0];
  for (let index = 0; index < rows.length; index++) {
    if (rows[index] === rows[index - 1]) continue;
    if (failed[rows[index] as number]) inFailures++;
    else inSuccesses++;
  }
  return inFailures >= Math.max(2, LEAST_SHARE * failures) || inSuccesses >= Math.max(2, LEAST_SHARE * successes);
}
