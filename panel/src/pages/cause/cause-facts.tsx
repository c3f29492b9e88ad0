import type { ReactNode } from 'react';
import { counted } from '../../../../src/core/text/counted.ts';
import { href } from '../../routing/location.ts';
import { Badge } from '../../ui/badge.tsx';
import { Chart } from '../../ui/chart.tsx';
import { Facts } from '../../ui/facts.tsx';
import { sentenceCase } from '../../ui/format.ts';
import { Card } from '../../ui/page.tsx';
import { Time } from '../../ui/time.tsx';
import { type Cause, DIRECTION_TONES } from './cause.ts';

const HOUR_MS = 3_600_000;

export function CauseFacts({ cause }: { cause: Cause }): ReactNode {
  const { queue } = cause;
  return (
    <Card title="What failed">
      <Facts
        facts={[
          ['Error', cause.pattern],
          ['Reply', cause.reply && <b key="reply">{cause.reply}</b>],
          ['Code', [cause.error_code, cause.error_detail].filter(Boolean).join(' · ')],
          [
            'Queue',
            <a key="queue" href={href(['queues', queue])}>
              {queue}
            </a>,
          ],
          ['Step', cause.step],
          ['First seen', <Time key="first" at={cause.first_seen_at} />],
          ['Last seen', <Time key="last" at={cause.last_seen_at} />],
          ['Hint', cause.hint.replaceAll('`', '"')],
        ]}
      />
    </Card>
  );
}

export function CauseTrend({ cause: { trend, direction } }: { cause: Cause }): ReactNode {
  const thisHour = Math.floor(Date.now() / HOUR_MS);
  const total = trend.reduce((sum, failures) => sum + failures, 0);
  return (
    <Card
      title="The last 24 hours"
      actions={<Badge tone={DIRECTION_TONES[direction]}>{sentenceCase(direction)}</Badge>}
    >
      <Chart
        label={`${counted(total, 'failed attempt')} in the last 24 hours`}
        height={130}
        times={trend.map((_, index) => new Date((thisHour - trend.length + 1 + index) * HOUR_MS).toISOString())}
        series={[{ label: 'Failed attempts', tone: 'danger', bars: true, values: trend }]}
      />
    </Card>
  );
}
