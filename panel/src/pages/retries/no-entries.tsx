import { CircleCheck, SearchX } from 'lucide-react';
import type { ReactNode } from 'react';
import { counted } from '../../../../src/core/text/counted.ts';
import type { Reply } from '../../api/endpoints.ts';
import { useRead } from '../../api/use-read.ts';
import { href } from '../../routing/location.ts';
import { useUrlState } from '../../routing/use-url-state.ts';
import { CodeBlock } from '../../ui/code-block.tsx';
import { Empty } from '../../ui/states.tsx';
import { describeFilter, filterOf } from './filter.ts';

/** Why the table is empty, and what to do next. */
export function NoEntries({ stats }: { stats: Reply<'GET /admin/dlq/stats'> | undefined }): ReactNode {
  const [state] = useUrlState();
  const { status, ...rest } = filterOf(state);
  const unfiltered = Object.keys(rest).length === 0 && !state.offset;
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
  const spaced = describeFilter(rest).find(({ text }) => text !== text.trim());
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
  const calm = unfiltered && status === 'pending';
  return (
    <Empty title={calm ? 'Nothing needs you' : 'No entries match'} icon={calm ? CircleCheck : SearchX}>
      <p>
        {calm && 'No job has run out of retries. '}
        {state.q && 'A search matches a whole id exactly. '}
        {status !== 'all' ? (
          <a href={href([], { ...rest, status: 'all', running: undefined })}>Look in every status</a>
        ) : (
          <a href={href([], { status })}>Show all entries</a>
        )}
      </p>
    </Empty>
  );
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
