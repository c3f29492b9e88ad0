import { hashText } from './hash-text.ts';
import type { ErrorCode } from './status.ts';

/** The id shared by failures with the same queue, step, codes and message, whatever numbers and ids it holds. */
export function causeIdOf(
  queue: string,
  step: string | null,
  code: ErrorCode,
  detail: string | null,
  message: string,
): string {
  const pattern = message.replace(/[\w-]+/g, (word) => (/\d/.test(word) ? '#' : word));
  const identity = JSON.stringify([queue, step, code, detail, pattern]);
  const halves = [hashText(identity), hashText(identity, 1)];
  return `cause_${halves.map((half) => (half >>> 0).toString(16).padStart(8, '0')).join('')}`;
}
