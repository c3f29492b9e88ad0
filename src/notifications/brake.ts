import { isGathered, type Notice } from '../core/notice.ts';

const PERIOD_MS = 600_000;

/** Messages in one period: about floods of any kind, and about the runs of one schedule. */
const MOST = { floods: 6, runs: 12 };

/** Keeps a fault that comes and goes from filling a channel. What it holds back goes out together. */
export class Brake {
  #sent: { topic: string; at: number }[] = [];

  /** How long a message must wait. Every process picks the same moment. */
  waitFor(notice: Notice, now: number): number {
    const topic = topicOf(notice);
    const earlier = this.#sent.filter((sent) => sent.topic === topic && now - sent.at < PERIOD_MS);
    return earlier.length < (topic === '' ? MOST.floods : MOST.runs) ? 0 : PERIOD_MS - (now % PERIOD_MS);
  }

  sent(notice: Notice, now: number): void {
    const topic = topicOf(notice);
    if (topic !== undefined) this.#sent = [...this.#sent.filter(({ at }) => now - at < PERIOD_MS), { topic, at: now }];
  }
}

/** Undefined for news that never waits. */
function topicOf({ event, schedule }: Notice): string | undefined {
  if (isGathered(event)) return '';
  return event === 'schedule_suspended' ? undefined : schedule;
}
