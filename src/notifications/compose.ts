import type { Job } from '../core/jobs/job.ts';
import { isGathered, type Notice } from '../core/notifications/notice.ts';
import { counted } from '../core/text/counted.ts';
import { hashText } from '../core/text/hash-text.ts';

/** Notices of an event that is not always grouped get a message each, unless more than this many are due at once. */
const MOST_APART = 5;
const MOST_ITEMS = 10;

/** One notice, as it appears in a message. */
export interface Item extends Omit<Notice, 'event' | 'page'> {
  readonly at: Date;
  readonly url: string | null;
  /** For a cause: its dead letters when the message was written. */
  readonly count?: number;
}

/** What goes out as one mail or one request. */
export interface Message {
  /** The same on each attempt that carries the same notices. */
  readonly id: string;
  readonly event: Notice['event'];
  readonly title: string;
  readonly items: readonly Item[];
  /** How many more items there were. */
  readonly more: number;
}

type NoticeJob = Job<Notice>;

/** Groups the jobs into messages. The messages are ordered by the time of their latest notice. */
export function groupJobs(jobs: readonly NoticeJob[]): NoticeJob[][] {
  const inOrder = jobs.toSorted((a, b) => a.createdAt.getTime() - b.createdAt.getTime());
  const events = [...new Set(inOrder.map(({ payload }) => payload.event))];
  return events
    .flatMap((event) => {
      const group = inOrder.filter(({ payload }) => payload.event === event);
      return isGathered(event) || group.length > MOST_APART ? [group] : group.map((job) => [job]);
    })
    .sort((a, b) => inOrder.indexOf(a.at(-1) as NoticeJob) - inOrder.indexOf(b.at(-1) as NoticeJob));
}

/** Writes one message from notices of the same event. `pending` maps each cause's id to its number of dead letters. */
export function compose(
  jobs: readonly NoticeJob[],
  pending: ReadonlyMap<string, number>,
  publicUrl: string | undefined,
  redact: (notice: Notice) => Notice = (notice) => notice,
): Message {
  const [{ deliveryId, payload }] = jobs as [NoticeJob];
  // If several notices are about the same page and cause, keep only the latest.
  const latest = new Map(jobs.map((job) => [JSON.stringify([job.payload.page, job.payload.causeId]), job]));
  const items = [...latest.values()]
    .map((job) => toItem(redact(job.payload), job.createdAt, pending, publicUrl))
    .sort((a, b) => (b.count ?? 0) - (a.count ?? 0));
  const members = jobs.map((job) => job.deliveryId).sort();
  return {
    id: jobs.length === 1 ? deliveryId : `${members[0]}_g${(hashText(members.join()) >>> 0).toString(36)}`,
    event: payload.event,
    title: titleOf(payload.event, items),
    items: items.slice(0, MOST_ITEMS),
    more: Math.max(0, items.length - MOST_ITEMS),
  };
}

function toItem(payload: Notice, createdAt: Date, pending: ReadonlyMap<string, number>, publicUrl?: string): Item {
  const { event, page, ...notice } = payload;
  const item = { ...notice, at: createdAt, url: publicUrl ? `${publicUrl.replace(/\/*(#.*)?$/, '')}/#${page}` : null };
  if (event !== 'dead_letters') return item;
  const count = pending.get(notice.causeId ?? '') ?? 0;
  return { ...item, count, title: deadLetterTitle(count, notice.queues) };
}

function titleOf(event: Notice['event'], items: readonly Item[]): string {
  const [{ title }] = items as [Item];
  if (items.length === 1) return title;
  if (event !== 'dead_letters') return `${title}, and ${items.length - 1} more like it`;
  const total = items.reduce((sum, { count = 0 }) => sum + count, 0);
  return `${deadLetterTitle(total, [...new Set(items.flatMap(({ queues }) => queues))])}, from ${items.length} causes`;
}

function deadLetterTitle(count: number, queues: readonly string[]): string {
  const place = queues.length === 1 ? queues[0] : counted(queues.length, 'queue');
  return count > 0 ? `${counted(count, 'dead letter')} in ${place}` : `Dead letters in ${place}, since cleared`;
}
