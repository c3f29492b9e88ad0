import { groupsInWords, orderInWords } from '../../../core/groups/policy-words.ts';
import type { Status } from '../../../core/jobs/status.ts';
import type { List } from '../../../core/list.ts';
import type { QueueInfo, WorkerInfo } from '../../../core/queues/queue-view.ts';
import type { AutoReplayPolicy } from '../../../core/replays/auto-replay.ts';
import { counted } from '../../../core/text/counted.ts';
import type { Wire } from '../../../http/wire.ts';
import { type Client, path } from '../../client/client.ts';
import type { CommonFlags } from '../../client/with-client.ts';
import { fieldsOf, listOf, tableOf } from '../../terminal/layout.ts';
import { report } from '../../terminal/output.ts';
import { canaryText, HELD_BECAUSE, moment, relative, retryText, STATUS_LABELS, span } from '../../terminal/phrases.ts';
import { heldText, holdReasonOfQueue } from '../flow/warn-if-held.ts';
import { describeGroupsAndKeys, type GroupFlags, readGroupsAndKeys, setGroupPaused, troubleNote } from './groups.ts';

const STATES = { paused: 'Paused', no_worker: 'No worker', breaker: 'Breaker open', bridge: 'Bridge down' };

function stateOf(queue: Wire<QueueInfo>): string {
  if (queue.closed) return 'Closed';
  const block = holdReasonOfQueue(queue);
  return block ? STATES[block] : 'Working';
}

/** `reprise queues list` */
export async function list(client: Client, flags: CommonFlags): Promise<void> {
  const queues = await client.get<List<QueueInfo>>('/v1/admin/queues');
  const notes: (string | false)[] = [];
  for (const queue of flags.json ? [] : queues.items)
    if (queue.groups || queue.held) notes.push(troubleNote(queue.name, await readGroupsAndKeys(client, queue)));
  await report(flags, queues, () =>
    queues.total === 0
      ? ['There are no queues. Declare one in reprise.yaml or in code.']
      : [
          tableOf(queues.items, [
            { title: 'Queue', cell: ({ name }) => name },
            { title: 'State', cell: stateOf },
            { title: 'Pending', cell: ({ counts }) => counts.pending },
            { title: 'Retrying', cell: ({ counts }) => counts.retrying },
            { title: 'Queued', cell: ({ counts }) => counts.queued },
            { title: 'Held', cell: ({ held }) => held?.count ?? 0, optional: true },
            { title: 'Workers', cell: ({ workers }) => workers, optional: true },
            { title: 'Kind', cell: ({ kind }) => kind, optional: true },
          ]),
          `${STATUS_LABELS.pending}. ${STATUS_LABELS.retrying}. Held: due, but cannot start.`,
          breakerNotes(queues.items),
          bridgeNotes(queues.items),
          notes.filter(Boolean).join('\n'),
        ],
  );
}

/** A line for each of the queues whose breaker is open, with the error that opened it. */
export function breakerNotes(queues: readonly Wire<QueueInfo>[]): string {
  return fieldsOf(
    queues.map(({ name, breaker }) => [
      'Breaker',
      breaker?.opened_at &&
        `Opened in ${name} ${relative(breaker.opened_at)}${breaker.reason ? `, by: ${breaker.reason}` : ''}`,
    ]),
  );
}

/** A line for each of the queues whose bridge is down, with the reason. */
export function bridgeNotes(queues: readonly Wire<QueueInfo>[]): string {
  return fieldsOf(
    queues.map(({ name, bridge }) => [
      'Bridge',
      bridge?.down_since && `Went down in ${name} ${relative(bridge.down_since)}: ${bridge.error}`,
    ]),
  );
}

/** How many jobs are in each status, those that need a person first. */
export function countsTable(counts: Record<Status, number>): string {
  return tableOf(Object.keys(STATUS_LABELS) as Status[], [
    { title: 'Status', cell: (status) => STATUS_LABELS[status] },
    { title: 'Jobs', cell: (status) => counts[status] },
  ]);
}

