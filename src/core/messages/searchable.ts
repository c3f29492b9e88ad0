import type { Condition } from '../dlq/condition.ts';
import { readExtras } from '../jobs/job-extras.ts';
import { type JsonHeaders, tagOf } from './headers.ts';
import { readJsonMetadata, storedBodyOf } from './message.ts';
import { maskHeaders } from './message-view.ts';

// The JSON that filters and clues see of a message.

export function testsHeader({ path }: Condition): boolean {
  return path[0] === '$headers';
}

/** Whether a job's extras decide the result. A path into the payload finds nothing in a body that is not JSON. */
export function needsExtras(condition: Condition): boolean {
  return condition.path.length === 0 || testsHeader(condition);
}

/** A body of text is one string, and a binary body is `null`. */
export function searchablePayloadOf(job: { payload: string; extras: string | null }): string {
  return storedBodyOf(job).encoding === 'base64' ? 'null' : job.payload;
}

/** A job's headers, with their names in lower case and their credentials masked. */
export function searchableHeadersOf(extras: string | null): string {
  const headers = Object.entries(maskHeaders(readJsonMetadata(readExtras(extras)).headers ?? {}));
  return objectText(headers.map(([name, value]) => [name.toLowerCase(), value]));
}

function objectText(fields: readonly (readonly [string, unknown])[]): string {
  return `{${fields.map(([name, value]) => `${JSON.stringify(name)}:${valueText(value)}`).join(',')}}`;
}

function valueText(value: unknown): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(valueText).join(',')}]`;
  const table = value as JsonHeaders;
  const tag = tagOf(table);
  if (tag === undefined) return objectText(Object.entries(table));
  const inner = table[tag];
  if (tag === '$table') return objectText(Object.entries(Object(inner)));
  if (tag === '$bigint') return String(inner);
  return JSON.stringify(tag === '$bytes' ? Buffer.from(String(inner), 'base64').toString() : inner);
}
