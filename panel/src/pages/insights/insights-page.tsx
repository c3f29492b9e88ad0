import { ChartLine, X } from 'lucide-react';
import type { ReactNode } from 'react';
import { OTHER_STEPS } from '../../../../src/core/stats/figures.ts';
import { useRead } from '../../api/use-read.ts';
import { href } from '../../routing/location.ts';
import { useUrlState } from '../../routing/use-url-state.ts';
import { Button } from '../../ui/button.tsx';
import { NameFilter } from '../../ui/name-filter.tsx';
import { Card, Page } from '../../ui/page.tsx';
import { Segmented } from '../../ui/segmented.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { Table } from '../../ui/table.tsx';
import { type Insights, measureColumns, RECOVERY_COLUMN } from './measure-columns.ts';
import { Trends } from './trends.tsx';

const RANGES = (['1h', '6h', '24h', '7d', '30d'] as const).map((value) => ({ value, label: value }));

export default function InsightsPage(): ReactNode {
  const [{ queue, step, range: asked }, setState] = useUrlState();
  const range = RANGES.find(({ value }) => value === asked)?.value ?? '1h';
  const query = useRead('GET /admin/insights', { input: { range, queue, step }, every: 10_000 });
  const known = useRead('GET /admin/queues').data?.items.map(({ name }) => name) ?? [];
  return (
    <Page
      title="Insights"
      description={step === undefined ? 'How work is going, and where it fails.' : `Only the step ${step}.`}
      actions={
        <>
          {step !== undefined && (
            <Button icon={X} onClick={() => setState({ step: undefined })}>
              All steps
            </Button>
          )}
          <NameFilter
            label="Queue"
            all="All queues"
            names={known}
            value={queue}
            onChange={(queue) => setState({ queue, step: undefined })}
          />
          <Segmented label="Range" options={RANGES} value={range} onChange={(range) => setState({ range })} />
        </>
      }
    >
      <Loaded query={query}>
        {(insights) =>
          insights.total.attempts === 0 ? (
            <Card flush>
              <Empty title={`Nothing ran in the last ${range}`} icon={ChartLine}>
                Figures appear a few seconds after a job has run.
              </Empty>
            </Card>
          ) : (
            <>
              <Trends insights={insights} ofStep={step !== undefined} />
              <Breakdown insights={insights} range={range} />
            </>
          )
        }
      </Loaded>
    </Page>
  );
}

function Breakdown({ insights: { steps, queues }, range }: { insights: Insights; range: string }): ReactNode {
  const narrowTo = (queue: string, step?: string): ReactNode => (
    <a className="truncate" title={step ?? queue} href={href(['insights'], { range, queue, step })}>
      {step ?? queue}
    </a>
  );
  return (
    <>
      <Card flush title="Steps that fail most">
        <Table<Insights['steps'][number]>
          label="Steps"
          columns={[
            {
              name: 'Step',
              wide: true,
              cell: ({ queue, step }) => (
                <>
                  {narrowTo(queue, step)}
                  <span className="muted small truncate">{queue}</span>
                </>
              ),
            },
            ...measureColumns('Runs'),
            {
              name: 'Entries',
              head: null,
              width: 116,
              align: 'end',
              wide: true,
              cell: ({ queue, step, failed }) =>
                failed > 0 &&
                step !== OTHER_STEPS && <a href={href([], { status: 'all', queue, step })}>See entries</a>,
            },
          ]}
          rows={steps}
          rowKey={({ queue, step }) => `${queue}\n${step}`}
          empty={
            <Empty title="No steps have run">
              Name the parts of a handler with <code>job.step()</code>, and each is counted and timed here.
            </Empty>
          }
        />
      </Card>
      <Card flush title="Queues">
        <Table<Insights['queues'][number]>
          label="Queues"
          columns={[
            { name: 'Queue', wide: true, cell: ({ queue }) => narrowTo(queue) },
            ...measureColumns('Attempts'),
            { ...RECOVERY_COLUMN, width: 116 },
          ]}
          rows={queues}
          rowKey={({ queue }) => queue}
        />
      </Card>
    </>
  );
}
