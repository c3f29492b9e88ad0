import { href } from '../../routing/location.ts';

/** The queue's page, listing the unfinished jobs of one order key. */
export function waitingInKeyHref(key: { queue: string; group: string | null; order_key: string | null }): string {
  const { queue, group, order_key } = key;
  return href(['queues', queue], {
    group: group ?? undefined,
    order_key: order_key ?? undefined,
    status: 'queued,retrying',
  });
}
