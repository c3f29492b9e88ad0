import { type Cause, MOST_CAUSES, OTHER_REPLIES, restOfGroup, restOfQueue, withReply } from './cause.ts';

/** The causes of one queue, counted as the limits in `MOST_CAUSES` need. */
export class CauseLimits {
  readonly #ids = new Set<string>();
  /** For each message, the number of its causes that have a reply. The key is the id of its cause without a reply. */
  readonly #messages = new Map<string, number>();
  /** The number of messages for each combination of step and code. The key is the id of its catch-all cause. */
  readonly #groups = new Map<string, number>();
  #replies = 0;

  has(id: string): boolean {
    return this.#ids.has(id);
  }

  add(cause: Cause): void {
    this.#ids.add(cause.id);
    const message = withReply(cause, null).id;
    if (!this.#messages.has(message)) {
      const group = restOfGroup(cause).id;
      this.#groups.set(group, (this.#groups.get(group) ?? 0) + 1);
    }
    const added = cause.reply === null ? 0 : 1;
    this.#messages.set(message, (this.#messages.get(message) ?? 0) + added);
    this.#replies += added;
  }

  /**
   * The cause itself, or the catch-all cause that takes its failures. Replies have limits of their own, so they never
   * take the place of another message. The limits are doubled for a reply that `isFrequent`, so that replies which
   * were seen only once do not hide a fault that starts later.
   */
  placeFor(cause: Cause, isFrequent: boolean): Cause {
    if (this.#ids.has(cause.id)) return cause;
    const replies = this.#messages.get(withReply(cause, null).id);
    if (replies === undefined) {
      const rest = restOfGroup(cause);
      if (this.#messages.size >= MOST_CAUSES.inQueue) return this.#ids.has(rest.id) ? rest : restOfQueue(cause);
      return (this.#groups.get(rest.id) ?? 0) < MOST_CAUSES.inGroup ? cause : rest;
    }
    const factor = isFrequent ? 2 : 1;
    const hasRoom =
      replies < factor * MOST_CAUSES.repliesToMessage && this.#replies < factor * MOST_CAUSES.repliesInQueue;
    return cause.reply === null || hasRoom ? cause : withReply(cause, OTHER_REPLIES);
  }
}
