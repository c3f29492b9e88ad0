import type { ErrorCode } from '../jobs/status.ts';
import { hashText } from '../text/hash-text.ts';
import { maskMessage } from './mask-message.ts';

/** What failures that happened for the same reason have in common. */
export interface Cause {
  readonly id: string;
  readonly queue: string;
  readonly step: string | null;
  readonly code: ErrorCode | null;
  readonly detail: string | null;
  /**
   * The error message with its variable parts masked. Null for a catch-all cause, which takes the failures beyond the
   * limits in `MOST_CAUSES`.
   */
  readonly pattern: string | null;
  /** The masked reason in the receiver's reply, if it gave one. Like a response, it is only for operators. */
  readonly reply: string | null;
}

/**
 * The most messages for one queue and for one combination of step and error code in it, and the most replies for one
 * queue and for one message. Limits are needed because masking cannot remove every variable part of a text.
 */
export const MOST_CAUSES = { inQueue: 200, inGroup: 25, repliesInQueue: 200, repliesToMessage: 20 } as const;

/** The `reply` of the catch-all cause for a message that already has too many replies. */
export const OTHER_REPLIES = '(other replies, too varied to tell apart)';

export function causeOf(
  queue: string,
  step: string | null,
  code: ErrorCode,
  detail: string | null,
  message: string,
): Cause {
  return identify({ queue, step: step && maskStep(step), code, detail, pattern: maskMessage(message), reply: null });
}

/** The cause that differs from this one only in its reply. */
export function withReply(cause: Cause, reply: string | null): Cause {
  return cause.reply === reply ? cause : identify({ ...cause, reply });
}

/** A step's name without the number or id that a loop has put in it. */
export function maskStep(name: string): string {
  return name.replace(/\b[\da-f]{8}-[\da-f-]{27}\b|\w*\d{3}\w*|\b\d+\b/g, '<n>');
}

/** A larger number in a step's name is taken for an id or a loop's counter. */
const HIGHEST_STEP_NUMBER = 30;

/** The name under which Insights counts a step: `step-3` keeps its own, and `charge-10442` is masked. */
export function countedStep(name: string): string {
  const numbers = name.match(/\d+/g);
  return numbers?.some((digits) => Number(digits) > HIGHEST_STEP_NUMBER) ? maskStep(name) : name;
}

/** The catch-all cause for a failure whose step and error code already have too many causes. */
export function restOfGroup(cause: Cause): Cause {
  return identify({ ...cause, pattern: null, reply: null });
}

/** The catch-all cause for a failure whose queue already has too many causes. */
export function restOfQueue({ queue }: Cause): Cause {
  return identify({ queue, step: null, code: null, detail: null, pattern: null, reply: null });
}

function identify({ queue, step, code, detail, pattern, reply }: Omit<Cause, 'id'>): Cause {
  // A random id sometimes has only digits and is then masked as a number, so `<id>` and `<n>` must give the same cause.
  const texts = (reply === null ? [pattern] : [pattern, reply]).map((text) => text?.replaceAll('<id>', '<n>') ?? null);
  const identity = JSON.stringify([queue, step, code, detail, ...texts]);
  const halves = [hashText(identity), hashText(identity, 1)].map((half) => (half >>> 0).toString(16).padStart(8, '0'));
  return { id: `cause_${halves.join('')}`, queue, step, code, detail, pattern, reply };
}
