import { LRUCache } from 'lru-cache';
import type { Redactor } from '../access/redactor.ts';
import { causeOf, withReply } from '../dlq/cause.ts';
import { type Reply, replyReason } from '../dlq/reply-reason.ts';
import { LIMITS } from '../limits.ts';
import type { Failure } from './failure.ts';
import type { Thrown } from './read-thrown.ts';
import type { ErrorCode } from './status.ts';

interface Known {
  readonly queue: string;
  readonly step: string | null;
  readonly thrown: Thrown;
  readonly failure: Failure;
}

/**
 * Turns a thrown value into a failure that is safe to store. Results are cached, because in an outage many jobs throw
 * the same few errors.
 */
export class FailureReader {
  readonly #redactor: Redactor;
  readonly #byMessage = new LRUCache<string, readonly Known[]>({ max: 500 });
  readonly #byReply = new LRUCache<string, { readonly plain: Failure; readonly failure: Failure }>({ max: 500 });
  #secretCount = 0;

  constructor(redactor: Redactor) {
    this.#redactor = redactor;
  }

  read(queue: string, code: ErrorCode, thrown: Thrown, step: string | null): Failure {
    if (this.#secretCount !== this.#redactor.secretCount) {
      this.#secretCount = this.#redactor.secretCount;
      this.#byMessage.clear();
    }
    const variants = this.#byMessage.get(thrown.message) ?? [];
    for (const known of variants) {
      const sameOrigin = known.queue === queue && known.step === step && known.thrown.stack === thrown.stack;
      if (sameOrigin && known.failure.code === code && known.thrown.detail === thrown.detail) return known.failure;
    }
    const failure = this.#clean(queue, code, thrown, step);
    if (thrown.message.length + (thrown.stack?.length ?? 0) <= 2 * LIMITS.stackLength) {
      this.#byMessage.set(thrown.message, [{ queue, step, thrown, failure }, ...variants.slice(0, 7)]);
    }
    return failure;
  }

  /** The failure with the cause that the receiver's reply gives it. The reply's secrets must be masked already. */
  withReply(plain: Failure, reply: Reply, payloadText: string): Failure {
    const reason = replyReason(reply, payloadText);
    if (reason === null) return plain;
    const key = plain.cause.id + reason;
    const known = this.#byReply.get(key);
    if (known?.plain === plain) return known.failure;
    const failure = { ...plain, cause: withReply(plain.cause, reason) };
    this.#byReply.set(key, { plain, failure });
    return failure;
  }

  #clean(queue: string, code: ErrorCode, thrown: Thrown, step: string | null): Failure {
    const redactor = this.#redactor;
    const message = redactor.clean(thrown.message, LIMITS.messageLength);
    const detail = thrown.detail && redactor.clean(thrown.detail, LIMITS.nameLength);
    const stack = thrown.stack && redactor.clean(thrown.stack, LIMITS.stackLength);
    const stepName = step && redactor.clean(step, LIMITS.nameLength);
    return { code, detail, message, stack, step: stepName, cause: causeOf(queue, stepName, code, detail, message) };
  }
}
