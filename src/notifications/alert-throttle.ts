import { isGathered, type Notice } from '../core/notifications/notice.ts';

const PERIOD_MS = 600_000;

/** Messages that are counted together, and how many of them may go in one period. */
interface Topic {
  readonly name: string;
  readonly most: number;
}

/** Keeps a fault that comes and goes from filling a channel. What it holds back goes out together. */
export class AlertThrottle {
  #sent: { topic: string; at: number }[] = [];

  /** How long a message must wait. Every process picks the same moment. */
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

/** Null for news that never waits. */
function topicOf({ event, schedule }: Notice): Topic | null {
  if (isGathered(event)) return { name: 'floods', most: 6 };
  return schedule === undefined || event === 'schedule_suspended' ? null : { name: `runs of ${schedule}`, most: 12 };
}
