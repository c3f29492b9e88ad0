import { LIMITS } from '../../core/limits.ts';
import { mapValues } from '../../core/map-values.ts';
import { type HeaderValue, isTable, type MessageHeaders } from '../../core/messages/headers.ts';

// Converts between the values of amqplib's tables and those of Reprise's headers. amqplib writes a value with an explicit
// type as `{ '!': type, value }`. A decimal, and a table that has a field named "!", are stored in that form.

const TOO_DEEP = '[nested too deeply to keep]';

export function fromFieldTable(table: Readonly<Record<string, unknown>>, depth = 1): MessageHeaders {
  return mapValues(table, (value) => fromFieldValue(value, depth));
}

export function toFieldTable(headers: MessageHeaders, leftOut?: RegExp): Record<string, unknown> {
  return mapValues(headers, (value, name) => (leftOut?.test(name) ? undefined : toFieldValue(value)));
}

function fromFieldValue(value: unknown, depth: number): HeaderValue {
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return value as HeaderValue;
  if (depth > LIMITS.jsonDepth) return TOO_DEEP;
  if (Array.isArray(value)) return value.map((item) => fromFieldValue(item, depth + 1));
  const table = value as Record<string, unknown>;
  const { '!': type, value: inner } = table;
  if (type === 'table') return { '!': type, value: fromFieldTable(inner as typeof table, depth + 2) };
  const time = type === 'timestamp' && new Date(Number(inner) * 1000);
  return time && !Number.isNaN(time.getTime()) ? time : fromFieldTable(table, depth + 1);
}

function toFieldValue(value: HeaderValue | undefined): unknown {
  // amqplib would choose the smallest type that fits, and typed consumers seldom expect a byte or a short.
  if (typeof value === 'number') return Object.is(value, value | 0) ? { '!': 'int', value } : value;
  if (typeof value === 'bigint') return { '!': 'long', value };
  if (value instanceof Date) return { '!': 'timestamp', value: Math.floor(value.getTime() / 1000) };
  if (Array.isArray(value)) return value.map(toFieldValue);
  if (!isTable(value)) return value;
  if (value['!'] === 'table' && isTable(value.value)) return { '!': 'table', value: toFieldTable(value.value) };
  return '!' in value ? value : toFieldTable(value);
}
