import { HEALTHY } from '../core/flow/breaker.ts';
import type { QueueInfo } from '../core/queues/queue-view.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { suggest } from '../core/validate.ts';
import type { Engine } from '../engine/engine.ts';
import type { Runtime } from '../engine/runtime.ts';
import { readFlows } from '../flow/flow.ts';
import { auditStatement } from '../store/queries/access/audit.ts';
import { readQueues, setPausedStatement } from '../store/queries/queues/queues.ts';
import { readCountsByQueue, toCounts } from '../store/queries/stats/counts.ts';

/** The named queues, or all of them. */
export async function describeQueues(engine: Engine, names?: readonly string[]): Promise<QueueInfo[]> {
  const [flows, counts] = await Promise.all([readFlows(engine, names), readCountsByQueue(engine.runtime.store)]);
  return flows.map(({ name, paused, definition, gate, firstDueAt, ...flow }) => {
    const { kind, vendor, retry, concurrency, timeoutMs, rateLimit, breaker } = definition;
    const { openedAt, probeAt, streak, reason = null } = gate?.breaker ?? HEALTHY;
    const openState = gate?.probing ? 'probing' : 'open';
    return {
      name,
      paused,
      kind,
      vendor,
      retry,
      concurrency,
      timeoutMs,
      rateLimit,
      autoReplay: definition.autoReplay,
      breaker: breaker && {
        ...breaker,
        state: openedAt === null ? 'closed' : openState,
        recentFailures: streak.length,
        reason,
        openedAt: openedAt === null ? null : new Date(openedAt),
        nextProbeAt: openedAt === null || firstDueAt === Infinity ? null : new Date(Math.max(probeAt, firstDueAt)),
      },
      ...flow,
      counts: counts.get(name) ?? toCounts([]),
    };
  });
}

/** Throws unless some process has declared the queue. */
export async function requireQueue({ store, queues }: Runtime, name: string): Promise<void> {
  if (await queues.exists(name)) return;
  await queues.publish();
  const names = (await readQueues(store)).map((queue) => queue.name);
  const hint = names.length > 0 ? suggest(name, names) : 'Declare it in reprise.yaml or in code.';
  throw new RepriseError('unknown_queue', `There is no queue "${name}". ${hint}`);
}

export async function describeQueue(engine: Engine, name: string): Promise<QueueInfo> {
  await requireQueue(engine.runtime, name);
  const [queue] = await describeQueues(engine, [name]);
  return queue as QueueInfo;
}

export async function setQueuePaused(engine: Engine, actor: string, name: string, paused: boolean): Promise<QueueInfo> {
  const { store, queues } = engine.runtime;
  await requireQueue(engine.runtime, name);
  await queues.publish();
  const action = paused ? 'pause_queue' : 'resume_queue';
  const audit = await auditStatement(store, { actor, action, outcome: 'done', count: 0, targets: [name] });
  await store.write([setPausedStatement(name, paused), audit]);
  engine.lookAgain();
  return describeQueue(engine, name);
}
