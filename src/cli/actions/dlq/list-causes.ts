import type { CauseInfo } from '../../../core/dlq/cause-view.ts';
import type { EntryStatus } from '../../../core/jobs/status.ts';
import type { List } from '../../../core/list.ts';
import { countEntries, formatCount } from '../../../core/text/counted.ts';
import type { Wire } from '../../../http/wire.ts';
import type { Client } from '../../client/client.ts';
import type { CommonFlags } from '../../client/with-client.ts';
import { fieldsOf } from '../../terminal/layout.ts';
import { report } from '../../terminal/output.ts';
import { pageText, relative, STATUS_LABELS } from '../../terminal/phrases.ts';
import { type FilterFlags, filterOf, type PageFlags } from './filter.ts';

const BARS = '▁▂▃▄▅▆▇█';

/** The filters that select whole causes. With any other filter, the counts cover only some of a cause's entries. */
const WHOLE_CAUSE_FILTERS = ['status', 'queue', 'integration_id', 'vendor', 'step', 'cause_id'];

/** `reprise dlq causes` */
export async function listCauses(client: Client, flags: CommonFlags & FilterFlags & PageFlags): Promise<void> {
  const { limit, offset } = flags;
  const filter = await filterOf(client, flags);
  const page = await client.get<List<CauseInfo>>('/v1/admin/dlq/causes', { ...filter, limit, offset });
  const isNarrowed = Object.keys(filter).some((name) => !WHOLE_CAUSE_FILTERS.includes(name));
  const replayable = page.items.find(({ counts }) => counts.pending > 0);
  const retrying = page.items.find(({ counts }) => counts.retrying > 0);
  await report(flags, page, () => [
    page.total === 0 && (flags.status ? 'No causes match.' : 'No causes: nothing that matches is pending or retrying.'),
    ...page.items.map(describeCause),
    pageText(page.items.length, page.total, offset),
    page.items[0] && `To see what a cause's payloads share: reprise dlq clues ${page.items[0].id}`,
    replayable && `Once a cause is fixed: reprise dlq replay --cause ${replayable.id}`,
    retrying && `Retries run by themselves. To bring them forward: reprise dlq retry-waiting --cause ${retrying.id}`,
    isNarrowed && (replayable ?? retrying) && 'To take only the entries counted here, add the same filters.',
  ]);
}

function describeCause(cause: Wire<CauseInfo>): string {
  const { step, error_code, error_detail, sample } = cause;
  const where = [`${countEntries(cause.count)} in ${cause.queue}`, step && `step ${step}`, error_code, error_detail];
  const statuses = Object.entries(cause.counts)
    .filter(([, number]) => number > 0)
    .map(([status, number]) => `${formatCount(number)} ${STATUS_LABELS[status as EntryStatus]}`);
  return fieldsOf([
    ['Cause', `${cause.id}: ${where.filter(Boolean).join(', ')}`],
    ['Error', cause.pattern],
    ['Reply', cause.reply],
    ['Hint', cause.hint],
    ['Entries', statuses.join('; ')],
    ['Seen', `first ${relative(cause.first_seen_at)}, last ${relative(cause.last_seen_at)}`],
    ['Next try', cause.next_auto_replay_at && `automatic replay ${relative(cause.next_auto_replay_at)}`],
    ['Last 24h', `${sparkline(cause.trend)} ${cause.direction}`],
    ['Sample', sample?.id],
  ]);
}

function sparkline(numbers: readonly number[]): string {
  const most = Math.max(1, ...numbers);
  return numbers.map((number) => BARS[Math.ceil((number / most) * (BARS.length - 1))]).join('');
}
