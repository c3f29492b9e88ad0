import { includesQueue, type Scope } from '../core/access/scope.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { similarName } from '../core/validate.ts';
import type { Runtime } from '../engine/runtime.ts';
import { readQueues } from '../store/queries/queues/queues.ts';

/** Throws the same error for a queue outside the scope as for an unknown one, and suggests only queues in the scope. */
export async function requireQueueInScope({ store, queues }: Runtime, scope: Scope, name: string): Promise<void> {
  if (includesQueue(scope, name) && (await queues.isOpen(name))) return;
  await queues.publish();
  const names = (await readQueues(store)).map((queue) => queue.name).filter((other) => includesQueue(scope, other));
  if (names.includes(name)) return;
  const similar = similarName(name, names);
  const hint = similar === undefined ? '' : ` Did you mean "${similar}"?`;
  throw new RepriseError(
    'unknown_queue',
    `There is no queue "${name}" in your scope (${scope.queues?.join(', ')}).${hint}`,
  );
}
