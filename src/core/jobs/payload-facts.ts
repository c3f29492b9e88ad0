import { LIMITS } from '../limits.ts';
import { cleanText } from '../text/clean-text.ts';
import { readExtras } from './job-extras.ts';
import { identifierAt, valueAt } from './payload-path.ts';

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
  /** The paths that were looked for. If the payload has a value at one of them, it is in `keys`. */
  readonly paths: readonly string[];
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
    const value = identifierAt(payload, path, text);
    if (value !== undefined && value !== '' && value.length <= LIMITS.searchValueLength) keys[path] = value;
  }
  return {
    keys,
    paths: searchKeys,
    eventName: label(valueAt(payload, 'event')),
    eventType: label(valueAt(payload, 'type')),
    pipelineId: readExtras(extras).pipeline,
  };
}

function label(value: unknown): string | null {
  return typeof value === 'string' ? cleanText(value, LIMITS.searchValueLength) : null;
}
