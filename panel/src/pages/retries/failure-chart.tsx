import type { ReactNode } from 'react';
import { counted } from '../../../../src/core/text/counted.ts';
import type { Input } from '../../api/endpoints.ts';
import { useRead } from '../../api/use-read.ts';
import { Chart } from '../../ui/chart.tsx';
import { Card } from '../../ui/page.tsx';
import { Segmented } from '../../ui/segmented.tsx';
import { createSignal } from '../../ui/signal.ts';
import { Loaded } from '../../ui/states.tsx';

type Range = NonNullable<Input<'GET /admin/insights'>['range']>;

const RANGES = (['1h', '6h', '24h', '7d'] as const).map((value) => ({ value, label: value }));
const chosenRange = createSignal<Range>('1h');

export function FailureChart({ queue, every }: { queue: string | undefined; every: number | false }): ReactNode {
  const range = chosenRange.useValue();
  const insights = useRead('GET /admin/insights', { input: { range, queue }, every: every && 3 * every });
  return (
    <Card
      title="Failures over time"
      actions={<Segmented label="Range" options={RANGES} value={range} onChange={chosenRange.set} />}
    >
      <Loaded query={insights} quiet>
        {({ series, total }) => (
          <Chart
            label={`${counted(total.failed, 'failed attempt')} in the last ${range}`}
            height={176}
            times={series.map(({ at }) => at)}
            series={[
              { label: 'Failed attempts', tone: 'warning', bars: true, values: series.map(({ failed }) => failed) },
              {
                label: 'Became pending',
                tone: 'danger',
                bars: true,
                values: series.map((point) => point.dead_letters),
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
