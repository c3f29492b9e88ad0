import { formatCount } from '../../../../src/core/text/counted.ts';
import type { Reply } from '../../api/endpoints.ts';
import { formatDuration, formatPercent } from '../../ui/format.ts';
import type { Column } from '../../ui/table.tsx';

export type Insights = Reply<'GET /admin/insights'>;
export type Measures = Insights['total'];

/** Formats a value, or shows a dash if there was nothing to measure. */
export function orDash(value: number | null | undefined, format: (value: number) => string): string {
  return typeof value === 'number' ? format(value) : '–';
}

function figure(name: string, cell: (measures: Measures) => string): Column<Measures> {
  return { name, cell, width: 100, align: 'end' };
}

export const RECOVERY_COLUMN = figure('Recovery rate', ({ recovery_rate }) => orDash(recovery_rate, formatPercent));

/** The figures that queues and steps share. */
export function measureColumns(attemptsName: string): Column<Measures>[] {
  return [
    figure(attemptsName, ({ attempts }) => formatCount(attempts)),
    figure('Failed', ({ failed }) => formatCount(failed)),
    figure('Error rate', ({ error_rate }) => orDash(error_rate, formatPercent)),
    figure('Median', ({ duration_ms }) => orDash(duration_ms?.p50, formatDuration)),
    figure('p95', ({ duration_ms }) => orDash(duration_ms?.p95, formatDuration)),
  ];
}
