import type { GroupInfo, GroupOverview } from '../../../core/groups/group-view.ts';
import type { List } from '../../../core/list.ts';
import type { BlockedKey } from '../../../core/order/blocked-key-view.ts';
import type { QueueInfo } from '../../../core/queues/queue-view.ts';
import { counted, formatCount } from '../../../core/text/counted.ts';
import type { Wire } from '../../../http/wire.ts';
import { type Client, path } from '../../client/client.ts';
import type { CommonFlags } from '../../client/with-client.ts';
import { misuse } from '../../failure.ts';
import { tableOf } from '../../terminal/layout.ts';
import { type Paragraph, report } from '../../terminal/output.ts';
import { safeLine } from '../../terminal/safe-text.ts';

/** The flags that name one group of a queue. */
export interface GroupFlags extends CommonFlags {
  readonly group?: string;
  readonly ungrouped?: boolean;
}

/** A queue's notable groups, which are null unless it has groups, and its blocked order keys. */
interface GroupsAndKeys {
  readonly groups: Wire<GroupOverview> | null;
  readonly blocked_keys: Wire<List<BlockedKey>>;
}

export async function readGroupsAndKeys(client: Client, { name, groups }: Wire<QueueInfo>): Promise<GroupsAndKeys> {
  return {
    groups: groups && (await client.get<GroupOverview>(path`/v1/admin/queues/${name}/groups`)),
    blocked_keys: await client.get<List<BlockedKey>>(path`/v1/admin/queues/${name}/blocked-keys`),
  };
}

export function describeGroupsAndKeys({ groups, blocked_keys: keys }: GroupsAndKeys): Paragraph[] {
  const keysTable = tableOf(keys.items, [
    { title: 'Order key', cell: ({ order_key }) => order_key },
    { title: 'Group', cell: ({ group }) => group },
    { title: 'Dead letter', cell: ({ blocked_by }) => blocked_by },
    { title: 'Waiting', cell: ({ waiting }) => waiting },
  ]);
  return [
    groups && titled(`Held groups (${formatCount(groups.held_count)})`, groupsTable(groups.held)),
    groups && titled(`Failing groups (${formatCount(groups.failing_count)})`, groupsTable(groups.failing)),
    groups && titled('Largest groups', groupsTable(groups.largest)),
    titled(`Blocked order keys (${formatCount(keys.total)})`, keysTable),
  ];
}

/** One line that says how many of a queue's groups and keys need attention, if any do. */
export function troubleNote(queue: string, { groups, blocked_keys }: GroupsAndKeys): string | false {
  const parts = Object.entries({
    'held group': groups?.held_count ?? 0,
    'failing group': groups?.failing_count ?? 0,
    'blocked order key': blocked_keys.total,
  }).flatMap(([noun, count]) => (count > 0 ? counted(count, noun) : []));
  return parts.length > 0 && `${safeLine(queue)} has ${parts.join(', ')}. "reprise queues show" lists them.`;
}

/** `reprise queues pause` and `reprise queues resume`, for one group. */
export async function setGroupPaused(client: Client, flags: GroupFlags, queue: string, paused: boolean): Promise<void> {
  if (flags.group !== undefined && flags.ungrouped) throw misuse('Give --group or --ungrouped, not both.');
  const group = await client.post<GroupInfo>(path`/v1/admin/queues/${queue}/groups/${paused ? 'pause' : 'resume'}`, {
    group: flags.group ?? null,
  });
  const which = safeLine(`${group.name === null ? 'the jobs with no group' : `the group ${group.name}`} in ${queue}`);
  const stillHeld = group.held === 'breaker' ? ', but its breaker is open' : '';
  await report(flags, group, () => [
    paused ? `Paused ${which}. Running jobs finish, and the rest wait.` : `Resumed ${which}${stillHeld}.`,
  ]);
}

function titled(title: string, table: string): string {
  return table && `${title}:\n${table}`;
}

function groupsTable(groups: readonly Wire<GroupInfo>[]): string {
  return tableOf(groups, [
    { title: 'Group', cell: ({ name }) => name ?? '(no group)' },
    { title: 'Due', cell: ({ due, has_more_due }) => (has_more_due ? `${formatCount(due)}+` : due) },
    { title: 'Running', cell: ({ running }) => running, optional: true },
    { title: 'State', cell: stateOf, prose: true },
  ]);
}

function stateOf({ held, breaker }: Wire<GroupInfo>): string {
  if (held === 'paused') return 'Paused';
  if (held === 'breaker') return `Breaker open${breaker?.reason ? `: ${breaker.reason}` : ''}`;
  return breaker?.recent_failures ? `${counted(breaker.recent_failures, 'failure')} in a row` : 'Working';
}
