import { HEALTHY } from '../core/flow/breaker.ts';
import type { QueueInfo } from '../core/queues/queue-view.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { suggest } from '../core/validate.ts';
import type { Engine } from '../engine/engine.ts';
import type { Runtime } from '../engine/runtime.ts';
import { readFlows } from '../flow/flow.ts';
import { auditStatement } from '../store/queries/access/audit.ts';
import { countSettling } from '../store/queries/bridges/bridge-states.ts';
import { readQueues, setPausedStatement } from '../store/queries/queues/queues.ts';
import { readCountsByQueue, toCounts } from '../store/queries/stats/counts.ts';
import type { Store } from '../store/store.ts';

/** The named queues, or all of them. */
export async function describeQueues(engine: Engine, names?: readonly string[]): Promise<QueueInfo[]> {
  const [flows, counts] = await Promise.all([readFlows(engine, names), readCountsByQueue(engine.runtime.store)]);
  const bridged = flows.filter(({ bridgeState }) => bridgeState).map(({ name }) => name);
  const settling = await countSettling(engine.runtime.store, bridged);
  return flows.map(({ name, paused, definition, gate, bridgeState, firstDueAt, ...flow }) => {
    const { kind, vendor, retry, concurrency, timeoutMs, rateLimit, breaker } = definition;
    const { openedAt, probeAt, streak, reason = null } = gate?.breaker ?? HEALTHY;
    const openState = gate?.probing ? 'probing' : 'open';
    return {
      name,
      paused,
      kind,
      vendor,
      retry,
      resume: definition.resume === true,
      concurrency,
      timeoutMs,
      rateLimit,
      globalConcurrency: definition.globalConcurrency,
      groups: definition.groups,
      order: definition.order,
      autoReplay: definition.autoReplay,
      breaker: breaker && {
        ...breaker,
        state: openedAt === null ? 'closed' : openState,
        recentFailures: streak.length,
        reason,
        openedAt: openedAt === null ? null : new Date(openedAt),
        nextProbeAt: openedAt === null || firstDueAt === Infinity ? null : new Date(Math.max(probeAt, firstDueAt)),
      },
      ...(definition.source !== undefined && {
        bridge: {
          source: definition.source,
          error: bridgeState?.error ?? null,
          downSince: bridgeState?.downSince ? new Date(bridgeState.downSince) : null,
          settling: settling.get(name) ?? 0,
        },
      }),
      ...flow,
      counts: counts.get(name) ?? toCounts([]),
    };
  });
}

/** Throws unless the queue is listed: some process has declared it, and it is open or still has jobs. */
export async function requireQueue({ store, queues }: Runtime, name: string): Promise<void> {
  await queues.publish();
  if ((await readQueues(store, [name])).length === 0) throw await unknownQueue(store, name);
}

/** Throws unless the queue takes new jobs. */
export async function requireOpenQueue(runtime: Runtime, name: string): Promise<void> {
  if (await runtime.queues.isOpen(name)) return;
  await requireQueue(runtime, name);
  throw new RepriseError(
    'unknown_queue',
    `The queue "${name}" takes no new jobs, because it was deleted or was removed from reprise.yaml. Declare it again to use it.`,
  );
}

async function unknownQueue(store: Store, name: string): Promise<RepriseError> {
  const names = (await readQueues(store)).map((queue) => queue.name);
  const hint = names.length > 0 ? suggest(name, names) : 'Declare it in reprise.yaml or in code.';
  return new RepriseError('unknown_queue', `There is no queue "${name}". ${hint}`);
}

export async function describeQueue(engine: Engine, name: string): Promise<QueueInfo> {
  const [queue] = await describeQueues(engine, [name]);
  if (!queue) throw await unknownQueue(engine.runtime.store, name);
  return queue;
}

export async function setQueuePaused(engine: Engine, actor: string, name: string, paused: boolean): Promise<QueueInfo> {
  const { store } = engine.runtime;
  await requireQueue(engine.runtime, name);
  const action = paused ? 'pause_queue' : 'resume_queue';
  const audit = await auditStatement(store, {
    actor,
    action,
    outcome: 'done',
    count: 0,
    targets: [name],
    queues: [name],
  });
  await store.write([setPausedStatement(name, paused), audit]);
  engine.lookAgain();
  return describeQueue(engine, name);
}
