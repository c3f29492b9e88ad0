import { CircleCheck, SearchX } from 'lucide-react';
import type { ReactNode } from 'react';
import { counted } from '../../../../src/core/text/counted.ts';
import type { EntryFilter, Reply } from '../../api/endpoints.ts';
import { useRead } from '../../api/use-read.ts';
import { href, usePlace } from '../../routing/location.ts';
import { useCan } from '../../shell/session.ts';
import { CodeBlock } from '../../ui/code-block.tsx';
import { Empty } from '../../ui/states.tsx';
import { describeFilter, filterOf } from './filter.ts';
import { WiderSearches } from './wider-searches.tsx';

/** Why the table is empty, and what to do next. */
export function NoEntries({ stats }: { stats: Reply<'GET /admin/dlq/stats'> | undefined }): ReactNode {
  const place = usePlace();
  const state = { ...place.query, ...place.lists };
  const filter = filterOf(place);
  const { status, ...rest } = filter;
  const { column } = place.lists;
  const canWiden = useCan('operator');
  const unfiltered = Object.keys(rest).length === 0 && !place.query.offset;
  if (unfiltered && stats?.total === 0) {
    const jobs = stats.queued + stats.running + stats.succeeded;
    if (jobs === 0) return <FirstJob />;
    return (
      <Empty title="Nothing has failed" icon={CircleCheck}>
        <p>
          A job appears here from its first failure. <a href={href(['queues'])}>Queues</a> shows the{' '}
          {counted(jobs, 'job')} so far.
        </p>
      </Empty>
    );
  }
  const spaced = describeFilter(rest).find(
    ({ name, text }) => name !== 'where' && name !== 'text' && text !== text.trim(),
  );
  if (spaced) {
    return (
      <Empty title="No entries match" icon={SearchX}>
        <p>
          The filter {spaced.label} starts or ends with a space, and filters match exactly.{' '}
          <a href={href([], { ...state, [spaced.name]: spaced.text.trim() })}>Look without the space</a>
        </p>
      </Empty>
    );
  }
  const searched = filter.q ?? filter.text;
  const calm = unfiltered && status === 'pending';
  return (
    <Empty title={calm ? 'Nothing needs you' : 'No entries match'} icon={calm ? CircleCheck : SearchX}>
      <p>
        {calm && 'No job has run out of retries. '}
        {whatWasSearched(filter)}
        {status !== 'all' ? (
          <a href={href([], { ...rest, status: 'all', running: undefined, column })}>Look in every status</a>
        ) : (
          <a href={href([], { status, column })}>Show all entries</a>
        )}
      </p>
      {filter.where && filter.queue && (
        <p>
          <a href={href(['queues', filter.queue], { where: filter.where })}>Look among all the jobs of this queue</a>
        </p>
      )}
      {canWiden && searched && <WiderSearches key={searched} filter={filter} text={searched} />}
    </Empty>
  );
}

function whatWasSearched({ q, text, where, status }: EntryFilter): string {
  if (!q && !text && !where) return '';
  const sentences = [
    q && 'A search matches a whole id exactly: that of a job, or a search key.',
    text && "The text was looked for in each entry's latest error and reply.",
    where &&
      "The conditions were tested on each entry's latest payload. Names and values must have the same letter case.",
    status === 'all'
      ? 'Jobs that never failed were left out.'
      : `Only ${String(status).replaceAll(',', ' and ')} entries were looked at.`,
  ];
  return `${sentences.filter(Boolean).join(' ')} `;
}

function FirstJob(): ReactNode {
  const queue = useRead('GET /admin/queues').data?.items[0]?.name ?? 'orders';
  const url = new URL(`v1/queues/${encodeURIComponent(queue).replaceAll("'", '%27')}/jobs`, location.href);
  const command = [
    `curl '${url}'`,
    '-H "Authorization: Bearer $TOKEN"',
    "-H 'Content-Type: application/json'",
    `-d '{"hello":"world"}'`,
  ];
  return (
    <Empty title="Add your first job">
      <p>
        Post any JSON to a queue from reprise.yaml or your code, with an API token. If the job fails, it appears here
        with its retries.
      </p>
      <CodeBlock label="A command that adds a job">{command.join(' \\\n  ')}</CodeBlock>
      <p>
        Or from code: <code>await reprise.queue({JSON.stringify(queue)}).add(payload)</code>
      </p>
    </Empty>
  );
}
