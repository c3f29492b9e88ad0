import { jsonSourceAt } from '../text/json-source.ts';

/** The value at a dotted path in a parsed payload. */
export function valueAt(payload: unknown, path: string): unknown {
  return path.includes('.') ? path.split('.').reduce(child, payload) : child(payload, path);
}

/** The string or the number at a dotted path, as text. `text` is the JSON that `payload` was parsed from. */
export function identifierAt(payload: unknown, path: string, text: string): string | undefined {
  const value = valueAt(payload, path);
  if (typeof value === 'string') return value;
  if (typeof value !== 'number') return undefined;
  // A 64-bit id has lost digits in parsing, so it is read from the text.
  return Number.isSafeInteger(value) ? String(value) : jsonSourceAt(text, path.split('.'));
}

function child(value: unknown, key: string): unknown {
  return typeof value === 'object' && value !== null && Object.hasOwn(value, key)
    ? (value as Record<string, unknown>)[key]
    : undefined;
}
