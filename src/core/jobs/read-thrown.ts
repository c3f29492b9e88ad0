import type { StandardSchemaV1 } from '@standard-schema/spec';
import { describeIssues, MOST_ISSUES } from '../validate.ts';

/** The message, code and stack of a thrown value. They are not yet truncated, and may contain secrets. */
export interface Thrown {
  readonly message: string;
  readonly detail: string | null;
  readonly stack: string | null;
}

/** How far a chain of causes is followed. */
const MOST_LINKS = 5;

/** Reads anything that can be thrown. It never throws, whatever getters or proxies the value has. */
export function readThrown(thrown: unknown): Thrown {
  let message = '';
  let detail: string | null = null;
  for (const link of causeChain(thrown)) {
    const text = ownMessage(link);
    // A wrapper often quotes its cause already.
    if (!message.includes(text)) message = message === '' ? text : `${message}: ${text}`;
    detail ??= ownCode(link);
  }
  const stack = property(thrown, 'stack');
  return { message: message || fallbackMessage(thrown), detail, stack: typeof stack === 'string' ? stack : null };
}

/** A thrown value and then its causes, the members of an `AggregateError` included. */
export function causeChain(thrown: unknown): unknown[] {
  const chain = [thrown];
  for (let index = 0; index < chain.length && chain.length <= MOST_LINKS; index++) {
    const members = property(chain[index], 'errors');
    const direct = property(chain[index], 'cause');
    if (members === undefined && direct === undefined) continue;
    const causes = [direct];
    if (typeof members === 'object') causes.push(property(members, 0), property(members, 1), property(members, 2));
    for (const cause of causes) if (cause !== undefined && cause !== null && !chain.includes(cause)) chain.push(cause);
  }
  return chain;
}

/** Any value in readable words. It never throws. */
export function describeValue(value: unknown): string {
  return isInstance(value, Error) ? readThrown(value).message : stringify(value);
}

/**
 * Converts any value to text. It does not follow an error's causes, so errors that refer to each other cannot cause
 * endless recursion.
 */
function stringify(value: unknown): string {
  try {
    if (typeof value !== 'object' || value === null) return String(value);
    const json = JSON.stringify(value, (_key, part: unknown) => (typeof part === 'bigint' ? String(part) : part));
    return json === '{}' || json === undefined ? Object.prototype.toString.call(value) : json;
  } catch {
    return 'an object that cannot be written as JSON';
  }
}

function ownMessage(value: unknown): string {
  if (typeof value === 'string') return value.trim();
  const issues = validationIssues(value);
  if (issues) return issues;
  const message = property(value, 'message');
  if (typeof message === 'string') return message.trim();
  if (isInstance(value, Error) || property(value, 'stack') !== undefined) {
    return message === undefined || message === null ? '' : stringify(message);
  }
  const status = property(value, 'status');
  if (property(value, 'ok') === false && typeof status === 'number') return `HTTP ${status}`;
  return typeof value === 'object' && value !== null ? stringify(value) : `The handler threw ${stringify(value)}`;
}

/** Summarises a validator's error in one line. The error's own message is often a long JSON list of issues. */
function validationIssues(value: unknown): string | null {
  const issues = property(value, 'issues');
  if (issues === undefined) return null;
  try {
    const first = (issues as StandardSchemaV1.Issue[]).slice(0, MOST_ISSUES);
    return first.every(({ message }) => typeof message === 'string') ? describeIssues(first) : null;
  } catch {
    return null;
  }
}

function ownCode(value: unknown): string | null {
  const code = property(value, 'code') ?? property(value, 'status') ?? property(value, 'statusCode');
  return (typeof code === 'string' && code !== '') || typeof code === 'number' ? String(code) : null;
}

function fallbackMessage(thrown: unknown): string {
  const name = property(thrown, 'name');
  return `${typeof name === 'string' && name.trim() !== '' ? name : 'An error'} with no message`;
}

/** A property of any value, or undefined where reading it throws. */
export function property(value: unknown, key: string | number): unknown {
  try {
    return (value as Record<string | number, unknown> | null | undefined)?.[key];
  } catch {
    return undefined;
  }
}

/** `instanceof`, which a revoked proxy would make throw. */
export function isInstance<Instance>(
  value: unknown,
  type: abstract new (...parts: never[]) => Instance,
): value is Instance {
  try {
    return value instanceof type;
  } catch {
    return false;
  }
}
