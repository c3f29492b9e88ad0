import { groupBy } from '../core/group-by.ts';
import type { GroupState } from '../core/groups/group-state.ts';
import { groupNameOf, UNREMARKABLE } from '../core/groups/group-state.ts';
import { formatId, parseId } from '../core/id.ts';
import type { JobHold, JobHoldReason } from '../core/jobs/job-hold.ts';
import type { JobSummary } from '../core/jobs/job-view.ts';
import type { QueueDefinition } from '../core/queues/queue-definition.ts';
import { runningRows } from '../store/queries/groups/candidates.ts';
import { readGroupStates } from '../store/queries/groups/group-rows.ts';
import { readKeyStandings, readWaitingBehind } from '../store/queries/order/key-standing.ts';
import { readQueues } from '../store/queries/queues/queues.ts';
import type { Store } from '../store/store.ts';

/** A job or an entry, as users see it. */
type Shown = Pick<JobSummary, 'id' | 'queue' | 'status' | 'running' | 'group' | 'orderKey'> &
  ({ dueAt: Date | null } | { nextRetryAt: Date | null });

/** Adds to each job why its order key or its group holds it. */
export async function withHolds<Job extends Shown>(store: Store, jobs: readonly Job[]): Promise<(Job & JobHold)[]> {
  const byQueue = groupBy(jobs.filter(mayBeHeld), ({ queue }) => queue);
  const queues = byQueue.size > 0 ? await readQueues(store, [...byQueue.keys()]) : [];
  const holds = new Map<string, JobHold>();
  for (const { name, definition } of queues) {
    const own = byQueue.get(name) ?? [];
    // The order key comes last, because a job that waits in its key would not start if its group were free.
    const found = await Promise.all([groupHolds(store, name, definition, own), orderHolds(store, definition, own)]);
    for (const [id, hold] of found.flat()) holds.set(id, hold);
  }
  return jobs.map((job) => ({ ...job, ...holds.get(job.id) }));
}

/** Like `withHolds` for one job. To a dead letter it also adds the jobs that wait behind it. */
export async function withHoldAndBlocking<Job extends Shown>(store: Store, job: Job): Promise<Job & JobHold> {
  const [shown = job] = await withHolds(store, [job]);
  if (job.orderKey === null || !isDeadLetter(job)) return shown;
  const [[queue], { count, ids }] = await Promise.all([
    readQueues(store, [job.queue]),
    readWaitingBehind(store, numberOf(job)),
  ]);
  if (count === 0 || (queue && skipsDeadLetters(queue.definition))) return shown;
  return { ...shown, blocking: { count, ids: ids.map((id) => formatId('job', id)) } };
}

async function orderHolds(
  store: Store,
  definition: QueueDefinition,
  jobs: readonly Shown[],
): Promise<[string, JobHold][]> {
  const ordered = new Map(jobs.filter(({ orderKey }) => orderKey !== null).map((job) => [numberOf(job), job]));
  if (ordered.size === 0) return [];
  return (await readKeyStandings(store, [...ordered.keys()])).flatMap(
    ({ id, deadLetter, head }): [string, JobHold][] => {
      const job = ordered.get(id) as Shown;
      if (deadLetter !== null && !skipsDeadLetters(definition)) {
        const blockedBy = formatId('job', deadLetter);
        return [[job.id, job.status === 'pending' ? { blockedBy } : { held: 'blocked', blockedBy }]];
      }
      if (isDeadLetter(job) || head === null || head === id) return [];
      return [[job.id, { held: 'order', waitsFor: formatId('job', head) }]];
    },
  );
}

async function groupHolds(
  store: Store,
  queue: string,
  definition: QueueDefinition,
  jobs: readonly Shown[],
): Promise<[string, JobHold][]> {
  const now = store.now();
  const due = jobs.filter((job) => (dueAtOf(job)?.getTime() ?? Infinity) <= now);
  if (!definition.groups || due.length === 0) return [];
  const [states, leased] = await Promise.all([
    readGroupStates(store, queue, [...new Set(due.map(groupNameOf))]),
    store.rows(runningRows(queue)),
  ]);
  const running = new Map(leased.map(({ name, count }) => [name, count]));
  return due.flatMap((job): [string, JobHold][] => {
    const name = groupNameOf(job);
    const held = groupHoldReason(definition, states.get(name) ?? UNREMARKABLE, running.get(name) ?? 0, now);
    return held ? [[job.id, { held }]] : [];
  });
}

function groupHoldReason(
  { groups, breaker }: QueueDefinition,
  state: GroupState,
  running: number,
  now: number,
): JobHoldReason | null {
  if (state.paused) return 'group_paused';
  if (breaker && state.breaker.openedAt !== null) return 'group_breaker';
  if (running >= (groups?.concurrency ?? Infinity)) return 'group_concurrency';
  return groups?.rateLimit && state.nextAllowedAt > now ? 'group_rate_limit' : null;
}

function mayBeHeld(job: Shown): boolean {
  if (job.running) return false;
  return dueAtOf(job) !== null || (job.orderKey !== null && (job.status === 'queued' || isDeadLetter(job)));
}

/** An entry that a bulk replay has not released yet is still a dead letter to its order key. */
function isDeadLetter(job: Shown): boolean {
  return job.status === 'pending' || (job.status === 'retrying' && !job.running && dueAtOf(job) === null);
}

function skipsDeadLetters({ order }: QueueDefinition): boolean {
  return order?.onDeadLetter === 'skip';
}

function dueAtOf(job: Shown): Date | null {
  return 'dueAt' in job ? job.dueAt : job.nextRetryAt;
}

function numberOf({ id }: Shown): number {
  return parseId('job', id) as number;
}
