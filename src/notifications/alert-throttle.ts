import { isGathered, type Notice } from '../core/notifications/notice.ts';

const PERIOD_MS = 600_000;

/** Messages that are counted together, and how many of them may go in one period. */
interface Topic {
  readonly name: string;
  readonly most: number;
}

/**
 * Limits how many messages a recurring fault sends to a channel in ten minutes. Messages over the limit are delayed,
 * and then sent together.
 */
export class AlertThrottle {
  #sent: { topic: string; at: number }[] = [];

  /**
   * How long a message must wait. A delayed message waits until the end of a fixed ten-minute window, which is the same
   * in every process.
   */
  waitFor(notice: Notice, now: number): number {
    const topic = topicOf(notice);
    if (!topic) return 0;
    const earlier = this.#sent.filter((sent) => sent.topic === topic.name && isRecent(sent.at, now));
    return earlier.length < topic.most ? 0 : PERIOD_MS - (now % PERIOD_MS);
  }

  sent(notice: Notice, now: number): void {
    const topic = topicOf(notice);
    if (topic) this.#sent = [...this.#sent.filter(({ at }) => isRecent(at, now)), { topic: topic.name, at: now }];
  }
}

/** A time can be in the future if the clock has been set back. */
function isRecent(at: number, now: number): boolean {
  return Math.abs(now - at) < PERIOD_MS;
}

/** The topic whose limit applies to a notice, or null if the notice is never delayed. */
function topicOf({ event, schedule }: Notice): Topic | null {
  if (isGathered(event)) return { name: 'grouped alerts', most: 6 };
  return schedule === undefined || event === 'schedule_suspended' ? null : { name: `runs of ${schedule}`, most: 12 };
}
