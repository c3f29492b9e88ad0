import type { Path } from '../dlq/condition.ts';
import type { Field } from './fields.ts';

const TIME_NAME = /(^| )(at|ts|time|timestamp|datetime|date|epoch|created|updated)( (ms|ns|utc|unix))?$/;
const TIME_TEXT = /^(\d{4}[-/]\d\d([-/]\d\d|$)|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d:\d\d(:|$)|[A-Z][a-z]{2},? \w+ \w+ \d{4})/;
/** Seconds, milliseconds, microseconds or nanoseconds from 2011 to 2039. */
const EPOCH = /^(1[3-9]|2[01])\d{8}(\d{3}){0,3}(\.\d+)?$/;

/** The id of one message or one run. An id that many jobs share, such as a tenant's, is a value like any other. */
const OWN_ID_NAME =
  /^(id|uuid|guid|nonce)$|(^| )(request|trace|span|message|event|correlation|idempotency|batch|run|job|session|delivery) (id|key|uuid)$/;
const ANY_ID_NAME = /(^| )(ids?|uuid|guid|key|number|no|seq|sequence|offset|nonce)$/;

/** Whether the field holds a time or a job's own id. Only its absence or its type can then be a clue. */
export function isTimeOrOwnId({ path, values }: Field): boolean {
  if (TIME_NAME.test(lastWords(path, 1)) || OWN_ID_NAME.test(lastWords(path, 2))) return true;
  // Look at both ends, because the failures may be all at one end and have something else in the field.
  const some = [...values.slice(0, 5), ...values.slice(-5)];
  return some.every((value) => typeof value !== 'object' && (TIME_TEXT.test(`${value}`) || EPOCH.test(`${value}`)));
}

/** Whether the field's numbers only name things, so that it means nothing for one to be larger than another. */
export function isId({ path }: Field): boolean {
  return ANY_ID_NAME.test(lastWords(path, 1));
}

/** Whether a text, such as an error message, has the field's name in it. */
export function isNamedIn(text: string, path: Path): boolean {
  const name = lastWords(path, 1);
  return name !== '' && ` ${wordsOf(text)} `.includes(` ${name} `);
}

function lastWords(path: Path, steps: number): string {
  const names = path.filter((step) => typeof step === 'string');
  return wordsOf(names.slice(-steps).join(' '));
}

/** Gives `created at` for both `createdAt` and `created_at`. */
function wordsOf(text: string): string {
  const spaced = text.replace(/(?<=[a-z\d])(?=[A-Z])|[^\p{L}\p{N}]+/gu, ' ');
  return spaced.trim().toLowerCase();
}
