import type { DeletedQueue } from '../../../core/queues/deleted-queue.ts';
import type { QueueInfo } from '../../../core/queues/queue-view.ts';
import { counted } from '../../../core/text/counted.ts';
import { type Client, path } from '../../client/client.ts';
import type { CommonFlags } from '../../client/with-client.ts';
import { report } from '../../terminal/output.ts';
import { confirm } from '../../terminal/prompts.ts';

/** `reprise queues delete` */
export async function deleteQueue(client: Client, flags: CommonFlags & { yes?: boolean }, name: string): Promise<void> {
  const route = path`/v1/admin/queues/${name}`;
  const { counts } = await client.get<QueueInfo>(route);
  const finished = counted(counts.succeeded + counts.resolved + counts.discarded, 'finished job');
  await confirm(`Delete the queue ${name} and its ${finished} at ${client.name}?`, flags, client.signal);
  const deleted = await client.call<DeletedQueue>('DELETE', route, {});
  await report(flags, deleted, () => [
    `Deleted ${name} and its ${counted(deleted.removed, 'finished job')}. It comes back if reprise.yaml or code still declares it.`,
  ]);
}
