import type { AuditItem } from '../../../core/access/audit-view.ts';
import type { List } from '../../../core/list.ts';
import { counted } from '../../../core/text/counted.ts';
import type { Wire } from '../../../http/wire.ts';
import type { Client } from '../../client/client.ts';
import type { CommonFlags } from '../../client/with-client.ts';
import { listOf } from '../../terminal/layout.ts';
import { report } from '../../terminal/output.ts';
import { absolute, filterText } from '../../terminal/phrases.ts';
import { type PageFlags, periodOf, type TimeFlags } from '../dlq/filter.ts';

type Flags = CommonFlags & PageFlags & TimeFlags & Partial<Record<'actor' | 'action' | 'outcome' | 'target', string>>;

const SHOWN_TARGETS = 3;

/** `reprise audit` */
export async function audit(client: Client, flags: Flags): Promise<void> {
  const { actor, action, outcome, target, limit, offset } = flags;
  const query = { actor, action, outcome, target, limit, offset, ...(await periodOf(flags)) };
  const page = await client.get<List<AuditItem>>('/v1/admin/audit', query);
  await report(flags, page, () => [
    listOf(page, { none: 'No audit records match.', offset }, [
      { title: 'ID', cell: ({ id }) => id, optional: true },
      { title: 'Time', cell: ({ at }) => absolute(at) },
      { title: 'Actor', cell: ({ actor }) => actor },
      { title: 'Action', cell: describe, prose: true },
    ]),
  ]);
}

function describe({ action, outcome, count, filter, targets, message }: Wire<AuditItem>): string {
  const more = targets.length > SHOWN_TARGETS ? ` and ${targets.length - SHOWN_TARGETS} more` : '';
  const facts = [
    count > 0 && counted(count, 'job'),
    targets.slice(0, SHOWN_TARGETS).join(' ') + more,
    filterText(filter),
    message,
  ].filter(Boolean);
  const manner = outcome === 'done' ? '' : ` (${outcome.replace('_', ' ')})`;
  return `${action}${manner}${facts.length > 0 ? ': ' : ''}${facts.join(', ')}`;
}
