import { type GroupState, UNGROUPED, UNREMARKABLE } from '../core/groups/group-state.ts';
import type { GroupInfo, GroupOverview } from '../core/groups/group-view.ts';
import { placementValueSchema } from '../core/jobs/placement.ts';
import { nameSchema } from '../core/name.ts';
import type { QueueDefinition } from '../core/queues/queue-definition.ts';
import { RepriseError } from '../core/reprise-error.ts';
import { validate } from '../core/validate.ts';
import type { Engine } from '../engine/engine.ts';
import type { Runtime } from '../engine/runtime.ts';
import { requireQueue } from '../queues/queues.ts';
import { auditStatement } from '../store/queries/access/audit.ts';
import { readGroupStates, setGroupPausedStatements } from '../store/queries/groups/group-rows.ts';
import {
  COUNT_LIMIT,
  countGroupJobs,
  LIST_LENGTH,
  readTroubledGroups,
  sampleLargestGroups,
} from '../store/queries/groups/notable-groups.ts';

/** Names one group. A null `group` means the jobs that have no group. */
interface GroupAddress {
  readonly queue: string;
  readonly group: string | null;
}

export function toGroupAddress(queue: unknown, group: unknown): GroupAddress {
  return {
    queue: validate(nameSchema, queue, 'queue name'),
    group: group === null ? null : validate(placementValueSchema, group, 'group'),
  };
}

/** A queue's largest, failing and held groups. The cost does not grow with the number of groups or of jobs. */
export async function describeGroups({ runtime }: Engine, queue: string): Promise<GroupOverview> {
  const definition = await requireGroups(runtime, queue);
  const [large, { held, failing, ...counts }] = await Promise.all([
    sampleLargestGroups(runtime.store, queue),
    readTroubledGroups(runtime.store, queue, definition.breaker !== null),
  ]);
  const infoOf = await readInfo(runtime, queue, definition, [...new Set([...large, ...held, ...failing])]);
  const largest = large.map(infoOf).filter(({ due }) => due > 0);
  return {
    largest: largest.sort((a, b) => b.due - a.due).slice(0, LIST_LENGTH),
    failing: failing.map(infoOf),
    held: held.map(infoOf),
    ...counts,
  };
}

/** Groups are not declared, so any name has a state. */
export async function describeGroup({ runtime }: Engine, { queue, group }: GroupAddress): Promise<GroupInfo> {
  const name = group ?? UNGROUPED;
  return (await readInfo(runtime, queue, await requireGroups(runtime, queue), [name]))(name);
}

export async function setGroupPaused(
  engine: Engine,
  actor: string,
  { queue, group }: GroupAddress,
  paused: boolean,
): Promise<GroupInfo> {
  const { store } = engine.runtime;
  await requireGroups(engine.runtime, queue);
  const action = paused ? 'pause_group' : 'resume_group';
  const targets = group === null ? [queue] : [...new Set([queue, group])];
  const audit = await auditStatement(store, {
    actor,
    action,
    outcome: 'done',
    count: 0,
    targets,
    queues: [queue],
    ...(group === null && { message: 'The jobs with no group.' }),
  });
  await store.write([...setGroupPausedStatements(queue, group ?? UNGROUPED, paused), audit]);
  engine.lookAgain();
  return describeGroup(engine, { queue, group });
}

async function requireGroups(runtime: Runtime, queue: string): Promise<QueueDefinition> {
  await requireQueue(runtime, queue);
  const definition = await runtime.queues.definitionOf(queue);
  if (definition.groups) return definition;
  throw new RepriseError('invalid_input', `The queue "${queue}" has no groups. Give its workers the option groups.`);
}

async function readInfo(
  { store }: Runtime,
  queue: string,
  definition: QueueDefinition,
  names: readonly string[],
): Promise<(name: string) => GroupInfo> {
  const [states, counts] = await Promise.all([
    readGroupStates(store, queue, names),
    countGroupJobs(store, queue, names),
  ]);
  return (name) =>
    toInfo(name, definition, states.get(name) ?? UNREMARKABLE, counts.get(name) ?? { due: 0, running: 0 });
}

function toInfo(
  name: string,
  definition: QueueDefinition,
  { paused, breaker, probing }: GroupState,
  { due, running }: { due: number; running: number },
): GroupInfo {
  const { openedAt, probeAt, streak, reason = null } = breaker;
  const isOpen = definition.breaker !== null && openedAt !== null;
  const openState = probing ? 'probing' : 'open';
  return {
    name: name === UNGROUPED ? null : name,
    paused,
    due: Math.min(due, COUNT_LIMIT),
    hasMoreDue: due >= COUNT_LIMIT,
    running,
    held: paused ? 'paused' : isOpen ? 'breaker' : null,
    breaker: definition.breaker && {
      state: isOpen ? openState : 'closed',
      recentFailures: streak.length,
      reason,
      openedAt: isOpen ? new Date(openedAt) : null,
      nextProbeAt: isOpen && due > 0 ? new Date(probeAt) : null,
    },
  };
}