/** `reprise queues show` */
export async function show(client: Client, flags: CommonFlags, name: string): Promise<void> {
  const queue = await client.get<QueueInfo>(path`/v1/admin/queues/${name}`);
  const { retry, rate_limit: limit, breaker, bridge, held } = queue;
  const { waits } = retry;
  const policy = {
    waits: Array.isArray(waits) ? waits : { baseMs: waits.base_ms, factor: waits.factor, maxMs: waits.max_ms },
    maxRetries: retry.max_retries,
    ttlMs: retry.ttl_ms,
  };
  const probe = breaker?.next_probe_at
    ? `next probe ${relative(breaker.next_probe_at)}`
    : 'no job is waiting to be a probe';
  const opened = breaker?.opened_at && `, since ${relative(breaker.opened_at)}; ${probe}`;
  const groupLimit = queue.groups?.rate_limit;
  const standing = await readGroupsAndKeys(client, queue);
  await report(flags, { ...queue, notable_groups: standing.groups, blocked_keys: standing.blocked_keys }, () => [
    fieldsOf([
      ['Queue', queue.name],
      ['State', stateOf(queue)],
      ['New jobs', queue.closed && 'refused, because the queue was deleted or was removed from reprise.yaml'],
      ['Held', held && `${counted(held.count, 'job')}: ${HELD_BECAUSE[held.reason]}`],
      ['Oldest due', moment(queue.oldest_due_at)],
      ['Kind', queue.kind],
      ['Dead letters', bridge?.source],
      ['Bridge', bridge?.down_since && `went down ${relative(bridge.down_since)}: ${bridge.error}`],
      ['Settling', bridge && `${counted(bridge.settling, 'attempt')} sent, with the outcome not known yet`],
      ['Vendor', queue.vendor !== queue.kind && queue.vendor],
      queue.kind === 'pull'
        ? ['Servers that its workers call', String(queue.workers)]
        : ['Workers', `${queue.workers}, each running up to ${queue.concurrency} at once`],
      ['Retries', retryText(policy)],
      ['Steps', queue.resume && 'retries and replays skip those that are done'],
      ['Auto replay', queue.auto_replay && autoReplayText(queue.auto_replay)],
      ['Timeout', queue.timeout_ms === null ? 'none' : span(queue.timeout_ms)],
      ['Rate limit', limit ? limitText(limit) : 'none'],
      ['Global concurrency', queue.global_concurrency && `${queue.global_concurrency} at once, across all workers`],
      ['Groups', queue.groups && groupsInWords(queue.groups, groupLimit ? limitText(groupLimit) : null)],
      ['Order', queue.order && orderInWords(queue.order)],
      ['Breaker', breaker ? breaker.state + (opened ?? '') : 'off'],
      ['Opened by', opened && breaker.reason],
    ]),
    countsTable(queue.counts),
    ...describeGroupsAndKeys(standing),
  ]);
}

function limitText({ max, per_ms }: NonNullable<Wire<QueueInfo>['rate_limit']>): string {
  return `${max} per ${span(per_ms)}`;
}

function autoReplayText({ after_ms, rate, canary, tries }: Wire<AutoReplayPolicy>): string {
  return `after ${span(after_ms)}, up to ${rate} a second, with ${canaryText(canary)}; ${counted(tries, 'try', 'tries')} for each entry`;
}

/** `reprise queues pause` */
export async function pause(client: Client, flags: GroupFlags, name: string): Promise<void> {
  if (flags.group !== undefined || flags.ungrouped) return setGroupPaused(client, flags, name, true);
  const queue = await client.post<QueueInfo>(path`/v1/admin/queues/${name}/pause`);
  await report(flags, queue, () => [`Paused ${queue.name}. Running jobs finish, and the rest wait.`]);
}

/** `reprise queues resume` */
export async function resume(client: Client, flags: GroupFlags, name: string): Promise<void> {
  if (flags.group !== undefined || flags.ungrouped) return setGroupPaused(client, flags, name, false);
  const queue = await client.post<QueueInfo>(path`/v1/admin/queues/${name}/resume`);
  const block = holdReasonOfQueue(queue);
  await report(flags, queue, () => [`Resumed ${queue.name}${block ? `, but ${heldText(block, queue)}` : ''}.`]);
}

/** `reprise queues workers` */
export async function workers(client: Client, flags: CommonFlags): Promise<void> {
  const live = await client.get<List<WorkerInfo>>('/v1/admin/workers');
  await report(flags, live, () => [
    listOf(live, { none: 'No worker is up.' }, [
      { title: 'Host', cell: ({ host }) => host },
      { title: 'PID', cell: ({ pid }) => String(pid) },
      { title: 'Started', cell: ({ started_at }) => relative(started_at), optional: true },
      { title: 'Seen', cell: ({ seen_at }) => relative(seen_at) },
      { title: 'Queues', cell: ({ queues }) => queues.join(', '), prose: true },
    ]),
  ]);
}
