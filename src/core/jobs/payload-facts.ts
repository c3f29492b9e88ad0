import { LIMITS } from '../limits.ts';
import { cleanText } from '../text/clean-text.ts';
import { jsonSourceAt } from '../text/json-source.ts';
import { readExtras } from './job-extras.ts';

export const DEFAULT_SEARCH_KEYS: readonly string[] = [
  'message_id',
  'anonymous_id',
  'user_id',
  'messageId',
  'anonymousId',
  'userId',
];

/** What an entry can be found by, read from its payload at the first failure and after an edit. */
export interface PayloadFacts {
  /** The search keys that the payload has, by path. */
  readonly keys: Readonly<Record<string, string>>;
  readonly eventName: string | null;
  readonly eventType: string | null;
  readonly pipelineId?: string;
}

export function readPayloadFacts(
  text: string,
  searchKeys: readonly string[],
  extras: string | null = null,
): PayloadFacts {
  const payload: unknown = JSON.parse(text);
  const keys: Record<string, string> = {};
  for (const path of searchKeys) {
    const value = searchValue(payload, path, text);
    if (value !== undefined && value !== '' && value.length <= LIMITS.searchValueLength) keys[path] = value;
  }
  return {
    keys,
    eventName: label(child(payload, 'event')),
    eventType: label(child(payload, 'type')),
    pipelineId: readExtras(extras).pipeline,
  };
}

function searchValue(payload: unknown, path: string, text: string): string | undefined {
  const value = path.includes('.') ? path.split('.').reduce(child, payload) : child(payload, path);
  if (typeof value === 'string') return value;
  if (typeof value !== 'number') return undefined;
  // A 64-bit id has lost digits in parsing, so it is read from the text.
  return Number.isSafeInteger(value) ? String(value) : jsonSourceAt(text, path.split('.'));
}

function child(value: unknown, key: string): unknown {
  return typeof value === 'object' && value !== null ? (value as Record<string, unknown>)[key] : undefined;
}

function label(value: unknown): string | null {
  return typeof value === 'string' ? cleanText(value, LIMITS.searchValueLength) : null;
}
