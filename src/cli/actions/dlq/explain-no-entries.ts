import { countEntries } from '../../../core/text/counted.ts';
import type { Client } from '../../client/client.ts';
import { filterText } from '../../terminal/phrases.ts';
import type { ApiFilter } from './filter.ts';

/** Says what a search that found nothing has looked at, and how to look at more. */
export async function explainNoEntries(client: Client, { status = 'pending', ...rest }: ApiFilter): Promise<string> {
  const others = status === 'all' ? 0 : await countInAnyStatus(client, rest);
  const lines = [
    `No ${status === 'all' ? '' : `${status} `}entries match${filterText(rest) && ` ${filterText(rest)}`}.`,
    others > 0 && `Other statuses have ${countEntries(others)}. To see them, use --status all.`,
    rest.q !== undefined &&
      '--search looked only for an id, or the whole value of a search key. For another field, use --where field=value.\n' +
        'For text anywhere in a payload, use "reprise jobs list --search". For text in an error or a response, use --text.',
    rest.text !== undefined && '--text looked only at the latest error and response. For the payload, use --where.',
    rest.where !== undefined &&
      '--where looked at the latest payload. Its paths start at the top, and letter case matters.',
    others === 0 &&
      'Only jobs that failed or were discarded are entries. For jobs in any status, use "reprise jobs list".',
  ];
  return lines.filter(Boolean).join('\n');
}

async function countInAnyStatus(client: Client, filter: ApiFilter): Promise<number> {
  return (await client.get<{ total: number }>('/v1/admin/dlq', { ...filter, status: 'all', limit: 1 })).total;
}
