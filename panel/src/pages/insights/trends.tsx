import type { ReactNode } from 'react';
import { counted, formatCount } from '../../../../src/core/text/counted.ts';
import type { Tone } from '../../ui/badge.tsx';
import { Chart, type Series } from '../../ui/chart.tsx';
import { formatDuration, formatPercent } from '../../ui/format.ts';
import { Card } from '../../ui/page.tsx';
import { Stat } from '../../ui/stat.tsx';
import { type Insights, type Measures, orDash } from './measure-columns.ts';

/** The totals and the charts. Recovery is measured for whole jobs, so it is not shown for a single step. */
export function Trends({ insights, ofStep }: { insights: Insights; ofStep: boolean }): ReactNode {
  const { total, series, interval_ms } = insights;
  const times = series.map(({ at }) => at);
  const each = <span className="muted small">in each {formatDuration(interval_ms)}</span>;
  const line = (label: string, tone: Tone, pick: (point: Measures) => number | null | undefined): Series => ({
    label,
    tone,
    values: series.map((point) => pick(point) ?? null),
  });
  return (
    <>
      <div className="stats">
        <Stat
          label={ofStep ? 'Runs' : 'Attempts'}
          value={formatCount(total.attempts)}
          note={`${formatCount(total.succeeded)} succeeded`}
        />
        <Stat
          label="Error rate"
          value={orDash(total.error_rate, formatPercent)}
          note={`${formatCount(total.failed)} failed`}
        />
        {!ofStep && (
          <Stat
            label="Recovery rate"
            value={orDash(total.recovery_rate, formatPercent)}
            note={`${formatCount(total.recovered)} resolved, ${counted(total.unrecovered, 'dead letter')} unresolved`}
          />
        )}
        <Stat
          label="Median duration"
          value={orDash(total.duration_ms?.p50, formatDuration)}
          note={`p95 ${orDash(total.duration_ms?.p95, formatDuration)}, p99 ${orDash(total.duration_ms?.p99, formatDuration)}`}
        />
      </div>
      <div className="columns">
        <Card title="Throughput" actions={each}>
          <Chart
            label="Attempts that succeeded and failed, over time"
            times={times}
            series={[
              line('Succeeded', 'success', ({ succeeded }) => succeeded),
              line('Failed', 'danger', ({ failed }) => failed),
            ]}
          />
        </Card>
        <Card title="Error rate">
          <Chart
            label="The share of attempts that failed, over time"
            times={times}
            format={formatPercent}
            series={[line('Failed', 'danger', ({ error_rate }) => error_rate)]}
          />
        </Card>
      </div>
      <div className="columns">
        {!ofStep && (
          <Card title="Recovery" actions={each}>
            <Chart
              label="Jobs that first failed, were resolved and became dead letters, over time"
              times={times}
              series={[
                line('First failures', 'warning', ({ first_failures }) => first_failures),
                line('Resolved', 'success', ({ recovered }) => recovered),
                line('Dead-lettered', 'danger', ({ dead_letters }) => dead_letters),
              ]}
            />
          </Card>
        )}
        <Card title="Duration">
          <Chart
            label="Percentiles of duration, over time"
            times={times}
            format={formatDuration}
            series={[
              line('Median', 'accent', ({ duration_ms }) => duration_ms?.p50),
              line('p95', 'warning', ({ duration_ms }) => duration_ms?.p95),
              line('p99', 'neutral', ({ duration_ms }) => duration_ms?.p99),
            ]}
          />
        </Card>
      </div>
    </>
  );
}
