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
}

/**
 * The most causes for one queue, and for one combination of step and error code in it. Limits are needed because
 * masking cannot remove every variable part of a message.
 */
export const MOST_CAUSES = { inQueue: 200, inGroup: 25 } as const;

export function causeOf(
  queue: string,
  step: string | null,
  code: ErrorCode,
  detail: string | null,
  message: string,
): Cause {
  return identify({ queue, step: step && maskStep(step), code, detail, pattern: maskMessage(message) });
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
  return identify({ ...cause, pattern: null });
}

/** The catch-all cause for a failure whose queue already has too many causes. */
export function restOfQueue({ queue }: Cause): Cause {
  return identify({ queue, step: null, code: null, detail: null, pattern: null });
}

function identify({ queue, step, code, detail, pattern }: Omit<Cause, 'id'>): Cause {
  // A random id sometimes has only digits and is then masked as a number, so `<id>` and `<n>` must give the same cause.
  const identity = JSON.stringify([queue, step, code, detail, pattern?.replaceAll('<id>', '<n>') ?? null]);
  const halves = [hashText(identity), hashText(identity, 1)].map((half) => (half >>> 0).toString(16).padStart(8, '0'));
  return { id: `cause_${halves.join('')}`, queue, step, code, detail, pattern };
}
